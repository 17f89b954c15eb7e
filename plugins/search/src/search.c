// A plugin that searches the workspace with grep, and says what it could not search.
#define SHELLHOST_IMPLEMENTATION
#include "matches.h"

enum { MAX_LISTED = 1000 }; // bytes of one list in a warning

#define MEND "Ask the user to run `shellhost update search`, or, if they wrote its entry themselves, `shellhost remove search` and `shellhost add search`."

typedef struct {
  const char *pattern;
  sh_strings paths, include, exclude;
  bool literal, ignore_case, word;
  int64_t context, limit;
} query;

static const query defaults = {.limit = 50};
static const sh_field fields[] = {
  {SH_FIELD("pattern", query, pattern), .description = "A regular expression as in ripgrep, matched within one line.", .required = true},
  {SH_FIELD("paths", query, paths), .description = "Files or folders in the workspace, not globs. Default: all of it."},
  {SH_FIELD("include", query, include), .description = "Only files that match these globs, such as *.go or src/**/*.{ts,tsx}."},
  {SH_FIELD("exclude", query, exclude), .description = "Skip files and folders that match these globs."},
  {SH_FIELD("literal", query, literal), .description = "The pattern is plain text."},
  {SH_FIELD("ignoreCase", query, ignore_case), .description = "Ignore case."},
  {SH_FIELD("word", query, word), .description = "Match whole words only."},
  {SH_FIELD("context", query, context), .description = "Lines to show around each match.", .min = 0, .max = MAX_CONTEXT},
  {SH_FIELD("limit", query, limit), .description = "Most matches.", .min = 1, .max = MAX_LIMIT},
  {0}};

typedef struct {
  const query *query;
  pattern pattern;
  file_filter files;
  grep grep;
  sh_buffer warning;
} search;

static void warn(search *s, const char *text) {
  if (s->warning.size && s->warning.data[s->warning.size - 1] != '\n') sh_append(&s->warning, "\n", 1);
  sh_append(&s->warning, text, strlen(text));
}

// Puts each item on a line, and counts those for which there is no room.
static const char *listed(sh_strings items) {
  const char *text = "";
  for (size_t i = 0; i < items.count; i++) {
    if (strlen(text) > MAX_LISTED) return sh_format("%sand %zu more\n", text, items.count - i);
    text = sh_format("%s%.*s\n", text, MAX_LISTED, items.items[i]);
  }
  return text;
}

static const sh_error *start(search *s) {
  sh_strings arguments = {0};
  // This undoes -I, under which grep would not tell of a binary file.
  sh_push(&arguments, "--binary-files=binary");
  sh_push(&arguments, "-E");
  if (s->query->context) sh_push(&arguments, sh_format("-C%d", (int)s->query->context));
  sh_push(&arguments, sh_format("--regexp=%s", make_prefilter(&s->pattern)));
  add_file_arguments(&s->files, &arguments);
  return start_grep(&s->grep, arguments);
}

// Grep exits with 1 for no match, and with 2 for any trouble. One unreadable file among many is
// no failure of the search, but a path that was asked for and cannot be read is.
static const sh_error *failure(const search *s) {
  const grep *g = &s->grep;
  if (g->cut || (g->last.exit.code.set && g->last.exit.code.value <= 1)) return NULL;
  if (!g->complaints.count || !g->last.exit.code.set) return sh_fail(SH_FAILED, "grep failed\n%s", listed(g->complaints));
  for (size_t i = 0; i < g->complaints.count; i++) {
    const char *complaint = g->complaints.items[i];
    for (size_t j = 0; j < s->files.paths.count; j++) {
      const char *path = s->files.paths.items[j];
      if (!strncmp(complaint, "grep: ./", 8) && (strncmp(complaint + 8, path, strlen(path)) || complaint[8 + strlen(path)] != ':')) continue;
      return sh_fail(SH_FAILED, "%s%s", listed(g->complaints), strpbrk(path, "*?{") ? "A glob goes in include, not in paths." : "");
    }
  }
  return NULL;
}

// Tells a search that found nothing from one whose paths and globs left it nothing to read.
static const sh_error *warn_if_no_file(search *s) {
  sh_strings arguments = {0};
  // This lists every text file that has a line, and reads no further in it.
  sh_push(&arguments, "-l");
  sh_push(&arguments, "--regexp=^");
  add_file_arguments(&s->files, &arguments);
  grep g;
  const sh_error *error = start_grep(&g, arguments);
  if (error) return error;
  const char *name;
  while ((name = next_name(&g)) && !is_selected(&s->files, name)) {}
  if (!name && !g.cut) {
    warn(s, "No file was searched: none is selected, or those that are, are empty or binary (as UTF-16 is).");
    if (s->files.include) warn(s, "In include, write *.go for names at any depth, src/** for a folder, *.{c,h} for a choice, and \\[ for a bracket.");
  }
  return finish_grep(&g);
}

static void warn_of_skipped(search *s) {
  const grep *g = &s->grep;
  if (g->complaints.count) warn(s, listed(g->complaints));
  sh_strings binary = {0};
  for (size_t i = 0; i < g->binary.count; i++)
    if (is_selected(&s->files, g->binary.items[i])) sh_push(&binary, g->binary.items[i]);
  if (binary.count) warn(s, sh_format("These binary files may match, and are not shown:\n%s", listed(binary)));
}

static const sh_error *run(const void *arguments, sh_json **result) {
  const query *q = arguments;
  search s = {.query = q};
  const char *fault = parse_pattern(q->pattern, (pattern_options){q->literal, q->ignore_case, q->word}, &s.pattern);
  if (fault || (fault = compile_pattern(&s.pattern))) return sh_fail(SH_INVALID, "pattern: %s", fault);
  const sh_error *error = make_filter(q->paths, q->include, q->exclude, &s.files);
  if (error) return error;

  error = start(&s);
  if (sh_is(error, SH_DENIED)) return sh_fail(SH_DENIED, "%s\nThe grant is not the one that this plugin needs. " MEND, error->message);
  if (error) return error;
  matches found = collect_matches(&s.grep, &s.pattern, &s.files, q->context, q->limit);
  if ((error = finish_grep(&s.grep))) return error;

  const sh_error *failed = found.cut ? NULL : failure(&s);
  if (failed && !found.count) return failed;
  if (failed && !s.grep.last.exit.code.set) warn(&s, "grep was ended before it had searched every file.");
  warn_of_skipped(&s);
  if (found.gave_up) warn(&s, "The pattern took too much work. Use smaller counts, no back-reference, or fewer files.");
  if (strchr(q->pattern, '\n')) warn(&s, "A match cannot span lines, so each line of the pattern was searched for by itself.");
  if (!found.count && !found.cut) {
    if (!q->literal && strstr(q->pattern, "\\|")) warn(&s, "\\| is the character itself; write | between alternatives.");
    if ((q->paths.count || s.files.include || s.files.exclude) && (error = warn_if_no_file(&s))) return error;
  }

  sh_set(*result, "matches", found.list);
  if (found.cut) sh_set(*result, "truncated", sh_string(found.cut));
  if (s.warning.size) sh_set(*result, "warning", sh_string(s.warning.data));
  return NULL;
}

SH_TOOLS({
  .name = "grep",
  .description = "Find the lines that match a pattern in the workspace's text files, outside .git and node_modules unless you name them. "
                 "If the result is truncated (by limit, size or time), narrow the search.",
  .read_only = true,
  .call = run,
  SH_ARGUMENTS(fields, defaults),
});
