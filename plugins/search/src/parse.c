// Reads the syntax of ripgrep, and what GNU grep -E adds to it: back-references, {,n}, and a { or ) that stands for itself.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parser.h"

enum { MAX_PATTERN = 16 << 10, MAX_DEPTH = 50, MAX_COUNT = 32767 };

void refuse(parser *p, const char *reason) {
  if (!p->error) p->error = reason;
  p->at = p->end;
}

bool take(parser *p, const char *text) {
  size_t size = strlen(text);
  if (strncmp(p->at, text, size)) return false;
  p->at += size;
  return true;
}

static node *make(node n) { return memcpy(sh_alloc(sizeof n), &n, sizeof n); }
static node *make_assertion(assertion a) { return make((node){.kind = ASSERTION, .assertion = a}); }

static node *make_set(parser *p, set s) {
  s.ignore_case = p->ignore_case;
  finish_set(&s);
  for (const member *m = s.members; m; m = m->next) p->out->names_cr |= !s.negated && m->low == '\r' && m->high == '\r';
  return make((node){.kind = SET, .set = memcpy(sh_alloc(sizeof s), &s, sizeof s)});
}

static node *make_member(parser *p, member m) {
  if (!m.has && m.low == '\n') refuse(p, "\\n cannot match, since each line is searched alone; search for one line, and set context");
  if (!m.has && m.low == 0) refuse(p, "NUL cannot match, since files that hold it are binary and are skipped");
  set s = {0};
  add_member(&s, m);
  return make_set(p, s);
}

static node *parse_character(parser *p) {
  uint32_t c = next_character(&p->at, p->end);
  return make_member(p, (member){.low = c, .high = c});
}

static node *parse_choice(parser *p);

// Reads the flags after (?, up to a : or ). Of those that are taken, only i changes which lines match.
static void parse_flags(parser *p) {
  for (bool on = true; p->at < p->end && *p->at != ':' && *p->at != ')';) {
    const char *flag = p->at;
    uint32_t c = next_character(&p->at, p->end);
    if (c == '-') on = false;
    else if (c == 'i') p->ignore_case = on;
    else if (!strchr(on ? "msuRU" : "msRU", *flag))
      refuse(p, sh_format("(?%s%.*s is not supported; the flags are i, m, s and U", on ? "" : "-", (int)(p->at - flag), flag));
  }
}

// Reads what follows a (. It returns NULL for flags alone, which apply to the end of the group around them.
static node *parse_group(parser *p) {
  bool outer_case = p->ignore_case;
  int group = 0;
  if (take(p, "?=") || take(p, "?!") || take(p, "?<=") || take(p, "?<!")) {
    refuse(p, "look-ahead and look-behind, (?= (?! (?<= (?<!, are not supported; match the text itself");
  } else if (take(p, "?P<") || take(p, "?<")) {
    while (isalnum((unsigned char)*p->at) || *p->at == '_') p->at++;
    if (!take(p, ">")) refuse(p, "a group's name needs letters and a closing >");
    group = ++p->groups;
  } else if (take(p, "?")) {
    parse_flags(p);
    if (take(p, ")")) return NULL;
    take(p, ":");
  } else {
    group = ++p->groups;
  }
  if (++p->depth > MAX_DEPTH) refuse(p, "its groups are nested too deeply");
  node *inner = parse_choice(p);
  p->depth--;
  p->ignore_case = outer_case;
  if (!take(p, ")")) refuse(p, "Unmatched (; write \\( for the character, or set literal");
  return make((node){.kind = GROUP, .child = inner, .group = group});
}

