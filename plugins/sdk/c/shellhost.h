// shellhost.h: write shellhost plugins in C11.
//
// In one source file, define SHELLHOST_IMPLEMENTATION before including this
// header, and list the plugin's tools with SH_TOOLS. Build with
//
//   clang --target=wasm32-wasi -mexec-model=reactor -O2 -o plugin.wasm plugin.c
//
// Whatever the kit allocates lives until the tool call ends: free nothing, and
// keep no pointer for a later call. A function that can fail returns NULL or
// an sh_error, which a tool passes on by returning it.
#ifndef SHELLHOST_H
#define SHELLHOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// ---- Memory, text and errors

// Bytes that may contain NUL. Those that the kit returns are also followed by one.
typedef struct { const char *data; size_t size; } sh_text;
// A growing run of bytes, followed by a NUL. Start with {0}.
typedef struct { char *data; size_t size, capacity; struct sh_block *block; } sh_buffer;
// A list of strings. Start with {0} or SH_STRINGS.
typedef struct { const char **items; size_t count, capacity; } sh_strings;
// Values for which absent differs from zero. Set one with SH_SOME.
typedef struct { bool set; int64_t value; } sh_opt_int;
typedef struct { bool set, value; } sh_opt_bool;
typedef struct { bool set; double value; } sh_opt_double;
typedef struct { int64_t *items; size_t count; } sh_ints; // for replies, not for arguments

#define SH_SOME(x) {.set = true, .value = (x)}
#define SH_TEXT(literal) ((sh_text){"" literal, sizeof(literal) - 1})
#define SH_STRINGS(...) \
  ((sh_strings){.items = (const char *[]){__VA_ARGS__}, .count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)})

void *sh_alloc(size_t size); // zeroed, and never NULL
char *sh_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
void sh_append(sh_buffer *buffer, const char *data, size_t size);
void sh_push(sh_strings *list, const char *item);
// Appends what a reply in SH_BASE64 encodes.
void sh_append_base64(sh_buffer *buffer, sh_text encoded);
// A value from the plugin's config block, or NULL.
const char *sh_config(const char *key);
// The absolute path of the folder in which the caller's commands run.
const char *sh_workspace(void);
// The TMPDIR of the plugin's shells, which even confined ones can write.
const char *sh_temp_dir(void);

// A refusal, or another failure. A command that ran and failed is neither.
typedef struct {
  const char *message;  // what is wrong and what to do
  const char *code;     // one of those below, or one that a later host has added
  const char *shell_id; // the shell concerned, or NULL
  // With SH_APPROVAL_NEEDED, names the question to shellhost approve. Otherwise NULL.
  const char *approval_id;
} sh_error;

// BEGIN codes, generated from package abi. Do not edit.
#define SH_INVALID "invalid" // The request is malformed.
#define SH_NOT_FOUND "not_found" // There is no such shell, or this plugin cannot see it.
#define SH_DENIED "denied" // The grant does not allow it.
#define SH_LIMIT "limit" // It is past one of the host's limits.
#define SH_SPAWN_FAILED "spawn_failed" // The command could not be started.
#define SH_TERMINATE_FAILED "terminate_failed" // A process outlived SIGKILL.
#define SH_PLUGIN_FAILED "plugin_failed" // The plugin crashed or passed a limit. Only its caller sees this.
#define SH_APPROVAL_NEEDED "approval_needed" // The user must agree first, and could not be asked in this call.
// END codes
#define SH_UNFINISHED "unfinished"   // see sh_run
#define SH_OUTPUT_LOST "output_lost" // see sh_run
#define SH_FAILED "failed"           // anything else

#define sh_fail(code, ...) sh_new_error(code, NULL, sh_format(__VA_ARGS__))
const sh_error *sh_new_error(const char *code, const char *shell_id, const char *message);
bool sh_is(const sh_error *error, const char *code);

// ---- JSON, for results. Strings are not copied; invalid UTF-8 goes out as U+FFFD.

typedef struct sh_json sh_json;

sh_json *sh_object(void);
sh_json *sh_array(void);
sh_json *sh_string(const char *value); // NULL gives null
sh_json *sh_string_n(const char *data, size_t size);
sh_json *sh_number(double value);
sh_json *sh_bool(bool value);
// Each returns the value, which may be added once only.
sh_json *sh_set(sh_json *object, const char *key, sh_json *value);
sh_json *sh_add(sh_json *array, sh_json *value);

// ---- Shells. In a request, zero and NULL mean the host's default. Durations are milliseconds.

// BEGIN types, generated from package abi. Do not edit.

// `sh_status` is where a shell stands. It changes once, when the shell exits.
typedef enum {
  SH_ANY_STATUS, // None is given.
  SH_RUNNING, // It has not exited.
  SH_COMPLETED, // It exited with code 0.
  SH_ERROR, // It failed, or could not be started or ended.
  SH_TERMINATED, // It ended at a caller's request.
  SH_UNKNOWN_STATUS, // A later host sent a value that this kit does not know.
} sh_status;

// `sh_output_format` is how a reply renders output.
typedef enum {
  SH_CLEAN_TEXT, // Without escape sequences or redrawn frames.
  SH_RAW, // As written, but valid UTF-8.
  SH_BASE64, // The exact bytes, encoded.
  SH_SCREEN, // What a terminal shows now.
} sh_output_format;

// `sh_overflow` is what a reply does with output past its maxOutput.
typedef enum {
  SH_CUT, // Return the head and the tail, and skip the middle.
  SH_KEEP, // Return the head, and leave the rest unread.
} sh_overflow;

// `sh_stream` names one of a shell's two outputs.
typedef enum {
  SH_ANY_STREAM, // None is given.
  SH_STDOUT, // Standard output.
  SH_STDERR, // Standard error.
  SH_UNKNOWN_STREAM, // A later host sent a value that this kit does not know.
} sh_stream;

// `sh_mode` says whether a shell exited within the call that started it.
typedef enum {
  SH_NO_MODE, // None is given.
  SH_SYNC, // It has exited.
  SH_ASYNC, // It runs on.
  SH_UNKNOWN_MODE, // A later host sent a value that this kit does not know.
} sh_mode;

// `sh_options` are the fields that start and message share.
typedef struct {
  // `description` says why the call is made, for lists and logs.
  const char *description;
  // `timeout` is how many milliseconds the call waits; it never ends the shell. If it is not set, the host picks one.
  sh_opt_int timeout;
  // `wait_for` is an RE2 pattern to wait for in unread output.
  const char *wait_for;
  // `wait_for_port` is a TCP port to wait for a process of this shell to listen on.
  int64_t wait_for_port;
  // `max_output` bounds the bytes of output in the reply, from 64 to 1 MiB. Zero means 16 KiB.
  int64_t max_output;
  // `rows` is the terminal's height. Zero keeps the default or present one.
  int64_t rows;
  // `cols` is the terminal's width. Zero keeps the default or present one.
  int64_t cols;
  // `overflow` says what happens to output past `max_output`.
  sh_overflow overflow;
  // `format` says how the reply renders output.
  sh_output_format format;
  // `close_stdin` ends the shell's input, after any that the request carries.
  bool close_stdin;
  // `show_stdin` echoes input to the operator's log. A message that does not set it follows the start.
  sh_opt_bool show_stdin;
  // `show_stdout` echoes output to the operator's log. A message that does not set it follows the start.
  sh_opt_bool show_stdout;
} sh_options;

// `needs` is what a command needs of its sandbox, in at most 32 entries. What is granted already asks nothing.
typedef struct {
  // `show` has paths to read: absolute, relative to the workspace, or beginning with ~.
  sh_strings show;
  // `write` has paths to read and write.
  sh_strings write;
  // `network` has destinations, such as example.com, *.example.org and localhost:5432.
  sh_strings network;
  // `env` has the whole names of variables that the host withholds.
  sh_strings env;
} sh_needs;

