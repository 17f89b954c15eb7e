#include "grep.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_READ = 32 << 20, // The kit keeps every reply until the call ends, so this takes about three times as much memory.
  GATHER = 100,        // milliseconds to wait for grep to end, or to print more
};

static const sh_options options = {.max_output = 256 << 10, .overflow = SH_KEEP, .format = SH_BASE64};

static void take_reply(grep *g) {
  size_t before = g->out.size + g->err.size;
  // After a gap, the bytes would not join up with those before it.
  sh_append_base64(&g->out, g->last.omitted.count ? SH_TEXT("") : g->last.out);
  sh_append_base64(&g->err, g->last.err);
  g->read += g->out.size + g->err.size - before;
  if (g->last.omitted.count) g->cut = "size";
  else if (g->last.completed && !g->last.more) return;
  else if (g->read > MAX_READ) g->cut = "size";
  else if (g->last.call_expiring && !g->last.completed) g->cut = "time";
}

const sh_error *start_grep(grep *g, sh_strings arguments) {
  static const char *const fixed[] = {"grep", "-rnIH", "--null", "--line-buffered"};
  sh_start_request start = {.options = options};
  for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) sh_push(&start.argv, fixed[i]);
  for (size_t i = 0; i < arguments.count; i++) sh_push(&start.argv, arguments.items[i]);
  sh_push(&start.env, "LC_ALL=C");
  // Most searches end within this first wait.
  start.options.timeout = (sh_opt_int)SH_SOME(GATHER);
  *g = (grep){0};
  const sh_error *error = sh_start(&start, &g->last);
  if (!error) take_reply(g);
  return error;
}

// Drops the lines that were taken, and waits for more. It reports whether there may be any.
static bool read_more(grep *g) {
  if (g->error || g->cut || (g->last.completed && !g->last.more)) return false;
  if (g->at) memmove(g->out.data, g->out.data + g->at, g->out.size - g->at + 1);
  g->out.size -= g->at;
  g->scanned -= g->scanned < g->at ? g->scanned : g->at;
  g->at = 0;
  sh_message_request next = {.shell_id = g->last.shell_id, .options = options};
  // Without a timeout a call returns on any output, so a trickle would take one call for each line.
  if (g->last.out.size && !g->last.more) next.options.timeout = (sh_opt_int)SH_SOME(GATHER);
  g->error = sh_message(&next, &g->last);
  if (!g->error) take_reply(g);
  return !g->error;
}

static bool starts(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

// Steps over what is not a file's line: the mark between groups, and the notice of a binary file
// that macOS's grep, and GNU's before 3.5, print on stdout.
static void skip_notices(grep *g) {
  static const char opening[] = "Binary file ./", closing[] = " matches\n";
  for (;;) {
    const char *text = g->out.data + g->at, *end;
    if (starts(text, "--\n")) {
      g->at += 3;
    } else if (starts(text, opening) && (end = strstr(text, closing))) {
      text += strlen(opening);
      sh_push(&g->binary, sh_format("%.*s", (int)(end - text), text));
      g->at = (size_t)(end - g->out.data) + strlen(closing);
    } else {
      return;
    }
  }
}

static void misread(grep *g) {
  g->error = sh_fail(SH_FAILED, "this grep's output is not in the form that GNU grep's has: %.200s", g->out.data + g->at);
}

// A line is ./PATH NUL NUMBER, then : for a match or - for context, then TEXT.
static bool take_line(grep *g, line *out) {
  skip_notices(g);
  const char *path = g->out.data + g->at, *end = g->out.data + g->out.size, *digits = path + strlen(path) + 1;
  if (digits >= end) return false;
  const char *from = g->out.data + g->scanned > digits ? g->out.data + g->scanned : digits;
  const char *newline = memchr(from, '\n', (size_t)(end - from));
  g->scanned = newline ? 0 : g->out.size;
  char *mark;
  int64_t number = strtoll(digits, &mark, 10);
  // What has come of a line that was cut, as in a minified file, may already match.
  if (!newline && (!g->cut || mark == end)) return false;
  if (!starts(path, "./") || number < 1 || (*mark != ':' && *mark != '-')) return misread(g), false;
  *out = (line){path + 2, number, *mark == '-', !newline, {mark + 1, (size_t)((newline ? newline : end) - mark - 1)}};
  g->at = newline ? (size_t)(newline + 1 - g->out.data) : g->out.size;
  return true;
}

bool next_line(grep *g, line *out) {
  do {
    if (take_line(g, out)) return true;
  } while (read_more(g));
  if (!g->error && !g->cut && g->at < g->out.size) misread(g);
  return false;
}

const char *next_name(grep *g) {
  do {
    const char *name = g->out.data + g->at;
    size_t end = g->at + strlen(name);
    if (end == g->out.size) continue;
    g->at = end + 1;
    return starts(name, "./") ? name + 2 : name;
  } while (read_more(g));
  return NULL;
}

const sh_error *finish_grep(grep *g) {
  static const char opening[] = "grep: ./", closing[] = ": binary file matches";
  for (char *text = strtok(g->err.data, "\n"); text; text = strtok(NULL, "\n")) {
    // Grep calls itself by the path that it was started with.
    if (*text == '/' && strstr(text, "/grep: ")) text = strstr(text, "/grep: ") + 1;
    const char *end = strstr(text, closing);
    if (end && starts(text, opening)) sh_push(&g->binary, sh_format("%.*s", (int)(end - text - strlen(opening)), text + strlen(opening)));
    else sh_push(&g->complaints, text);
  }
  if (g->last.completed) return g->error;
  const sh_error *error = sh_message(&(sh_message_request){.shell_id = g->last.shell_id, .terminate = true}, &(sh_reply){0});
  return g->error ? g->error : error;
}
