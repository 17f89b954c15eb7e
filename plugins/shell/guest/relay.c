// The built-in plugin offers the three host functions as tools. It passes their
// JSON through undecoded, since the host checks it anyway.
//
// Every call in flight has an instance of this module, so it is kept small: it
// has no C library and no heap, and it moves JSON of any size between Extism's
// blocks through one fixed buffer.
#include <stdbool.h>
#include <stdint.h>

#include "schemas.h"

#define IMPORT(module, name) __attribute__((import_module("extism:host/" #module), import_name(#name)))
IMPORT(env, alloc) uint64_t block_alloc(uint64_t size);
IMPORT(env, length) uint64_t block_length(uint64_t block);
IMPORT(env, input_offset) uint64_t input_offset(void);
IMPORT(env, input_length) uint64_t input_length(void);
IMPORT(env, output_set) void output_set(uint64_t block, uint64_t size);
IMPORT(env, error_set) void error_set(uint64_t block);
IMPORT(user, block_read) void block_read(uint64_t offset, void *to, uint32_t size);
IMPORT(user, block_write) void block_write(uint64_t offset, const void *from, uint32_t size);
IMPORT(user, shell_start) uint64_t shell_start(uint64_t request);
IMPORT(user, shell_message) uint64_t shell_message(uint64_t request);
IMPORT(user, shell_list) uint64_t shell_list(uint64_t request);

// Without this, Claude Code hides a tool behind a search.
#define ALWAYS_LOAD "\"_meta\":{\"anthropic/alwaysLoad\":true}"

// The descriptions go into JSON as they are, so they contain no quotes or backslashes.
#define TOOL(name, title, description, input, output, annotations)                                   \
  "{\"name\":\"" name "\",\"title\":\"" title "\",\"description\":\"" description "\",\"inputSchema\":" \
  input ",\"outputSchema\":" output ",\"annotations\":" annotations "," ALWAYS_LOAD "}"

static const char tools[] = "{\"tools\":["
  TOOL("shellStart", "Start a shell",
       "Run a shell command: a build, test, git, server or interactive program. Returns its output as soon as it exits or waits for input, "
       "or else after timeout; if status is running, go on with shellMessage. "
       "For a server or watcher, set name and waitForPort or waitFor; do not use & or sleep. "
       "Each call is a fresh shell unless you give a session. Long output is cut to head and tail, and shellMessage can search the rest, "
       "so do not pipe to head or grep. If a reply has a hint, read it.",
       START_REQUEST, SHELL_REPLY, "{}") ","
  TOOL("shellMessage", "Talk to a shell",
       "Go on with a shell from shellStart: wait, type, interrupt or end it. Returns only output that you have not seen. "
       "Give shellId alone to wait for new output; add timeout to wait for the exit, or waitFor for a line. "
       "Use search or offset on earlier or omitted output, even after the exit, instead of running the command again.",
       MESSAGE_REQUEST, SHELL_REPLY, "{}") ","
  TOOL("listShells", "List shells",
       "List shells with their ids, statuses, ports and CPU use. Use it to find a shellId, to tell working from hung, "
       "or to see what still runs before you finish.",
       LIST_REQUEST, LIST_REPLY, "{\"readOnlyHint\":true,\"openWorldHint\":false}")
  "]}";

// A span is a range of Extism's memory, and a text one of this module's.
typedef struct { uint64_t from, to; } span;
typedef struct { const char *data; uint32_t size; } text;

#define TEXT(literal) ((text){literal, sizeof(literal) - 1})

// buffer contains a copy of the bytes in buffered.
static char buffer[8 << 10];
static span buffered;

// load fills the buffer with as much of s as fits, and returns how much that is.
static uint32_t load(span s) {
  uint32_t size = s.to - s.from < sizeof buffer ? (uint32_t)(s.to - s.from) : sizeof buffer;
  block_read(s.from, buffer, size);
  buffered = (span){s.from, s.from + size};
  return size;
}

// first returns the first byte of s, which is not empty.
static unsigned char first(span s) {
  if (s.from < buffered.from || s.from >= buffered.to) load(s);
  return (unsigned char)buffer[s.from - buffered.from];
}

static bool begins(span s, text prefix) {
  for (uint32_t i = 0; i < prefix.size; i++, s.from++)
    if (s.from == s.to || first(s) != prefix.data[i]) return false;
  return true;
}

// take_value returns the next key or value of a JSON object, and moves rest past it.
// It trusts the host to send well-formed JSON, but stays within rest on any.
static span take_value(span *rest) {
  span s = *rest;
  while (s.from < s.to && (first(s) <= ' ' || first(s) == ',' || first(s) == ':')) s.from++;
  uint64_t start = s.from;
  bool quoted = false, escaped = false;
  for (int depth = 0; s.from < s.to; s.from++) {
    unsigned char c = first(s);
    if (quoted) {
      quoted = escaped || c != '"';
      escaped = !escaped && c == '\\';
    } else if (c == '"') {
      quoted = true;
    } else if (c == '{' || c == '[') {
      depth++;
    } else if (c == '}' || c == ']') {
      if (depth-- == 0) break;
    } else if (depth == 0 && (c <= ' ' || c == ',' || c == ':')) {
      break;
    }
  }
  rest->from = s.from;
  return (span){start, s.from};
}

// member returns an object's value for a key, given with its quotes. It is empty if there is none.
static span member(span object, text key) {
  while (object.from < object.to && first(object) <= ' ') object.from++;
  if (begins(object, TEXT("{"))) object.from++;
  for (;;) {
    span name = take_value(&object);
    bool found = begins(name, key);
    span value = take_value(&object);
    if (found || value.from == value.to) return value;
  }
}

// join returns a new block that contains the three parts.
static span join(text before, span middle, text after) {
  uint64_t block = block_alloc(before.size + (middle.to - middle.from) + after.size), end = block + before.size;
  block_write(block, before.data, before.size);
  while (middle.from < middle.to) {
    uint32_t size = load(middle);
    block_write(end, buffer, size);
    middle.from += size;
    end += size;
  }
  block_write(end, after.data, after.size);
  return (span){block, end + after.size};
}

static int32_t answer(span block) {
  output_set(block.from, block.to - block.from);
  return 0;
}

__attribute__((export_name("list_tools"))) int32_t list_tools(void) {
  return answer(join(TEXT(tools), (span){0}, TEXT("")));
}

__attribute__((export_name("call_tool"))) int32_t call_tool(void) {
  buffered = (span){0}; // Extism's memory is cleared between calls.
  span request = member((span){input_offset(), input_offset() + input_length()}, TEXT("\"request\""));
  span name = member(request, TEXT("\"name\"")), arguments = member(request, TEXT("\"arguments\""));
  uint64_t block = join(arguments.from == arguments.to ? TEXT("{}") : TEXT(""), arguments, TEXT("")).from;
  if (begins(name, TEXT("\"shellStart\""))) {
    block = shell_start(block);
  } else if (begins(name, TEXT("\"shellMessage\""))) {
    block = shell_message(block);
  } else if (begins(name, TEXT("\"listShells\""))) {
    block = shell_list(block);
  } else {
    error_set(join(TEXT("there is no tool "), name, TEXT("")).from);
    return 1;
  }
  span reply = {block, block + block_length(block)};
  // The host begins every refusal, and no other reply, with its error.
  text end = begins(reply, TEXT("{\"error\":")) ? TEXT(",\"isError\":true}") : TEXT("}");
  return answer(join(TEXT("{\"structuredContent\":"), reply, end));
}
