// Runs grep, and reads its output a line at a time.
#ifndef GREP_H
#define GREP_H

#include "shellhost.h"

typedef struct {
  const char *path; // relative to the workspace. Like text, it lasts until the next line is read.
  int64_t number;
  bool is_context;
  bool unfinished; // The output was cut within it.
  sh_text text;
} line;

typedef struct {
  sh_reply last;
  sh_buffer out, err;
  size_t at, scanned; // in out: where the next line starts, and how far it is known not to end
  size_t read;
  sh_strings binary;     // the binary files in which grep found something
  sh_strings complaints; // the rest of stderr, by line
  const char *cut;       // why grep was not heard to the end, or NULL
  const sh_error *error;
} grep;

// The arguments follow those that the grant spells out.
const sh_error *start_grep(grep *g, sh_strings arguments);
// Waits for the next line. There is none once grep has ended, been cut short, or failed.
bool next_line(grep *g, line *out);
// Waits for the next name that grep -l prints, or returns NULL.
const char *next_name(grep *g);
// Ends grep if it still runs, and sorts its stderr into binary and complaints.
const sh_error *finish_grep(grep *g);

#endif
