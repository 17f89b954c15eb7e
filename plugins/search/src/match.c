// Compiles a pattern to instructions, and runs them over a line.
//
// All alternatives advance together, so time grows with the line and never exponentially.
// Back-references cannot be matched that way, and only they are matched by backtracking.
#include <string.h>

#include "pattern.h"

enum {
  MAX_PROGRAM = 20000,
  MAX_WORK = 150000000, // instructions run in one call: some seconds, well within the default computeTime
  MAX_TRAIL = 1 << 20,  // choices that backtracking keeps open
};

typedef struct {
  enum { TAKE, CHECK, FORK, JUMP, SAVE, RECALL, ACCEPT } op;
  int argument; // where FORK and JUMP lead; the slot that SAVE sets
  const node *node;
} instruction;

typedef struct { int pc; long start; } thread;
// A choice to come back to, or, with a negative pc, a slot to restore on the way there.
typedef struct { int pc; long at; } step;

typedef struct matcher {
  instruction *program;
  int size;
  long shortest; // No match has fewer bytes.
  long work;
  // The line being searched.
  const char *begin, *end;
  bool unfinished;
  // For advancing together. An instruction is visited once for each position, which round counts.
  thread *threads, *pending;
  long *visited, round;
  step *trail;
} matcher;

// The first pass has no program yet, and only counts.
static int emit(matcher *m, instruction i) {
  if (m->program) m->program[m->size] = i;
  return m->size++;
}

static void lead_here(matcher *m, int from) {
  if (m->program) m->program[from].argument = m->size;
}

static void compile(matcher *m, const node *n);

static void compile_choice(matcher *m, const node *n) {
  int jumps = -1; // Until they can lead to the end, each leads to the one before it.
  for (; n->next; n = n->next) {
    int fork = emit(m, (instruction){.op = FORK});
    compile(m, n);
    jumps = emit(m, (instruction){.op = JUMP, .argument = jumps});
    lead_here(m, fork);
  }
  compile(m, n);
  for (int before; m->program && jumps >= 0; jumps = before) {
    before = m->program[jumps].argument;
    lead_here(m, jumps);
  }
}

static void compile_repeat(matcher *m, const node *n) {
  for (int i = 0; i < n->min && m->size <= MAX_PROGRAM; i++) {
    int before = m->size;
    compile(m, n->child);
    if (m->size == before) return; // Repeating nothing gives nothing, however deeply it is nested.
  }
  for (int i = n->max == UNBOUNDED ? 1 : n->max - n->min; i > 0 && m->size <= MAX_PROGRAM; i--) {
    int fork = emit(m, (instruction){.op = FORK});
    compile(m, n->child);
    if (n->max == UNBOUNDED) emit(m, (instruction){.op = JUMP, .argument = fork});
    lead_here(m, fork);
  }
}

static void compile(matcher *m, const node *n) {
  bool saved = n->kind == GROUP && n->group && n->group <= MAX_GROUP;
  switch (n->kind) {
  case SET: emit(m, (instruction){.op = TAKE, .node = n}); break;
  case ASSERTION: emit(m, (instruction){.op = CHECK, .node = n}); break;
  case BACK_REFERENCE: emit(m, (instruction){.op = RECALL, .node = n}); break;
  case CHOICE: compile_choice(m, n->child); break;
  case REPEAT: compile_repeat(m, n); break;
  case SEQUENCE:
  case GROUP:
    if (saved) emit(m, (instruction){.op = SAVE, .argument = 2 * n->group});
    for (const node *child = n->child; child; child = child->next) compile(m, child);
    if (saved) emit(m, (instruction){.op = SAVE, .argument = 2 * n->group + 1});
  }
}

// It cannot overflow, since the count is at most that of the instructions.
static long fewest_characters(const node *n) {
  if (n->kind == REPEAT) return n->min ? n->min * fewest_characters(n->child) : 0;
  long count = n->kind == SET;
  for (const node *child = n->child; child; child = child->next) {
    long part = fewest_characters(child);
    if (n->kind != CHOICE) count += part;
    else if (child == n->child || part < count) count = part;
  }
  return count;
}

const char *compile_pattern(pattern *p) {
  matcher *m = p->matcher = sh_alloc(sizeof *m);
  compile(m, p->root);
  if (m->size > MAX_PROGRAM) return "it is too large once its repetitions are written out; use smaller counts";
  size_t size = (size_t)m->size + 1;
  *m = (matcher){.program = sh_alloc(size * sizeof *m->program), .visited = sh_alloc(size * sizeof *m->visited),
                 .threads = sh_alloc(size * sizeof(thread)), .pending = sh_alloc(2 * size * sizeof(thread)),
                 .trail = p->back_references ? sh_alloc(MAX_TRAIL * sizeof(step)) : NULL};
  m->shortest = fewest_characters(p->root);
  compile(m, p->root);
  emit(m, (instruction){.op = ACCEPT});
  return NULL;
}

