#include "matches.h"

#include <string.h>

enum {
  MAX_LINE = 300,      // bytes shown of one line
  MAX_TEXT = 64 << 10, // bytes of paths and lines in one result
  LEAD = 60,           // bytes of an excerpt that come before the match
};

// The start of a line that may yet come before a match.
typedef struct {
  int64_t number;
  size_t size;
  char text[MAX_LINE + 1];
} kept_line;

typedef struct {
  matches found;
  int64_t context;
  size_t shown;
  sh_strings matched_paths;
  // The file being read.
  sh_buffer path;
  bool selected;
  int64_t last_number, last_match;
  sh_json *after;
  kept_line kept[MAX_CONTEXT]; // by line number, modulo their count
} collector;

// Copies text, clipped between characters. It marks the cut, and counts what is shown.
static sh_json *clipped(collector *c, const char *mark, sh_text text) {
  size_t size = text.size < MAX_LINE ? text.size : MAX_LINE;
  for (int i = 0; i < 3 && size < text.size && (text.data[size] & 0xC0) == 0x80; i++) size--;
  c->shown += size;
  sh_buffer copy = {0};
  sh_append(&copy, mark, strlen(mark));
  sh_append(&copy, text.data, size);
  if (size < text.size) sh_append(&copy, "…", strlen("…"));
  return sh_string_n(copy.data, copy.size);
}

static void begin_file(collector *c, const file_filter *files, const char *path) {
  c->path.size = 0;
  sh_append(&c->path, path, strlen(path));
  c->selected = is_selected(files, path);
  // Grep reads a file twice if two of the paths contain it.
  for (size_t i = 0; i < c->matched_paths.count; i++) c->selected &= strcmp(c->matched_paths.items[i], path) != 0;
  c->last_match = 0;
  for (int i = 0; i < MAX_CONTEXT; i++) c->kept[i].number = 0;
}

// A line belongs to the match before it if that is near enough, and else perhaps to the next.
static void add_context(collector *c, const line *l) {
  if (c->last_match && l->number <= c->last_match + c->context) {
    sh_add(c->after, clipped(c, "", l->text));
    return;
  }
  kept_line *k = &c->kept[l->number % MAX_CONTEXT];
  k->number = l->number;
  k->size = l->text.size < sizeof k->text ? l->text.size : sizeof k->text;
  memcpy(k->text, l->text.data, k->size);
}

static void add_match(collector *c, const line *l, size_t start) {
  if (!c->last_match) sh_push(&c->matched_paths, sh_format("%s", l->path));
  c->last_match = l->number;
  c->found.count++;
  sh_json *match = sh_add(c->found.list, sh_object());
  sh_set(match, "path", sh_string(c->matched_paths.items[c->matched_paths.count - 1]));
  sh_set(match, "line", sh_number((double)l->number));
  sh_set(match, "text", clipped(c, "", l->text));
  if (l->text.size > MAX_LINE && start > MAX_LINE - LEAD) {
    size_t from = start - LEAD;
    while (from < start && (l->text.data[from] & 0xC0) == 0x80) from++;
    sh_set(match, "excerpt", clipped(c, "…", (sh_text){l->text.data + from, l->text.size - from}));
  }
  if (!c->context) return;
  sh_json *before = sh_set(match, "before", sh_array());
  for (int64_t number = l->number > c->context ? l->number - c->context : 1; number < l->number; number++) {
    const kept_line *k = &c->kept[number % MAX_CONTEXT];
    if (k->number == number) sh_add(before, clipped(c, "", (sh_text){k->text, k->size}));
  }
  c->after = sh_set(match, "after", sh_array());
}

matches collect_matches(grep *g, const pattern *p, const file_filter *files, int64_t context, int64_t limit) {
  collector c = {.found.list = sh_array(), .context = context};
  for (line l; !c.found.cut && next_line(g, &l); c.last_number = l.number) {
    if (!c.path.size || strcmp(l.path, c.path.data) || l.number <= c.last_number) begin_file(&c, files, l.path);
    if (!c.selected) continue;
    // A byte-order mark and the CR of a CRLF are no part of a line's text.
    if (l.number == 1 && l.text.size >= 3 && !memcmp(l.text.data, "\xEF\xBB\xBF", 3)) l.text = (sh_text){l.text.data + 3, l.text.size - 3};
    sh_text with_cr = l.text;
    if (l.text.size && l.text.data[l.text.size - 1] == '\r') l.text.size--;

    long start = l.is_context ? NO_MATCH : find(p, p->names_cr ? with_cr : l.text, l.unfinished);
    if (start == GAVE_UP) c.found.cut = "time", c.found.gave_up = true;
    else if (start == NO_MATCH) add_context(&c, &l);
    else if (c.found.count == limit) c.found.cut = "limit";
    else if ((c.shown += strlen(l.path)) > MAX_TEXT) c.found.cut = "size";
    else add_match(&c, &l, (size_t)start);
  }
  if (!c.found.cut) c.found.cut = g->cut;
  return c.found;
}
