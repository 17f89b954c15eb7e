// Characters and sets of them. The C library's tables cover Unicode and depend on no locale.
#include <string.h>
#include <wctype.h>

#include "pattern.h"

uint32_t next_character(const char **at, const char *end) {
  const unsigned char *bytes = (const unsigned char *)(*at)++;
  if (*bytes < 0x80) return *bytes;
  int more = *bytes >= 0xF0 ? 3 : *bytes >= 0xE0 ? 2 : 1;
  if (*bytes < 0xC2 || *bytes > 0xF4 || end - *at < more) return REPLACEMENT;
  uint32_t c = *bytes & (0x3F >> more);
  for (int i = 1; i <= more; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return REPLACEMENT;
    c = c << 6 | (bytes[i] & 0x3F);
  }
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  if (c < least[more] || c > LAST_CHARACTER || (c >= 0xD800 && c <= 0xDFFF)) return REPLACEMENT;
  *at += more;
  return c;
}

// A change of case stays on its side of ASCII, or the prefilter would have to allow for the Kelvin sign in every k.
static uint32_t same_side(uint32_t c, wint_t changed) { return (c < 0x80) == (changed < 0x80) ? (uint32_t)changed : c; }
static uint32_t lower(uint32_t c) { return same_side(c, towlower(c)); }
static uint32_t upper(uint32_t c) { return same_side(c, towupper(c)); }
uint32_t fold(uint32_t c) { return lower(upper(c)); }

uint32_t next_case(uint32_t c, uint32_t after) {
  enum { LAST_ODD_CASE = 0x212B }; // the Angstrom sign. Above it, no letter has a third case, as sigma has.
  uint32_t small = fold(c), capital = upper(small), next = 0;
  for (uint32_t x = after + 1; x <= LAST_ODD_CASE; x++)
    if (fold(x) == small) return x;
  const uint32_t usual[] = {c, small, capital};
  for (int i = 0; i < 3; i++)
    if (usual[i] > after && (!next || usual[i] < next)) next = usual[i];
  return next;
}

bool is_word(uint32_t c) { return c == '_' || iswalnum(c) || (c >= 0x300 && c <= 0x36F); } // with combining accents
static bool is_space(uint32_t c) { return iswspace(c) || c == 0xA0 || c == 0x1680 || c == 0x2007 || c == 0x202F; }
static bool is_ascii(uint32_t c) { return c < 0x80; }

#define POSIX_CLASSES(X) X(alnum) X(alpha) X(blank) X(cntrl) X(digit) X(graph) X(lower) X(print) X(punct) X(upper) X(xdigit)
#define DEFINE(name) static bool is_##name(uint32_t c) { return isw##name(c); }
#define ENTRY(name) {#name, is_##name},
POSIX_CLASSES(DEFINE)

property property_named(const char *name) {
  static const struct { const char *name; property has; } all[] = {
    POSIX_CLASSES(ENTRY) {"ascii", is_ascii}, {"space", is_space}, {"word", is_word}};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++)
    if (!strcmp(all[i].name, name)) return all[i].has;
  return NULL;
}

void add_member(set *s, member m) {
  m.next = s->members;
  s->members = sh_alloc(sizeof m);
  *s->members = m;
}

static bool covers(const member *m, uint32_t c) { return m->has ? m->has(c) : c >= m->low && c <= m->high; }

static bool covers_in_any_case(const member *m, uint32_t c) {
  if (!m->has && m->low == m->high) return fold(c) == fold(m->low);
  return covers(m, c) || covers(m, upper(c)) || covers(m, fold(c));
}

static bool look_up(const set *s, uint32_t c) {
  for (const member *m = s->members; m; m = m->next)
    if ((s->ignore_case ? covers_in_any_case(m, c) : covers(m, c)) != m->lacks) return !s->negated;
  return s->negated;
}

void finish_set(set *s) {
  for (uint32_t c = 0; c < 0x80; c++) s->ascii[c] = look_up(s, c);
}

bool in_set(const set *s, uint32_t c) { return c < 0x80 ? s->ascii[c] : look_up(s, c); }