// `sh_start_request` describes a shell to start. It has exactly one of `command` and `argv`.
typedef struct {
  // `command` is a shell line.
  const char *command;
  // `argv` is a program and its arguments, run with no shell, so that nothing needs quoting.
  sh_strings argv;
  // `stdin_content` is written to stdin byte for byte; then stdin is closed.
  sh_text stdin_content;
  // `cwd` is absolute or relative to the workspace, which is the default.
  const char *cwd;
  // `env` has variables to add. Each is NAME=value.
  sh_strings env;
  // `tty` runs the command on a pseudo-terminal.
  bool tty;
  // `kill_after` terminates the shell and all it started after this many milliseconds. Zero means never.
  int64_t kill_after;
  // `sh_options` say how to wait, and what to return.
  sh_options options;
  // `session` is a name, formed as `name` is. The command begins in the folder, and with the
  // variables, that the last finished command of that session left. It needs `command` and an open grant.
  const char *session;
  // `name` is 1 to 64 letters, digits, dots, dashes and underscores. If this plugin has a
  // live shell of that name, nothing starts: the call waits on that shell and reads it.
  const char *name;
  // `unconfined` asks the user to run this one command outside the confinement, if there is any.
  bool unconfined;
  // `needs` asks the user for what the confinement lacks, if there is any, before the command starts.
  sh_needs needs;
} sh_start_request;

// `sh_message_request` says what to send to a shell, and what to read from it.
// It has exactly one of `shell_id` and `shell_ids`.
typedef struct {
  // `shell_id` is the shell's id, the name that it was started under, or 8 or more characters that begin its id.
  const char *shell_id;
  // `input` is input. A newline is added, unless it ends with one or `newline` is false.
  sh_text input;
  // `newline`, if set to false, sends `input` as it is.
  sh_opt_bool newline;
  // `signal` is a name or number, such as SIGINT, int or 2.
  const char *signal;
  // `terminate` ends the shell and every descendant.
  bool terminate;
  // `offset` re-reads `stream` from this byte; a negative one counts from the end.
  sh_opt_int offset;
  // `stream` defaults to stdout for `offset`, and to both streams for `search`.
  sh_stream stream;
  // `search` is an RE2 pattern to find in the lines of all retained output.
  const char *search;
  // `context` is how many lines to show on either side of each match.
  int64_t context;
  // `sh_options` say how to wait, and what to return.
  sh_options options;
  // `shell_ids` waits until one of these shells has exited, and reads that one, or else the
  // first. It goes only with `timeout`, `description`, `max_output`, `overflow` and `format`.
  sh_strings shell_ids;
  // `grace` is how many milliseconds `terminate` leaves between SIGTERM and SIGKILL. If it is not set, that is 500.
  sh_opt_int grace;
} sh_message_request;

// `sh_list_request` selects the shells to list.
typedef struct {
  // `status` selects the shells that have it. If it is not set, all are listed.
  sh_status status;
  // `verbose` adds each shell's output.
  bool verbose;
  // `limit` bounds the entries. Zero means 50.
  int64_t limit;
} sh_list_request;

// `sh_exit` is how a shell ended, and what it left behind.
typedef struct {
  // `code` is not set while the shell runs, nor if it died of a signal.
  sh_opt_int code;
  // `signaled` means that a caller's signal reached it, or that it died of any.
  bool signaled;
  // `signal` names the signal that it died of.
  const char *signal;
  // `background` counts the descendants that outlive it.
  int64_t background;
} sh_exit;

// `sh_range` is a run of bytes in a raw stream.
typedef struct {
  // `stream` is the stream that contains it.
  sh_stream stream;
  // `offset` is where it starts.
  int64_t offset;
  // `bytes` is its length.
  int64_t bytes;
} sh_range;

// `sh_match` is one line that a search found.
typedef struct {
  // `stream` is the stream that contains it.
  sh_stream stream;
  // `line` counts from 1.
  int64_t line;
  // `offset` is where the line starts in the raw stream.
  int64_t offset;
  // `text` is the cleaned line, with its context lines.
  sh_text text;
} sh_match;

// `sh_ended` is a shell that exited while no call was waiting on it.
typedef struct {
  // `shell_id` names it in messages.
  const char *shell_id;
  // `command` is clipped at 80 bytes.
  const char *command;
  // `status` is how it ended.
  sh_status status;
  // `exit_code` is not set if it died of a signal.
  sh_opt_int exit_code;
  // `name` is the name that it was started under, if any.
  const char *name;
} sh_ended;

// `sh_reply` is the reply to a start or a message.
typedef struct {
  // `shell_id` names the shell in later messages.
  const char *shell_id;
  // `mode` is set by start only: sync if the shell has exited, and async if not.
  sh_mode mode;
  // `status` is where the shell stands.
  sh_status status;
  // `completed` means that the shell has exited, whatever its status.
  bool completed;
  // `out` is the standard output that no earlier reply returned.
  sh_text out;
  // `err` is the standard error that no earlier reply returned.
  sh_text err;
  // `sh_exit` is how the shell ended.
  sh_exit exit;
  // `waiting_for_input` means that the shell is blocked reading stdin.
  bool waiting_for_input;
  // `matched` means that `wait_for` matched or `wait_for_port` listens.
  bool matched;
  // `more` means that output which did not fit is still to be read.
  bool more;
  // `binary` means that some bytes were replaced by U+FFFD.
  bool binary;
  // `timed_out` means that `kill_after` ran out.
  bool timed_out;
  // `call_expiring` means that the tool call has used up its maxWait. The
  // plugin should answer now, with the id of the shell to resume from.
  bool call_expiring;
  // `omitted` lists the ranges of the raw streams that this reply skipped.
  struct { sh_range *items; size_t count; } omitted;
  // `next_offset` is where a re-read by `offset` goes on.
  sh_opt_int next_offset;
  // `match_count` is how many lines a search matched.
  sh_opt_int match_count;
  // `matches` has as many of the matching lines as fit.
  struct { sh_match *items; size_t count; } matches;
  // `warning` reports trouble of the host's that affects this shell, such as a full temporary folder.
  const char *warning;
  // `hint` is a sentence or two for a model: what probably went wrong, and what
  // mends it. Ordinary replies have none. Programs must not parse it.
  const char *hint;
  // `exceeded` is "memory" or "processes" if the host terminated the shell for passing that limit.
  const char *exceeded;
  // `cwd` is the folder in which a command of a session ended.
  const char *cwd;
  // `reused` means that nothing was started, since a shell of that name was live.
  bool reused;
  // `ended` tells, once each, of up to 10 other shells that a reply had shown running and that have since exited.
  struct { sh_ended *items; size_t count; } ended;
  // `ports` lists the TCP ports that the shell listens on. They are looked up when a wait ends by `timeout` or `wait_for_port`.
  sh_ints ports;
  // `notable` has up to 5 lines that look like errors, from the omitted output of a command that failed.
  struct { sh_match *items; size_t count; } notable;
} sh_reply;

// `sh_process` is one shell in a list.
typedef struct {
  // `id` names the shell in messages.
  const char *id;
  // `status` is where it stands.
  sh_status status;
  // `command` is clipped at 500 bytes.
  sh_text command;
  // `description` says why it runs.
  const char *description;
  // `plugin` is the plugin that started it.
  const char *plugin;
  // `pid` is the id of its first process, if it had one.
  int64_t pid;
  // `start_time` is in ISO 8601 and UTC.
  const char *start_time;
  // `end_time` is like `start_time`, and is not set while the shell runs.
  const char *end_time;
  // `runtime` is in seconds, to two decimals.
  double runtime;
  // `sh_exit` is how it ended.
  sh_exit exit;
  // `error` says why the shell could not be started or ended.
  const char *error;
  // `out` is its standard output, in a verbose list.
  sh_text out;
  // `err` is its standard error, in a verbose list.
  sh_text err;
  // `name` is the name that it was started under, if any.
  const char *name;
  // `session` is the session that it runs in, if any.
  const char *session;
  // `waiting_for_input` means that it is blocked reading stdin.
  bool waiting_for_input;
  // `ports` lists the TCP ports that a live shell listens on.
  sh_ints ports;
  // `cpu_seconds` is the processor time that a live shell's processes have used.
  sh_opt_double cpu_seconds;
  // `memory_bytes` is the memory that a live shell's processes use.
  sh_opt_int memory_bytes;
} sh_process;

// `sh_list_reply` is the reply to a list.
typedef struct {
  // `processes` is ordered oldest first, and never null.
  struct { sh_process *items; size_t count; } processes;
  // `count` is how many are listed.
  int64_t count;
  // `total` is how many there were before the request's `limit`.
  int64_t total;
} sh_list_reply;
// END types

const sh_error *sh_start(const sh_start_request *request, sh_reply *reply);
const sh_error *sh_message(const sh_message_request *request, sh_reply *reply);
const sh_error *sh_list(const sh_list_request *request, sh_list_reply *reply);
// For a tool that passes a reply on.
sh_json *sh_reply_json(const sh_reply *reply);
sh_json *sh_list_reply_json(const sh_list_reply *reply);
const char *sh_status_name(sh_status status);