static node *parse_atom(parser *p) {
  static const struct { const char *text; assertion means; } assertions[] = {
    {"^", LINE_START}, {"\\A", LINE_START}, {"$", LINE_END}, {"\\z", LINE_END}, {"\\Z", LINE_END},
    {"\\b{start}", WORD_START}, {"\\<", WORD_START}, {"\\b{end}", WORD_END}, {"\\>", WORD_END},
    {"\\b{start-half}", NO_WORD_BEFORE}, {"\\b{end-half}", NO_WORD_AFTER}, {"\\b", BOUNDARY}, {"\\B", NO_BOUNDARY}};
  for (size_t i = 0; i < sizeof assertions / sizeof *assertions; i++)
    if (take(p, assertions[i].text)) return make_assertion(assertions[i].means);

  if (take(p, "(")) return parse_group(p);
  if (take(p, ".")) return make_set(p, (set){.negated = true});
  if (take(p, "[")) {
    set s = {0};
    parse_class(p, &s);
    return make_set(p, s);
  }
  if (strchr("*+?", *p->at)) {
    refuse(p, sh_format("%c has nothing to repeat; write \\%c for the character, .* for any text, or set literal", *p->at, *p->at));
    return NULL;
  }
  if (!take(p, "\\")) return parse_character(p);
  if (*p->at < '1' || *p->at > '9') return make_member(p, parse_escape(p));
  int group = *p->at++ - '0';
  if (group > p->groups) refuse(p, sh_format("\\%d refers to no group before it", group));
  p->out->back_references = true;
  return make((node){.kind = BACK_REFERENCE, .group = group, .ignore_case = p->ignore_case});
}

static int parse_count(parser *p, int otherwise) {
  if (!isdigit((unsigned char)*p->at)) return otherwise;
  char *end;
  long count = strtol(p->at, &end, 10);
  p->at = end;
  return count > MAX_COUNT ? MAX_COUNT : (int)count; // That is too large to compile, too.
}

static bool parse_repeat(parser *p, int *min, int *max) {
  *min = *p->at == '+';
  *max = *p->at == '?' ? 1 : UNBOUNDED;
  if (take(p, "*") || take(p, "+") || take(p, "?")) return true;
  const char *start = p->at;
  if (take(p, "{") && *p->at != '}') {
    *min = parse_count(p, 0);
    *max = take(p, ",") ? parse_count(p, UNBOUNDED) : *min;
    if (take(p, "}")) return true;
  }
  p->at = start; // The brace is a character, as in interface{}.
  return false;
}

static node *parse_repeats(parser *p) {
  node *n = parse_atom(p);
  for (int min, max, count = 0; n && parse_repeat(p, &min, &max);) {
    if (max != UNBOUNDED && max < min) refuse(p, sh_format("{%d,%d} runs backwards", min, max));
    if (++count > 2) refuse(p, "it repeats a repetition; write \\* or \\+ for the character, or set literal");
    take(p, "?"); // A lazy repetition matches the same lines.
    n = make((node){.kind = REPEAT, .child = n, .min = min, .max = max});
  }
  return n;
}

// As in grep, a line break parts alternatives, even in plain text.
static node *parse_sequence(parser *p) {
  node *sequence = make((node){.kind = SEQUENCE}), **last = &sequence->child;
  while (p->at < p->end && *p->at != '\n' && (p->literal || (*p->at != '|' && (*p->at != ')' || !p->depth))))
    if ((*last = p->literal ? parse_character(p) : parse_repeats(p))) last = &(*last)->next;
  return sequence;
}

static node *parse_choice(parser *p) {
  node *first = parse_sequence(p);
  for (node *last = first; take(p, "|") || (take(p, "\n") && p->at < p->end); last = last->next) last->next = parse_sequence(p);
  return first->next ? make((node){.kind = CHOICE, .child = first}) : first;
}

const char *parse_pattern(const char *text, pattern_options options, pattern *out) {
  size_t size = strlen(text);
  if (size > MAX_PATTERN) return "it is longer than 16 KiB";
  parser p = {.at = text, .end = text + size, .literal = options.literal, .ignore_case = options.ignore_case, .out = out};
  *out = (pattern){0};
  out->root = parse_choice(&p);
  if (options.word) {
    node *before = make_assertion(NO_WORD_BEFORE);
    before->next = out->root;
    out->root->next = make_assertion(NO_WORD_AFTER);
    out->root = make((node){.kind = SEQUENCE, .child = before});
  }
  return p.error;
}
