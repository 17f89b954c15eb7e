// Writes the pattern that grep gets. It may match too much, but never too little.
//
// It keeps to the part of POSIX that GNU's grep and macOS's read alike: no escapes but of special
// characters, no empty alternative, and no count above 255. An empty string matches the empty text.
#include <string.h>

#include "pattern.h"

enum {
  MAX_COUNT = 255,
  MAX_SIZE = 60 << 10, // An argument may have 120 KiB.
};

// In the C locale each byte is a character, so these are the bytes of all others.
static const char not_ascii[] = "[^\x01-\x7f]";

static bool only_ascii(const set *s) {
  for (const member *m = s->members; m; m = m->next)
    if (m->has ? m->lacks || m->has != property_named("digit") : m->high >= 0x80) return false;
  return !s->negated;
}

static const char *literal(uint32_t c) {
  if (c < 0x80) return sh_format(strchr("\\.[(){*+?|^$", (int)c) ? "\\%c" : "%c", (int)c);
  int more = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  char bytes[5] = {(char)(0xFF80 >> more | c >> 6 * more)};
  for (int i = 1; i <= more; i++) bytes[i] = (char)(0x80 | (c >> 6 * (more - i) & 0x3F));
  return sh_format("(%s)", bytes);
}

static const char *any_case(uint32_t c) {
  const char *text = "";
  for (uint32_t x = next_case(c, 0); x; x = next_case(c, x)) text = sh_format("%s|%s", text, literal(x));
  return sh_format("(%s)", text + 1);
}

// Lists for a bracket the ASCII characters that are in the set, or those that are not.
// In the C locale, ranges follow the order of the codes.
static const char *list(const set *s, bool inside) {
  bool wanted[129] = {0};
  for (int c = 1; c < 0x80; c++) wanted[c] = s->ascii[c] == inside && !strchr("\n[]^-", c);
  char text[129] = {0}, *to = text;
  if (s->ascii[']'] == inside) *to++ = ']';
  for (int c = 1; c < 0x80; c++) {
    if (!wanted[c]) continue;
    *to++ = (char)c;
    if (!wanted[c + 1] || !wanted[c + 2]) continue;
    while (wanted[c + 1]) c++;
    *to++ = '-';
    *to++ = (char)c;
  }
  for (const char *special = "[^-"; *special; special++)
    if (s->ascii[(int)*special] == inside) *to++ = *special;
  return sh_format("%s", strcmp(text, "^-") ? text : "-^");
}

// Returns one atom. If *bytes is set, a character of the set is one or more matches of it.
static const char *write_set(const set *s, bool *bytes) {
  const member *m = s->members;
  *bytes = false;
  if (only_ascii(s)) {
    const char *members = list(s, true);
    return !*members ? "." : members[1] ? sh_format("[%s]", members) : literal((uint32_t)*members);
  }
  if (!s->negated && !m->next && !m->has && m->low == m->high && m->low != REPLACEMENT)
    return s->ignore_case ? any_case(m->low) : literal(m->low);
  *bytes = true;
  const char *others = list(s, false);
  if (!*others) return ".";
  return *list(s, true) ? sh_format("[^%s]", others) : not_ascii;
}

static const char *repeated(const char *atom, int min, int max) {
  if (min > MAX_COUNT) min = MAX_COUNT;
  if (max == UNBOUNDED || max > MAX_COUNT) return sh_format(min > 1 ? "%s{%d,}" : min ? "%s+" : "%s*", atom, min);
  return !max ? "" : !min && max == 1 ? sh_format("%s?", atom) : sh_format("%s{%d,%d}", atom, min, max);
}

static const char *write_node(const node *n);

static const char *write_repeat(const node *n) {
  if (n->child->kind == SET) {
    bool bytes;
    const char *atom = write_set(n->child->set, &bytes);
    // A wide span of counts makes grep's automaton slow to build, and spares few lines.
    return repeated(atom, n->min, bytes || n->max - n->min > 8 ? UNBOUNDED : n->max);
  }
  const char *inner = write_node(n->child);
  return *inner ? repeated(sh_format("(%s)", inner), n->min > 0, n->max == 1 ? 1 : UNBOUNDED) : "";
}

static const char *write_all(const node *n) {
  sh_buffer text = {0};
  bool optional = false;
  for (const node *child = n->child; child; child = child->next) {
    const char *part = write_node(child);
    optional |= !*part;
    if (n->kind == CHOICE && *part && text.size) sh_append(&text, "|", 1);
    sh_append(&text, part, strlen(part));
  }
  if (!text.size) return "";
  return n->kind == CHOICE ? sh_format(optional ? "(%s)?" : "(%s)", text.data) : text.data;
}

// Assertions are left out here, since greps differ over an anchor that is repeated or has text on both sides.
static const char *write_node(const node *n) {
  bool bytes;
  switch (n->kind) {
  case SET: {
    const char *atom = write_set(n->set, &bytes);
    return bytes ? sh_format("%s+", atom) : atom;
  }
  case ASSERTION: return "";
  case BACK_REFERENCE: return ".*";
  case REPEAT: return write_repeat(n);
  default: return write_all(n);
  }
}

// Reports whether every match of n has a letter, digit or _ of ASCII at its start, or else at its end.
static bool has_word_edge(const node *n, bool start) {
  if (!n) return false;
  if (n->kind == REPEAT) return n->min && has_word_edge(n->child, start);
  if (n->kind == SET) {
    for (uint32_t c = 0; c < 0x80; c++)
      if (n->set->ascii[c] && !is_word(c)) return false;
    return only_ascii(n->set);
  }
  for (const node *child = n->child; child; child = child->next) {
    bool at_edge = n->kind == CHOICE || (start ? child == n->child : !child->next);
    if (at_edge && !has_word_edge(child, start)) return false;
  }
  return n->child;
}

// Writes the assertion that begins or ends a whole pattern, where it may take up a character.
static const char *write_edge(const node *n, const node *neighbour, bool start) {
  if (!n || n->kind != ASSERTION) return "";
  // The plugin does not count a byte-order mark, or the CR of a CRLF, as part of a line.
  if (n->assertion == (start ? LINE_START : LINE_END)) return start ? "^(\xEF\xBB\xBF)?" : "\r?$";
  bool no_word = n->assertion == (start ? NO_WORD_BEFORE : NO_WORD_AFTER) || n->assertion == (start ? WORD_START : WORD_END) ||
                 (n->assertion == BOUNDARY && has_word_edge(neighbour, start));
  return !no_word ? "" : start ? "(^|[^0-9A-Z_a-z])" : "([^0-9A-Z_a-z]|$)";
}

static const char *write_alternative(const node *sequence) {
  const node *first = sequence->child, *last = first, *before_last = NULL;
  for (; last && last->next; last = last->next) before_last = last;
  return sh_format("%s%s%s", write_edge(first, first ? first->next : NULL, true), write_node(sequence), write_edge(last, before_last, false));
}

const char *make_prefilter(const pattern *p) {
  sh_buffer text = {0};
  for (const node *n = p->root->kind == CHOICE ? p->root->child : p->root; n; n = n->next) {
    const char *part = write_alternative(n);
    if (!*part || text.size + strlen(part) > MAX_SIZE) return "^";
    if (text.size) sh_append(&text, "|", 1);
    sh_append(&text, part, strlen(part));
  }
  return text.data;
}