// All that a finished command wrote, byte for byte, and how it ended.
typedef struct {
  const char *shell_id;
  sh_status status;
  sh_exit exit;
  bool timed_out;
  sh_buffer out, err;
} sh_output;

// Runs a command to its end, with stdin closed, ignoring the options about
// waiting and output. A non-zero exit is no error. If the host dropped any
// output, it ends the shell and fails with SH_OUTPUT_LOST. If the tool call uses
// up its maxWait, it fails with SH_UNFINISHED and the shell runs on.
const sh_error *sh_run(const sh_start_request *request, sh_output *output);
// Waits on for an unfinished shell, and collects its output from the first byte.
const sh_error *sh_resume(const char *shell_id, sh_output *output);

// ---- Tools

typedef enum {
  SH_TYPE_STRING, SH_TYPE_TEXT, SH_TYPE_BOOL, SH_TYPE_INT, SH_TYPE_DOUBLE, SH_TYPE_STRINGS,
  SH_TYPE_OPT_INT, SH_TYPE_OPT_BOOL, SH_TYPE_ENUM, SH_TYPE_ENV, SH_TYPE_RECORDS, SH_TYPE_OPT_DOUBLE, SH_TYPE_INTS,
  SH_TYPE_RECORD,
} sh_type;

// One member of a struct, as JSON names it. A table of them ends with {0}.
typedef struct sh_field {
  const char *name;
  sh_type type;
  size_t offset;
  const char *description;
  bool required;
  double min, max;               // bound a number, unless they are equal
  const char *const *choices;    // an enum's names in order, ending with NULL
  const struct sh_field *fields; // describes SH_TYPE_RECORD, and with size SH_TYPE_RECORDS; not for arguments
  size_t size;
} sh_field;

// Begins an sh_field. The member's type, one of those listed here, sets the argument's.
#define SH_FIELD(json_name, record, member)                                                      \
  .name = (json_name), .offset = offsetof(record, member),                                       \
  .type = _Generic(((record *)0)->member, const char *: SH_TYPE_STRING, sh_text: SH_TYPE_TEXT,   \
                   bool: SH_TYPE_BOOL, int64_t: SH_TYPE_INT, double: SH_TYPE_DOUBLE,             \
                   sh_strings: SH_TYPE_STRINGS, sh_opt_int: SH_TYPE_OPT_INT,                     \
                   sh_opt_double: SH_TYPE_OPT_DOUBLE, sh_ints: SH_TYPE_INTS,                     \
                   sh_opt_bool: SH_TYPE_OPT_BOOL, unsigned /* any enum */: SH_TYPE_ENUM)

typedef struct {
  const char *name, *description;
  bool read_only; // tells clients that it changes nothing
  // Gets the filled struct. An object in *result becomes structuredContent; any other value, text.
  const sh_error *(*call)(const void *arguments, sh_json **result);
  // Set by SH_ARGUMENTS, or left out for a tool with none.
  const sh_field *fields;
  const void *defaults;
  size_t size;
  const char *meta; // its _meta, a JSON object of hints to MCP clients, or NULL
  // A JSON Schema with "type": "object", or NULL. Clients may refuse a result that does not keep to it.
  const char *output_schema;
} sh_tool;

// Tells the caller how far the present call has come. done should grow from one
// report to the next. total is 0 if it is not known, and message may be NULL.
void sh_progress(double done, double total, const char *message);
// Adds a copy of an image to the result of the present call, after its text, even if the tool then
// fails. The type is one such as "image/png". A tool with nothing else to say gives sh_string("").
void sh_attach_image(const char *mime_type, const void *data, size_t size);

// Takes a table of fields, and a struct that contains the values of absent arguments.
#define SH_ARGUMENTS(table, values) .fields = (table), .defaults = &(values), .size = sizeof(values)
// Lists the plugin's tools, for the exports list_tools and call_tool.
#define SH_TOOLS(...) const sh_tool sh_tools[] = {__VA_ARGS__, {0}}
extern const sh_tool sh_tools[];

#endif // SHELLHOST_H

