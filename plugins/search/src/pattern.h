// Regular expressions over UTF-8.
//
// The plugin matches lines itself, because greps differ in syntax and each depends on its locale.
// Grep gets a looser pattern, the prefilter, which keeps most other lines from reaching the plugin.
#ifndef PATTERN_H
#define PATTERN_H

#include "shellhost.h"

enum {
  REPLACEMENT = 0xFFFD, // stands for a byte that is not valid UTF-8
  LAST_CHARACTER = 0x10FFFF,
  UNBOUNDED = -1,
  MAX_GROUP = 9, // the last that a back-reference can name
};

// ---- Characters: set.c

// Takes the character at *at, which must be before end.
uint32_t next_character(const char **at, const char *end);
bool is_word(uint32_t c);
// Gives all cases of a letter one value. No other script folds to ASCII.
uint32_t fold(uint32_t c);
// Returns the next character after the given one that folds as c does, or 0. Start with 0.
uint32_t next_case(uint32_t c, uint32_t after);

typedef bool (*property)(uint32_t c);
// Looks up a class such as alpha, or returns NULL.
property property_named(const char *name);

// A range of characters, or those that have or lack a property.
typedef struct member {
  uint32_t low, high;
  property has;
  bool lacks;
  struct member *next;
} member;

typedef struct {
  member *members;
  bool negated, ignore_case;
  bool ascii[128]; // the answers for ASCII, once finish_set has run
} set;

void add_member(set *s, member m);
void finish_set(set *s);
bool in_set(const set *s, uint32_t c);

// ---- Syntax: parse.c

typedef enum { LINE_START, LINE_END, BOUNDARY, NO_BOUNDARY, WORD_START, WORD_END, NO_WORD_BEFORE, NO_WORD_AFTER } assertion;

typedef struct node {
  enum { SET, ASSERTION, SEQUENCE, CHOICE, REPEAT, GROUP, BACK_REFERENCE } kind;
  struct node *child, *next; // its first child, and its next sibling
  set *set;
  assertion assertion;
  int min, max; // of a REPEAT
  int group;    // of a GROUP or BACK_REFERENCE
  bool ignore_case;
} node;

typedef struct { bool literal, ignore_case, word; } pattern_options;

typedef struct {
  node *root;
  bool back_references;
  bool names_cr; // It asks for a carriage return, so the one that ends a line is part of that line.
  struct matcher *matcher;
} pattern;

// Returns NULL, or what is wrong and how to mend it.
const char *parse_pattern(const char *text, pattern_options options, pattern *out);

// ---- Matching: match.c

// Gives a parsed pattern its matcher. It fails as parse_pattern does.
const char *compile_pattern(pattern *p);

enum { NO_MATCH = -1, GAVE_UP = -2 };
// Returns the offset at which a match begins, NO_MATCH, or GAVE_UP once the pattern has used up
// its work for this call. If the line is unfinished, $ does not match where its text ends.
long find(const pattern *p, sh_text line, bool unfinished);

// ---- The prefilter: prefilter.c

// Returns a POSIX extended expression that, in the C locale, matches every line that the pattern does.
const char *make_prefilter(const pattern *p);

#endif