static bool word_before(const matcher *m, const char *at) {
  if (at == m->begin) return false;
  const char *start = at - 1;
  while (start > m->begin && at - start < 4 && (*start & 0xC0) == 0x80) start--;
  return is_word(next_character(&start, at)) && start == at;
}

static bool is_true(const matcher *m, assertion a, const char *at) {
  if (a == LINE_START) return at == m->begin;
  if (a == LINE_END) return !m->unfinished && (at == m->end || (at + 1 == m->end && *at == '\r'));
  bool before = word_before(m, at), after = at < m->end && is_word(next_character(&at, m->end));
  switch (a) {
  case BOUNDARY: return before != after;
  case NO_BOUNDARY: return before == after;
  case WORD_START: return !before && after;
  case WORD_END: return before && !after;
  case NO_WORD_BEFORE: return !before;
  default: return !after;
  }
}

static long advance_together(matcher *m) {
  int pending = 0;
  for (const char *at = m->begin; m->work < MAX_WORK;) {
    // Follow every thread, and a new one, to where it needs a character.
    if (m->end - at >= m->shortest) m->pending[pending++] = (thread){0, at - m->begin};
    if (!pending) return NO_MATCH;
    m->round++;
    int waiting = 0;
    while (pending) {
      thread t = m->pending[--pending];
      for (bool alive = true; alive && m->visited[t.pc] != m->round; m->work++) {
        m->visited[t.pc] = m->round;
        const instruction *i = &m->program[t.pc++];
        if (i->op == TAKE) m->threads[waiting++] = t, alive = false;
        else if (i->op == CHECK) alive = is_true(m, i->node->assertion, at);
        else if (i->op == FORK) m->pending[pending++] = (thread){i->argument, t.start};
        else if (i->op == JUMP) t.pc = i->argument;
        else if (i->op == ACCEPT) return t.start;
      }
    }
    if (at == m->end) return NO_MATCH;
    uint32_t c = next_character(&at, m->end);
    for (int i = 0; i < waiting; i++)
      if (in_set(m->program[m->threads[i].pc - 1].node->set, c)) m->pending[pending++] = m->threads[i];
  }
  return GAVE_UP;
}

// Takes the text of a group again.
static bool recall(matcher *m, const node *n, const long *slots, const char **at) {
  if (slots[2 * n->group + 1] < 0) return false;
  for (const char *old = m->begin + slots[2 * n->group], *end = m->begin + slots[2 * n->group + 1]; old < end; m->work++) {
    if (*at == m->end) return false;
    uint32_t a = next_character(&old, end), b = next_character(at, m->end);
    if (n->ignore_case ? fold(a) != fold(b) : a != b) return false;
  }
  return true;
}

static long backtrack(matcher *m, long start) {
  long slots[2 * MAX_GROUP + 2];
  memset(slots, -1, sizeof slots);
  int open = 0;
  for (m->trail[open++] = (step){0, start}; open;) {
    step s = m->trail[--open];
    if (s.pc < 0) {
      slots[-s.pc] = s.at;
      continue;
    }
    const char *at = m->begin + s.at;
    for (bool alive = true; alive;) {
      if (++m->work >= MAX_WORK || open == MAX_TRAIL) return GAVE_UP;
      const instruction *i = &m->program[s.pc++];
      switch (i->op) {
      case TAKE: alive = at < m->end && in_set(i->node->set, next_character(&at, m->end)); break;
      case CHECK: alive = is_true(m, i->node->assertion, at); break;
      case RECALL: alive = recall(m, i->node, slots, &at); break;
      case FORK: m->trail[open++] = (step){i->argument, at - m->begin}; break;
      case JUMP: s.pc = i->argument; break;
      case SAVE:
        m->trail[open++] = (step){-i->argument, slots[i->argument]};
        slots[i->argument] = at - m->begin;
        break;
      case ACCEPT: return start;
      }
    }
  }
  return NO_MATCH;
}

long find(const pattern *p, sh_text line, bool unfinished) {
  matcher *m = p->matcher;
  m->begin = line.data;
  m->end = line.data + line.size;
  m->unfinished = unfinished;
  if (!p->back_references) return advance_together(m);
  for (const char *at = m->begin;; next_character(&at, m->end)) {
    long found = backtrack(m, at - m->begin);
    if (found != NO_MATCH || at == m->end) return found;
  }
}