#if defined(SHELLHOST_IMPLEMENTATION) && !defined(SHELLHOST_IMPLEMENTED)
#define SHELLHOST_IMPLEMENTED

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SH__IMPORT(module, name) __attribute__((import_module("extism:host/" #module), import_name(#name)))
SH__IMPORT(env, alloc) uint64_t sh__block_alloc(uint64_t size);
SH__IMPORT(env, free) void sh__block_free(uint64_t block);
SH__IMPORT(env, length) uint64_t sh__block_length(uint64_t block);
SH__IMPORT(env, input_offset) uint64_t sh__input_offset(void);
SH__IMPORT(env, input_length) uint64_t sh__input_length(void);
SH__IMPORT(env, output_set) void sh__output_set(uint64_t block, uint64_t size);
SH__IMPORT(env, config_get) uint64_t sh__config_get(uint64_t key);
SH__IMPORT(user, block_read) void sh__block_read(uint64_t block, void *to, size_t size);
SH__IMPORT(user, block_write) void sh__block_write(uint64_t block, const void *from, size_t size);
SH__IMPORT(user, shell_start) uint64_t sh__shell_start(uint64_t request);
SH__IMPORT(user, shell_message) uint64_t sh__shell_message(uint64_t request);
SH__IMPORT(user, shell_list) uint64_t sh__shell_list(uint64_t request);
SH__IMPORT(user, notify_progress) void sh__notify_progress(uint64_t report);

// ---- Memory, text and errors

// A stack of this call's allocations. Each has a node of its own so that a buffer can move.
static struct sh_block { struct sh_block *below; void *data; } *sh__top;

static void *sh__need(void *memory) {
  if (memory) return memory;
  fputs("out of memory\n", stderr);
  abort();
}

void *sh_alloc(size_t size) {
  struct sh_block *block = sh__need(malloc(sizeof *block));
  *block = (struct sh_block){sh__top, sh__need(calloc(size ? size : 1, 1))};
  sh__top = block;
  return block->data;
}

// Frees all that was allocated since mark was the top.
static void sh__release(struct sh_block *mark) {
  while (sh__top != mark) {
    struct sh_block *block = sh__top;
    sh__top = block->below;
    free(block->data);
    free(block);
  }
}

// Makes room for size more bytes and a NUL, and returns where they go.
static char *sh__reserve(sh_buffer *buffer, size_t size) {
  if (!buffer->block) {
    sh_alloc(1);
    buffer->block = sh__top;
  }
  if (buffer->size + size >= buffer->capacity) {
    buffer->capacity = buffer->size + buffer->size / 2 + size + 16;
    buffer->data = buffer->block->data = sh__need(realloc(buffer->block->data, buffer->capacity));
  }
  return buffer->data + buffer->size;
}

void sh_append(sh_buffer *buffer, const char *data, size_t size) {
  char *to = sh__reserve(buffer, size);
  if (size) memcpy(to, data, size);
  to[size] = 0;
  buffer->size += size;
}

static void sh__put(sh_buffer *buffer, const char *text) { sh_append(buffer, text, strlen(text)); }

void sh_append_base64(sh_buffer *buffer, sh_text encoded) {
  char *to = sh__reserve(buffer, encoded.size);
  uint32_t bits = 0, count = 0;
  for (size_t i = 0; i < encoded.size && encoded.data[i] != '='; i++) {
    char c = encoded.data[i];
    bits = bits << 6 | (uint32_t)(c >= 'a' ? c - 'a' + 26 : c >= 'A' ? c - 'A' : c >= '0' ? c - '0' + 52 : c == '+' ? 62 : 63);
    if ((count += 6) >= 8) *to++ = (char)(bits >> (count -= 8));
  }
  *to = 0;
  buffer->size = (size_t)(to - buffer->data);
}

char *sh_format(const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
  va_end(args);
  char *text = sh_alloc(size);
  va_start(args, format);
  vsnprintf(text, size, format, args);
  va_end(args);
  return text;
}

void sh_push(sh_strings *list, const char *item) {
  if (list->count >= list->capacity) {
    list->capacity = 2 * list->count + 8;
    const char **items = sh_alloc(list->capacity * sizeof *items);
    if (list->count) memcpy(items, list->items, list->count * sizeof *items);
    list->items = items;
  }
  list->items[list->count++] = item;
}

const sh_error *sh_new_error(const char *code, const char *shell_id, const char *message) {
  sh_error *error = sh_alloc(sizeof *error);
  *error = (sh_error){message, code, shell_id, NULL};
  return error;
}

bool sh_is(const sh_error *error, const char *code) { return error && !strcmp(error->code, code); }

static uint64_t sh__store(const char *data, size_t size) {
  uint64_t block = sh__block_alloc(size);
  if (size && !block) sh__need(NULL);
  sh__block_write(block, data, size);
  return block;
}

static char *sh__load(uint64_t block, uint64_t size) {
  char *text = sh_alloc((size_t)size + 1);
  sh__block_read(block, text, (size_t)size);
  return text;
}

// Passes bytes to a host function and returns its answer, or NULL. Both blocks are freed.
static char *sh__exchange(uint64_t (*function)(uint64_t), const char *data, size_t size) {
  uint64_t request = sh__store(data, size), reply = function(request);
  char *text = reply ? sh__load(reply, sh__block_length(reply)) : NULL;
  // Some hosts free the request themselves, and may then reuse its place for the reply.
  if (reply && reply != request) sh__block_free(reply);
  sh__block_free(request);
  return text;
}

const char *sh_config(const char *key) { return sh__exchange(sh__config_get, key, strlen(key)); }
const char *sh_workspace(void) { return sh_config("shellhost.workspace"); }
const char *sh_temp_dir(void) { return sh_config("shellhost.tmp"); }

// ---- JSON

typedef enum { SH__NULL, SH__BOOL, SH__NUMBER, SH__STRING, SH__ARRAY, SH__OBJECT } sh__kind;

struct sh_json {
  sh__kind kind;
  double number; // 0 or 1 for a bool
  sh_text text;  // also how a parsed number or bool was spelt
  const char *key;
  sh_json *first, *last, *next;
  size_t count;
};

static sh_json *sh__new(sh_json value) { return memcpy(sh_alloc(sizeof value), &value, sizeof value); }

sh_json *sh_object(void) { return sh__new((sh_json){.kind = SH__OBJECT}); }
sh_json *sh_array(void) { return sh__new((sh_json){.kind = SH__ARRAY}); }
sh_json *sh_number(double value) { return sh__new((sh_json){.kind = SH__NUMBER, .number = value}); }
sh_json *sh_bool(bool value) { return sh__new((sh_json){.kind = SH__BOOL, .number = value}); }
sh_json *sh_string_n(const char *data, size_t size) { return sh__new((sh_json){.kind = SH__STRING, .text = {data, size}}); }
sh_json *sh_string(const char *value) { return value ? sh_string_n(value, strlen(value)) : sh__new((sh_json){0}); }

sh_json *sh_add(sh_json *array, sh_json *value) {
  *(array->last ? &array->last->next : &array->first) = value;
  array->count++;
  return array->last = value;
}

sh_json *sh_set(sh_json *object, const char *key, sh_json *value) {
  value->key = key;
  return sh_add(object, value);
}

static sh_json *sh__get(const sh_json *object, const char *key) {
  if (!object || object->kind != SH__OBJECT) return NULL;
  sh_json *found = NULL;
  for (sh_json *member = object->first; member; member = member->next)
    if (!strcmp(member->key, key)) found = member;
  return found;
}

// The length of the valid UTF-8 sequence at s, or 0.
static size_t sh__rune_length(const unsigned char *s, size_t size) {
  size_t length = *s < 0x80 ? 1 : *s < 0xC2 ? 0 : *s < 0xE0 ? 2 : *s < 0xF0 ? 3 : *s < 0xF5 ? 4 : 0;
  if (length > size) return 0;
  for (size_t i = 1; i < length; i++)
    if ((s[i] & 0xC0) != 0x80) return 0;
  if (length < 3) return length;
  bool overlong = (*s == 0xE0 && s[1] < 0xA0) || (*s == 0xF0 && s[1] < 0x90);
  bool unassignable = (*s == 0xED && s[1] > 0x9F) || (*s == 0xF4 && s[1] > 0x8F);
  return overlong || unassignable ? 0 : length;
}

static void sh__write_string(sh_buffer *out, const char *data, size_t size) {
  sh__put(out, "\"");
  size_t plain = 0; // where the bytes that need no escape begin
  for (size_t i = 0; i < size;) {
    unsigned char c = (unsigned char)data[i];
    size_t length = sh__rune_length((const unsigned char *)data + i, size - i);
    if (length && c >= ' ' && c != '"' && c != '\\') {
      i += length;
      continue;
    }
    char code[] = {'\\', 'u', '0', '0', (char)('0' + (c >> 4)), "0123456789abcdef"[c & 15], 0};
    sh_append(out, data + plain, i - plain);
    sh__put(out, !length ? "\xEF\xBF\xBD" : c == '"' ? "\\\"" : c == '\\' ? "\\\\" : c == '\n' ? "\\n" : c == '\t' ? "\\t" : code);
    plain = ++i;
  }
  if (size) sh_append(out, data + plain, size - plain);
  sh__put(out, "\"");
}

static void sh__write(sh_buffer *out, const sh_json *value) {
  char digits[32];
  switch (value->kind) {
  case SH__NULL: sh__put(out, "null"); break;
  case SH__BOOL: sh__put(out, value->number ? "true" : "false"); break;
  case SH__STRING: sh__write_string(out, value->text.data, value->text.size); break;
  case SH__NUMBER:
    snprintf(digits, sizeof digits, "%.15g", value->number);
    if (strtod(digits, NULL) != value->number) snprintf(digits, sizeof digits, "%.17g", value->number);
    sh__put(out, isfinite(value->number) ? digits : "null");
    break;
  case SH__ARRAY:
  case SH__OBJECT:
    sh__put(out, value->kind == SH__OBJECT ? "{" : "[");
    for (const sh_json *item = value->first; item; item = item->next) {
      if (value->kind == SH__OBJECT) {
        sh__write_string(out, item->key, strlen(item->key));
        sh__put(out, ":");
      }
      sh__write(out, item);
      if (item->next) sh__put(out, ",");
    }
    sh__put(out, value->kind == SH__OBJECT ? "}" : "]");
  }
}

static sh_buffer sh__encode(const sh_json *value) {
  sh_buffer out = {0};
  sh__write(&out, value);
  return out;
}

// Skips white space, and then c if that is next.
static bool sh__eat(char **at, char c) {
  *at += strspn(*at, " \t\r\n");
  if (**at != c) return false;
  ++*at;
  return true;
}

// The value of a \u escape, or -1.
static long sh__escape_at(const char *at) {
  char hex[5] = {0}, *end;
  if (at[0] != '\\' || at[1] != 'u') return -1;
  long value = strtol(strncpy(hex, at + 2, 4), &end, 16);
  return end == hex + 4 ? value : -1;
}

static char *sh__put_rune(char *to, long rune) {
  int rest = rune < 0x80 ? 0 : rune < 0x800 ? 1 : rune < 0x10000 ? 2 : 3;
  *to++ = (char)("\x00\xC0\xE0\xF0"[rest] | rune >> 6 * rest);
  while (rest--) *to++ = (char)(0x80 | (rune >> 6 * rest & 0x3F));
  return to;
}

// Unescapes in place, from after the opening quote: no escape is shorter than what it stands for.
static sh_json *sh__parse_string(char **at) {
  static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  char *from = *at + strcspn(*at, "\"\\"), *to = from;
  while (*from != '"') {
    if (!*from) return NULL;
    const char *name = *from == '\\' && from[1] ? strchr(names, from[1]) : NULL;
    if (*from != '\\') {
      *to++ = *from++;
    } else if (name) {
      *to++ = meanings[name - names];
      from += 2;
    } else {
      long rune = sh__escape_at(from);
      if (rune < 0) return NULL;
      long low = sh__escape_at(from += 6);
      if (rune >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
        rune = 0x10000 + ((rune & 0x3FF) << 10 | (low & 0x3FF));
        from += 6;
      }
      to = sh__put_rune(to, rune >> 11 == 0xD800 >> 11 ? 0xFFFD : rune);
    }
  }
  sh_json *value = sh_string_n(*at, (size_t)(to - *at));
  *to = 0;
  *at = from + 1;
  return value;
}

static sh_json *sh__parse_word(char **at) {
  size_t size = strcspn(*at, ",]} \t\r\n");
  char *word = memcpy(sh_alloc(size + 1), *at, size), *end;
  *at += size;
  if (!strcmp(word, "null")) return sh_string(NULL);
  bool is_bool = !strcmp(word, "true") || !strcmp(word, "false");
  sh_json *value = is_bool ? sh_bool(*word == 't') : sh_number(strtod(word, &end));
  value->text = (sh_text){word, size};
  return is_bool || (size && !*end) ? value : NULL;
}

// Returns NULL for bad JSON, and for nesting that could overrun the stack.
static sh_json *sh__parse(char **at, int depth) {
  if (sh__eat(at, '"')) return sh__parse_string(at);
  char close = sh__eat(at, '{') ? '}' : sh__eat(at, '[') ? ']' : 0;
  if (!close) return sh__parse_word(at);
  if (depth == 100) return NULL;
  sh_json *parent = close == '}' ? sh_object() : sh_array();
  if (sh__eat(at, close)) return parent;
  do {
    sh_json *key = NULL, *item;
    if (close == '}' && !(sh__eat(at, '"') && (key = sh__parse_string(at)) && sh__eat(at, ':'))) return NULL;
    if (!(item = sh__parse(at, depth + 1))) return NULL;
    sh_set(parent, key ? key->text.data : NULL, item);
  } while (sh__eat(at, ','));
  return sh__eat(at, close) ? parent : NULL;
}

// ---- Structs to JSON and back

typedef struct { char *items; size_t count; } sh__records;

static sh_json *sh__record_json(const sh_field *fields, const void *record);

static sh_json *sh__strings_json(const sh_strings *list, bool as_env) {
  sh_json *json = as_env ? sh_object() : sh_array();
  for (size_t i = 0; i < list->count; i++) {
    const char *item = list->items[i], *equals = item + strcspn(item, "=");
    if (as_env) sh_set(json, sh_format("%.*s", (int)(equals - item), item), sh_string(*equals ? equals + 1 : ""));
    else sh_add(json, sh_string(item));
  }
  return json;
}

static sh_json *sh__ints_json(const sh_ints *list) {
  sh_json *json = sh_array();
  for (size_t i = 0; i < list->count; i++) sh_add(json, sh_number((double)list->items[i]));
  return json;
}

// Returns NULL for an optional member that contains its zero value.
static sh_json *sh__field_json(const sh_field *field, const void *record) {
  const void *at = (const char *)record + field->offset;
  const sh_text *text = at;
  const sh_opt_int *opt_int = at;
  const sh_opt_bool *opt_bool = at;
  const sh_opt_double *opt_double = at;
  const sh__records *records = at;
  bool always = field->required;
  switch (field->type) {
  case SH_TYPE_STRING: return always || *(char *const *)at ? sh_string(*(char *const *)at) : NULL;
  case SH_TYPE_TEXT: return always || text->size ? sh_string_n(text->data, text->size) : NULL;
  case SH_TYPE_BOOL: return always || *(const bool *)at ? sh_bool(*(const bool *)at) : NULL;
  case SH_TYPE_INT: return always || *(const int64_t *)at ? sh_number((double)*(const int64_t *)at) : NULL;
  case SH_TYPE_DOUBLE: return always || *(const double *)at ? sh_number(*(const double *)at) : NULL;
  case SH_TYPE_ENUM: return always || *(const unsigned *)at ? sh_string(field->choices[*(const unsigned *)at]) : NULL;
  case SH_TYPE_OPT_INT: return opt_int->set ? sh_number((double)opt_int->value) : NULL;
  case SH_TYPE_OPT_BOOL: return opt_bool->set ? sh_bool(opt_bool->value) : NULL;
  case SH_TYPE_OPT_DOUBLE: return opt_double->set ? sh_number(opt_double->value) : NULL;
  case SH_TYPE_INTS: return ((const sh_ints *)at)->count ? sh__ints_json(at) : NULL;
  case SH_TYPE_STRINGS:
  case SH_TYPE_ENV: return ((const sh_strings *)at)->count ? sh__strings_json(at, field->type == SH_TYPE_ENV) : NULL;
  case SH_TYPE_RECORD: {
    sh_json *object = sh__record_json(field->fields, at);
    return object->count ? object : NULL;
  }
  case SH_TYPE_RECORDS: break;
  }
  sh_json *array = sh_array();
  for (size_t i = 0; i < records->count; i++) sh_add(array, sh__record_json(field->fields, records->items + i * field->size));
  return always || records->count ? array : NULL;
}

static sh_json *sh__record_json(const sh_field *fields, const void *record) {
  sh_json *object = sh_object(), *value;
  for (; fields->name; fields++)
    if ((value = sh__field_json(fields, record))) sh_set(object, fields->name, value);
  return object;
}

// The readers take values as models type them. Each returns NULL, or what the value must be.

static const char *sh__read_string(const sh_json *value, const char **out) {
  if (!value->text.data) return "a string";
  *out = value->text.data;
  return strlen(*out) == value->text.size ? NULL : "free of NUL characters";
}

static const char *sh__read_bool(const sh_json *value, bool *out) {
  const char *word = value->text.data ? value->text.data : "";
  *out = !strcasecmp(word, "true");
  return *out || !strcasecmp(word, "false") ? NULL : "true or false";
}

static const char *sh__read_number(const sh_field *field, const sh_json *value, double *out) {
  bool fraction = field->type == SH_TYPE_DOUBLE || field->type == SH_TYPE_OPT_DOUBLE;
  const char *word = value->text.data ? value->text.data : "", *kind = fraction ? "a number" : "an integer";
  char *end;
  *out = strtod(word, &end);
  if (end == word || end[strspn(end, " ")] || strpbrk(word, "xX") || !isfinite(*out)) return kind;
  if (!fraction && (*out != floor(*out) || fabs(*out) >= 0x1p53)) return kind;
  if (field->min != field->max && *out < field->min) return sh_format("at least %.15g", field->min);
  if (field->min != field->max && *out > field->max) return sh_format("at most %.15g", field->max);
  return NULL;
}

static const char *sh__read_int(const sh_field *field, const sh_json *value, int64_t *out) {
  double number;
  const char *problem = sh__read_number(field, value, &number);
  if (!problem) *out = (int64_t)number;
  return problem;
}

static const char *sh__read_enum(const sh_field *field, const sh_json *value, unsigned *out) {
  const char *names = "one of";
  for (unsigned i = 0; field->choices[i]; i++) {
    if (value->kind == SH__STRING && !strcasecmp(value->text.data, field->choices[i])) {
      *out = i;
      return NULL;
    }
    names = sh_format("%s%s %s", names, i ? "," : "", field->choices[i]);
  }
  return names;
}

static const char *sh__read_strings(const sh_json *value, sh_strings *out) {
  bool lone = value->kind != SH__ARRAY;
  *out = (sh_strings){0};
  for (const sh_json *item = lone ? value : value->first; item; item = lone ? NULL : item->next) {
    const char *string;
    if (sh__read_string(item, &string)) return "a list of strings free of NUL characters";
    sh_push(out, string);
  }
  return NULL;
}

static const char *sh__read_ints(const sh_field *field, const sh_json *value, sh_ints *out) {
  *out = (sh_ints){sh_alloc(value->count * sizeof *out->items), 0};
  for (const sh_json *item = value->first; item; item = item->next)
    if (sh__read_int(field, item, &out->items[out->count++])) return "a list of integers";
  return NULL;
}

static void sh__read_reply(const sh_field *fields, const sh_json *object, void *record);

static const char *sh__read_field(const sh_field *field, const sh_json *value, void *record) {
  void *at = (char *)record + field->offset;
  switch (field->type) {
  case SH_TYPE_STRING: return sh__read_string(value, at);
  case SH_TYPE_TEXT: return (*(sh_text *)at = value->text).data ? NULL : "a string";
  case SH_TYPE_BOOL: return sh__read_bool(value, at);
  case SH_TYPE_INT: return sh__read_int(field, value, at);
  case SH_TYPE_DOUBLE: return sh__read_number(field, value, at);
  case SH_TYPE_ENUM: return sh__read_enum(field, value, at);
  case SH_TYPE_OPT_INT: ((sh_opt_int *)at)->set = true; return sh__read_int(field, value, &((sh_opt_int *)at)->value);
  case SH_TYPE_OPT_BOOL: ((sh_opt_bool *)at)->set = true; return sh__read_bool(value, &((sh_opt_bool *)at)->value);
  case SH_TYPE_OPT_DOUBLE: ((sh_opt_double *)at)->set = true; return sh__read_number(field, value, &((sh_opt_double *)at)->value);
  case SH_TYPE_INTS: return sh__read_ints(field, value, at);
  case SH_TYPE_STRINGS:
  case SH_TYPE_ENV: return sh__read_strings(value, at);
  case SH_TYPE_RECORD: sh__read_reply(field->fields, value, at); return NULL;
  case SH_TYPE_RECORDS: break;
  }
  sh__records *records = at;
  *records = (sh__records){sh_alloc(value->count * field->size), 0};
  for (const sh_json *item = value->first; item; item = item->next)
    sh__read_reply(field->fields, item, records->items + records->count++ * field->size);
  return NULL;
}

// The ABI grows, so this skips a field that it does not know. For a name that
// an enum lacks it stores the enum's last value, which means unknown.
static void sh__read_reply(const sh_field *fields, const sh_json *object, void *record) {
  for (; fields->name; fields++) {
    const sh_json *value = sh__get(object, fields->name);
    if (!value || !sh__read_field(fields, value, record) || fields->type != SH_TYPE_ENUM) continue;
    unsigned last = 0;
    while (fields->choices[last + 1]) last++;
    *(unsigned *)((char *)record + fields->offset) = last;
  }
}

// ---- Shells

// BEGIN tables, generated from package abi. Do not edit.
static const char *const sh__status_names[] = {"all", "running", "completed", "error", "terminated", "unknown", NULL};
static const char *const sh__format_names[] = {"text", "raw", "base64", "screen", NULL};
static const char *const sh__overflow_names[] = {"cut", "keep", NULL};
static const char *const sh__stream_names[] = {"", "stdout", "stderr", "unknown", NULL};
static const char *const sh__mode_names[] = {"", "sync", "async", "unknown", NULL};

static const sh_field sh__needs_fields[] = {
  {SH_FIELD("show", sh_needs, show)},
  {SH_FIELD("write", sh_needs, write)},
  {SH_FIELD("network", sh_needs, network)},
  {SH_FIELD("env", sh_needs, env)},
  {0}};

static const sh_field sh__start_request_fields[] = {
  {SH_FIELD("command", sh_start_request, command)},
  {SH_FIELD("argv", sh_start_request, argv)},
  {SH_FIELD("stdinContent", sh_start_request, stdin_content)},
  {SH_FIELD("cwd", sh_start_request, cwd)},
  {.name = "env", .type = SH_TYPE_ENV, .offset = offsetof(sh_start_request, env)},
  {SH_FIELD("tty", sh_start_request, tty)},
  {SH_FIELD("killAfter", sh_start_request, kill_after)},
  {SH_FIELD("description", sh_start_request, options.description)},
  {SH_FIELD("timeout", sh_start_request, options.timeout)},
  {SH_FIELD("waitFor", sh_start_request, options.wait_for)},
  {SH_FIELD("waitForPort", sh_start_request, options.wait_for_port)},
  {SH_FIELD("maxOutput", sh_start_request, options.max_output)},
  {SH_FIELD("overflow", sh_start_request, options.overflow), .choices = sh__overflow_names},
  {SH_FIELD("format", sh_start_request, options.format), .choices = sh__format_names},
  {SH_FIELD("rows", sh_start_request, options.rows)},
  {SH_FIELD("cols", sh_start_request, options.cols)},
  {SH_FIELD("closeStdin", sh_start_request, options.close_stdin)},
  {SH_FIELD("showStdIn", sh_start_request, options.show_stdin)},
  {SH_FIELD("showStdout", sh_start_request, options.show_stdout)},
  {SH_FIELD("session", sh_start_request, session)},
  {SH_FIELD("name", sh_start_request, name)},
  {SH_FIELD("unconfined", sh_start_request, unconfined)},
  {.name = "needs", .type = SH_TYPE_RECORD, .offset = offsetof(sh_start_request, needs), .fields = sh__needs_fields},
  {0}};

static const sh_field sh__message_request_fields[] = {
  {SH_FIELD("shellId", sh_message_request, shell_id)},
  {SH_FIELD("stdin", sh_message_request, input)},
  {SH_FIELD("newline", sh_message_request, newline)},
  {SH_FIELD("signal", sh_message_request, signal)},
  {SH_FIELD("terminate", sh_message_request, terminate)},
  {SH_FIELD("offset", sh_message_request, offset)},
  {SH_FIELD("stream", sh_message_request, stream), .choices = sh__stream_names},
  {SH_FIELD("search", sh_message_request, search)},
  {SH_FIELD("context", sh_message_request, context)},
  {SH_FIELD("description", sh_message_request, options.description)},
  {SH_FIELD("timeout", sh_message_request, options.timeout)},
  {SH_FIELD("waitFor", sh_message_request, options.wait_for)},
  {SH_FIELD("waitForPort", sh_message_request, options.wait_for_port)},
  {SH_FIELD("maxOutput", sh_message_request, options.max_output)},
  {SH_FIELD("overflow", sh_message_request, options.overflow), .choices = sh__overflow_names},
  {SH_FIELD("format", sh_message_request, options.format), .choices = sh__format_names},
  {SH_FIELD("rows", sh_message_request, options.rows)},
  {SH_FIELD("cols", sh_message_request, options.cols)},
  {SH_FIELD("closeStdin", sh_message_request, options.close_stdin)},
  {SH_FIELD("showStdIn", sh_message_request, options.show_stdin)},
  {SH_FIELD("showStdout", sh_message_request, options.show_stdout)},
  {SH_FIELD("shellIds", sh_message_request, shell_ids)},
  {SH_FIELD("grace", sh_message_request, grace)},
  {0}};

static const sh_field sh__list_request_fields[] = {
  {SH_FIELD("status", sh_list_request, status), .choices = sh__status_names},
  {SH_FIELD("verbose", sh_list_request, verbose)},
  {SH_FIELD("limit", sh_list_request, limit)},
  {0}};

static const sh_field sh__range_fields[] = {
  {SH_FIELD("stream", sh_range, stream), .choices = sh__stream_names, .required = true},
  {SH_FIELD("offset", sh_range, offset), .required = true},
  {SH_FIELD("bytes", sh_range, bytes), .required = true},
  {0}};

static const sh_field sh__match_fields[] = {
  {SH_FIELD("stream", sh_match, stream), .choices = sh__stream_names, .required = true},
  {SH_FIELD("line", sh_match, line), .required = true},
  {SH_FIELD("offset", sh_match, offset), .required = true},
  {SH_FIELD("text", sh_match, text), .required = true},
  {0}};

static const sh_field sh__ended_fields[] = {
  {SH_FIELD("shellId", sh_ended, shell_id), .required = true},
  {SH_FIELD("command", sh_ended, command), .required = true},
  {SH_FIELD("status", sh_ended, status), .choices = sh__status_names, .required = true},
  {SH_FIELD("exitCode", sh_ended, exit_code)},
  {SH_FIELD("name", sh_ended, name)},
  {0}};

static const sh_field sh__shell_reply_fields[] = {
  {SH_FIELD("shellId", sh_reply, shell_id), .required = true},
  {SH_FIELD("mode", sh_reply, mode), .choices = sh__mode_names},
  {SH_FIELD("status", sh_reply, status), .choices = sh__status_names, .required = true},
  {SH_FIELD("completed", sh_reply, completed), .required = true},
  {SH_FIELD("stdout", sh_reply, out), .required = true},
  {SH_FIELD("stderr", sh_reply, err), .required = true},
  {SH_FIELD("exitCode", sh_reply, exit.code)},
  {SH_FIELD("signaled", sh_reply, exit.signaled)},
  {SH_FIELD("signal", sh_reply, exit.signal)},
  {SH_FIELD("background", sh_reply, exit.background)},
  {SH_FIELD("waitingForInput", sh_reply, waiting_for_input)},
  {SH_FIELD("matched", sh_reply, matched)},
  {SH_FIELD("more", sh_reply, more)},
  {SH_FIELD("binary", sh_reply, binary)},
  {SH_FIELD("timedOut", sh_reply, timed_out)},
  {SH_FIELD("callExpiring", sh_reply, call_expiring)},
  {.name = "omitted", .type = SH_TYPE_RECORDS, .offset = offsetof(sh_reply, omitted), .fields = sh__range_fields, .size = sizeof(sh_range)},
  {SH_FIELD("nextOffset", sh_reply, next_offset)},
  {SH_FIELD("matchCount", sh_reply, match_count)},
  {.name = "matches", .type = SH_TYPE_RECORDS, .offset = offsetof(sh_reply, matches), .fields = sh__match_fields, .size = sizeof(sh_match)},
  {SH_FIELD("warning", sh_reply, warning)},
  {SH_FIELD("hint", sh_reply, hint)},
  {SH_FIELD("exceeded", sh_reply, exceeded)},
  {SH_FIELD("cwd", sh_reply, cwd)},
  {SH_FIELD("reused", sh_reply, reused)},
  {.name = "ended", .type = SH_TYPE_RECORDS, .offset = offsetof(sh_reply, ended), .fields = sh__ended_fields, .size = sizeof(sh_ended)},
  {SH_FIELD("ports", sh_reply, ports)},
  {.name = "notable", .type = SH_TYPE_RECORDS, .offset = offsetof(sh_reply, notable), .fields = sh__match_fields, .size = sizeof(sh_match)},
  {0}};

static const sh_field sh__process_fields[] = {
  {SH_FIELD("id", sh_process, id), .required = true},
  {SH_FIELD("status", sh_process, status), .choices = sh__status_names, .required = true},
  {SH_FIELD("command", sh_process, command), .required = true},
  {SH_FIELD("description", sh_process, description)},
  {SH_FIELD("plugin", sh_process, plugin), .required = true},
  {SH_FIELD("pid", sh_process, pid)},
  {SH_FIELD("startTime", sh_process, start_time), .required = true},
  {SH_FIELD("endTime", sh_process, end_time)},
  {SH_FIELD("runtime", sh_process, runtime), .required = true},
  {SH_FIELD("exitCode", sh_process, exit.code)},
  {SH_FIELD("signaled", sh_process, exit.signaled)},
  {SH_FIELD("signal", sh_process, exit.signal)},
  {SH_FIELD("background", sh_process, exit.background)},
  {SH_FIELD("error", sh_process, error)},
  {SH_FIELD("stdout", sh_process, out)},
  {SH_FIELD("stderr", sh_process, err)},
  {SH_FIELD("name", sh_process, name)},
  {SH_FIELD("session", sh_process, session)},
  {SH_FIELD("waitingForInput", sh_process, waiting_for_input)},
  {SH_FIELD("ports", sh_process, ports)},
  {SH_FIELD("cpuSeconds", sh_process, cpu_seconds)},
  {SH_FIELD("memoryBytes", sh_process, memory_bytes)},
  {0}};

static const sh_field sh__list_reply_fields[] = {
  {.name = "processes", .type = SH_TYPE_RECORDS, .offset = offsetof(sh_list_reply, processes), .fields = sh__process_fields, .size = sizeof(sh_process), .required = true},
  {SH_FIELD("count", sh_list_reply, count), .required = true},
  {SH_FIELD("total", sh_list_reply, total), .required = true},
  {0}};
// END tables

static const sh_field sh__error_fields[] = {
  {SH_FIELD("error", sh_error, message)},
  {SH_FIELD("code", sh_error, code)},
  {SH_FIELD("shellId", sh_error, shell_id)},
  {SH_FIELD("approvalId", sh_error, approval_id)},
  {0}};

static const sh_error *sh__call(uint64_t (*function)(uint64_t), const sh_json *request, const sh_field *fields, void *reply) {
  sh_buffer encoded = sh__encode(request);
  char *text = sh__exchange(function, encoded.data, encoded.size);
  const sh_json *json = text ? sh__parse(&text, 0) : NULL;
  if (!json) return sh_fail(SH_FAILED, "the host's reply is unreadable");
  if (sh__get(json, "error")) {
    sh_error *refusal = sh_alloc(sizeof *refusal);
    refusal->code = SH_FAILED;
    sh__read_reply(sh__error_fields, json, refusal);
    return refusal;
  }
  sh__read_reply(fields, json, reply);
  return NULL;
}

const sh_error *sh_start(const sh_start_request *request, sh_reply *reply) {
  *reply = (sh_reply){0};
  return sh__call(sh__shell_start, sh__record_json(sh__start_request_fields, request), sh__shell_reply_fields, reply);
}

const sh_error *sh_message(const sh_message_request *request, sh_reply *reply) {
  *reply = (sh_reply){0};
  return sh__call(sh__shell_message, sh__record_json(sh__message_request_fields, request), sh__shell_reply_fields, reply);
}

const sh_error *sh_list(const sh_list_request *request, sh_list_reply *reply) {
  *reply = (sh_list_reply){0};
  return sh__call(sh__shell_list, sh__record_json(sh__list_request_fields, request), sh__list_reply_fields, reply);
}

sh_json *sh_reply_json(const sh_reply *reply) { return sh__record_json(sh__shell_reply_fields, reply); }
sh_json *sh_list_reply_json(const sh_list_reply *reply) { return sh__record_json(sh__list_reply_fields, reply); }
const char *sh_status_name(sh_status status) { return sh__status_names[status]; }

// The timeout is an hour: in effect, until the call's maxWait.
static sh_options sh__exact(sh_options options) {
  options.timeout = (sh_opt_int)SH_SOME(3600000);
  options.wait_for = NULL;
  options.wait_for_port = 0;
  options.max_output = 1 << 20;
  options.overflow = SH_KEEP;
  options.format = SH_BASE64;
  return options;
}

static const sh_error *sh__unfinished(const sh_reply *reply) {
  if (!reply->call_expiring || reply->completed) return NULL;
  return sh_new_error(SH_UNFINISHED, reply->shell_id,
                      sh_format("the command outlasted this call and still runs as shell %s", reply->shell_id));
}

// Adds a reply to the output, unless it has a gap.
static const sh_error *sh__collect(const sh_reply *reply, sh_output *output) {
  if (reply->omitted.count) {
    sh_reply ended;
    const sh_error *error = sh_message(&(sh_message_request){.shell_id = reply->shell_id, .terminate = true}, &ended);
    if (error) return error;
    return sh_new_error(SH_OUTPUT_LOST, reply->shell_id,
                        sh_format("%lld bytes of the command's output were lost; have it print less, or raise limits.outputPerStream",
                                  (long long)reply->omitted.items[0].bytes));
  }
  sh_append_base64(&output->out, reply->out);
  sh_append_base64(&output->err, reply->err);
  output->status = reply->status;
  output->exit = reply->exit;
  output->timed_out = reply->timed_out;
  return NULL;
}

// Allocates the buffers now, so that each reply can be released once it is collected.
static struct sh_block *sh__begin(sh_output *output, const char *shell_id) {
  *output = (sh_output){.shell_id = shell_id};
  sh_append(&output->out, "", 0);
  sh_append(&output->err, "", 0);
  return sh__top;
}

const sh_error *sh_run(const sh_start_request *request, sh_output *output) {
  sh_start_request start = *request;
  start.options = sh__exact(start.options);
  start.options.close_stdin = true;
  sh_reply reply;
  const sh_error *error = sh_start(&start, &reply);
  struct sh_block *mark = sh__begin(output, reply.shell_id);
  sh_message_request next = {.shell_id = reply.shell_id, .options = sh__exact((sh_options){0})};
  while (!error && !(error = sh__unfinished(&reply)) && !(error = sh__collect(&reply, output))) {
    if (reply.completed && !reply.more) break;
    sh__release(mark);
    error = sh_message(&next, &reply);
  }
  return error;
}

const sh_error *sh_resume(const char *shell_id, sh_output *output) {
  struct sh_block *mark = sh__begin(output, shell_id);
  sh_message_request request = {.shell_id = shell_id, .options = sh__exact((sh_options){0})};
  sh_message_request wait = {.shell_id = shell_id, .options = {.timeout = request.options.timeout, .max_output = 64}};
  sh_reply reply;
  const sh_error *error;
  do {
    if ((error = sh_message(&wait, &reply)) || (error = sh__unfinished(&reply))) return error;
  } while (!reply.completed);

  request.options.timeout.value = 0;
  for (request.stream = SH_STDOUT; request.stream <= SH_STDERR; request.stream++) {
    const sh_buffer *buffer = request.stream == SH_STDOUT ? &output->out : &output->err;
    do {
      sh__release(mark);
      request.offset = (sh_opt_int)SH_SOME((int64_t)buffer->size);
      if ((error = sh_message(&request, &reply)) || (error = sh__collect(&reply, output))) return error;
    } while ((int64_t)buffer->size > request.offset.value);
  }
  return NULL;
}

// ---- Tools

void sh_progress(double done, double total, const char *message) {
  struct sh_block *mark = sh__top;
  sh_json *report = sh_object();
  sh_set(report, "progress", sh_number(done));
  sh_set(report, "total", sh_number(total));
  sh_set(report, "message", sh_string(message));
  sh_buffer encoded = sh__encode(report);
  uint64_t block = sh__store(encoded.data, encoded.size);
  sh__notify_progress(block);
  sh__block_free(block);
  sh__release(mark);
}

// The content blocks that the present call has attached.
static sh_json *sh__images;

static sh_json *sh__base64(const uint8_t *data, size_t size) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  size_t length = (size + 2) / 3 * 4;
  char *text = memset(sh_alloc(length), '=', length), *to = text;
  uint32_t bits = 0, count = 0;
  for (size_t i = 0; i < size; i++) {
    bits = bits << 8 | data[i];
    for (count += 8; count >= 6;) *to++ = digits[bits >> (count -= 6) & 63];
  }
  if (count) *to = digits[bits << (6 - count) & 63];
  return sh_string_n(text, length);
}

void sh_attach_image(const char *mime_type, const void *data, size_t size) {
  sh_json *image = sh_add(sh__images, sh_object());
  sh_set(image, "type", sh_string("image"));
  sh_set(image, "mimeType", sh_string(sh_format("%s", mime_type)));
  sh_set(image, "data", sh__base64(data, size));
}

static const sh_field *sh__arguments_of(const sh_tool *tool) {
  static const sh_field none = {0};
  return tool->fields ? tool->fields : &none;
}

static sh_json *sh__property(const sh_field *field, const void *defaults) {
  static const char *const names[] = {
    [SH_TYPE_STRING] = "string", [SH_TYPE_TEXT] = "string", [SH_TYPE_ENUM] = "string", [SH_TYPE_STRINGS] = "array",
    [SH_TYPE_BOOL] = "boolean", [SH_TYPE_OPT_BOOL] = "boolean", [SH_TYPE_DOUBLE] = "number", [SH_TYPE_OPT_DOUBLE] = "number",
    [SH_TYPE_INT] = "integer", [SH_TYPE_OPT_INT] = "integer"};
  sh_json *property = sh_object(), *fallback = field->required ? NULL : sh__field_json(field, defaults);
  sh_set(property, "type", sh_string(names[field->type]));
  if (field->description) sh_set(property, "description", sh_string(field->description));
  if (field->type == SH_TYPE_STRINGS) sh_set(sh_set(property, "items", sh_object()), "type", sh_string("string"));
  if (field->type == SH_TYPE_ENUM) {
    sh_json *choices = sh_set(property, "enum", sh_array());
    for (const char *const *choice = field->choices; *choice; choice++) sh_add(choices, sh_string(*choice));
  }
  if (field->min != field->max) {
    sh_set(property, "minimum", sh_number(field->min));
    sh_set(property, "maximum", sh_number(field->max));
  }
  if (fallback) sh_set(property, "default", fallback);
  return property;
}

static sh_json *sh__declared_json(const sh_tool *tool, const char *member, const char *text) {
  char *copy = sh_format("%s", text); // Parsing changes it.
  sh_json *json = sh__parse(&copy, 0);
  if (json) return json;
  fprintf(stderr, "the %s of tool %s is not JSON\n", member, tool->name);
  abort();
}

static sh_json *sh__describe(const sh_tool *tool) {
  sh_json *json = sh_object(), *required = sh_array();
  sh_set(json, "name", sh_string(tool->name));
  sh_set(json, "description", sh_string(tool->description ? tool->description : ""));
  sh_json *schema = sh_set(json, "inputSchema", sh_object());
  sh_set(schema, "type", sh_string("object"));
  sh_json *properties = sh_set(schema, "properties", sh_object());
  for (const sh_field *field = sh__arguments_of(tool); field->name; field++) {
    sh_set(properties, field->name, sh__property(field, tool->defaults));
    if (field->required) sh_add(required, sh_string(field->name));
  }
  if (required->count) sh_set(schema, "required", required);
  if (tool->read_only) sh_set(sh_set(json, "annotations", sh_object()), "readOnlyHint", sh_bool(true));
  if (tool->meta) sh_set(json, "_meta", sh__declared_json(tool, "meta", tool->meta));
  if (tool->output_schema) sh_set(json, "outputSchema", sh__declared_json(tool, "output_schema", tool->output_schema));
  return json;
}

static const sh_error *sh__check_known(const sh_field *fields, const char *name) {
  const char *known = NULL;
  for (; fields->name; fields++) {
    if (!strcmp(fields->name, name)) return NULL;
    known = known ? sh_format("%s, %s", known, fields->name) : fields->name;
  }
  return sh_fail(SH_INVALID, "unknown argument \"%s\"; this tool takes %s", name, known ? known : "none");
}

static const sh_error *sh__read_arguments(const sh_field *fields, const sh_json *object, void *record) {
  if (object && object->kind != SH__OBJECT && object->kind != SH__NULL) return sh_fail(SH_INVALID, "the arguments must be an object");
  const sh_error *error;
  for (const sh_json *member = object ? object->first : NULL; member; member = member->next)
    if ((error = sh__check_known(fields, member->key))) return error;
  for (const sh_field *field = fields; field->name; field++) {
    const sh_json *value = sh__get(object, field->name);
    bool absent = !value || (!value->text.size && !value->count); // also null, "", [] and {}
    if (absent && field->required) return sh_fail(SH_INVALID, "argument \"%s\" is required", field->name);
    const char *problem = absent ? NULL : sh__read_field(field, value, record);
    if (problem) return sh_fail(SH_INVALID, "argument \"%s\" must be %s", field->name, problem);
  }
  return NULL;
}

static const sh_error *sh__dispatch(sh_json **result) {
  char *input = sh__load(sh__input_offset(), sh__input_length());
  const sh_json *request = sh__get(sh__parse(&input, 0), "request"), *name = sh__get(request, "name");
  if (!name || name->kind != SH__STRING) return sh_fail(SH_INVALID, "the arguments are unreadable, or nested too deep");
  for (const sh_tool *tool = sh_tools; tool->name; tool++) {
    if (strcmp(tool->name, name->text.data)) continue;
    void *arguments = sh_alloc(tool->size);
    if (tool->size) memcpy(arguments, tool->defaults, tool->size);
    const sh_error *error = sh__read_arguments(sh__arguments_of(tool), sh__get(request, "arguments"), arguments);
    if (error || (error = tool->call(arguments, result))) return error;
    return tool->output_schema && (*result)->kind != SH__OBJECT ? sh_fail(SH_FAILED, "the tool has an output schema, but returned no object") : NULL;
  }
  return sh_fail(SH_INVALID, "unknown tool \"%s\"", name->text.data);
}

static sh_json *sh__content(sh_json *result) {
  sh_json *text = result->kind == SH__STRING ? result : sh_string(sh__encode(result).data);
  if (!text->text.size && sh__images->count) return sh__images;
  sh_json *content = sh_array(), *block = sh_add(content, sh_object());
  sh_set(block, "type", sh_string("text"));
  sh_set(block, "text", text);
  for (const sh_json *image = sh__images->first; image; image = image->next) {
    sh_json copy = *image; // A value may be added once only.
    copy.next = NULL;
    sh_add(content, sh__new(copy));
  }
  return content;
}

static int32_t sh__answer(const sh_json *json) {
  sh_buffer encoded = sh__encode(json);
  sh__output_set(sh__store(encoded.data, encoded.size), encoded.size);
  sh__release(NULL);
  fflush(stdout); // The program never exits, which is when the C library would.
  return 0;
}

__attribute__((export_name("list_tools"))) int32_t sh__list_tools(void) {
  sh_json *answer = sh_object(), *tools = sh_set(answer, "tools", sh_array());
  for (const sh_tool *tool = sh_tools; tool->name; tool++) sh_add(tools, sh__describe(tool));
  return sh__answer(answer);
}

__attribute__((export_name("call_tool"))) int32_t sh__call_tool(void) {
  sh_json *answer = sh_object(), *result = sh_object();
  sh__images = sh_array();
  const sh_error *error = sh__dispatch(&result);
  if (error) {
    result = sh__record_json(sh__error_fields, error);
    sh_set(answer, "isError", sh_bool(true));
  }
  // The host fills in the text of an object that comes alone.
  if (result->kind != SH__OBJECT || sh__images->count) sh_set(answer, "content", sh__content(result));
  if (result->kind == SH__OBJECT) sh_set(answer, "structuredContent", result);
  return sh__answer(answer);
}

#endif // SHELLHOST_IMPLEMENTATION
