// The conformance plugin, written with the C kit. The suite says what each tool must do.
#define SHELLHOST_IMPLEMENTATION
#include "shellhost.h"

#include <time.h>

static const char *const streams[] = {"stdout", "stderr", NULL};
static const char *const formats[] = {"text", "raw", "base64", "screen", NULL};
static const char *const statuses[] = {"all", "running", "completed", "error", "terminated", NULL};

typedef struct {
  sh_text text;
  int64_t count;
  double ratio;
  bool flag;
  sh_strings words;
  enum { OUT, ERR } stream;
} echo_args;

static const echo_args echo_defaults = {.count = 7};
static const sh_field echo_fields[] = {
  {SH_FIELD("text", echo_args, text), .description = "Any text.", .required = true},
  {SH_FIELD("count", echo_args, count), .min = 1, .max = 100},
  {SH_FIELD("ratio", echo_args, ratio)},
  {SH_FIELD("flag", echo_args, flag)},
  {SH_FIELD("words", echo_args, words)},
  {SH_FIELD("stream", echo_args, stream), .choices = streams},
  {0}};

static const sh_error *echo(const void *arguments, sh_json **result) {
  const echo_args *args = arguments;
  sh_set(*result, "text", sh_string_n(args->text.data, args->text.size));
  sh_set(*result, "count", sh_number(args->count));
  sh_set(*result, "ratio", sh_number(args->ratio));
  sh_set(*result, "flag", sh_bool(args->flag));
  sh_set(*result, "stream", sh_string(streams[args->stream]));
  sh_json *words = sh_set(*result, "words", sh_array());
  for (size_t i = 0; i < args->words.count; i++) sh_add(words, sh_string(args->words.items[i]));
  return NULL;
}

typedef struct {
  const char *command, *shell_id;
  sh_strings argv;
  sh_text input;
  bool terminate;
  sh_options options;
  sh_status status;
} shell_args;

static const shell_args shell_defaults = {0};
static const sh_field shell_fields[] = {
  {SH_FIELD("command", shell_args, command)},
  {SH_FIELD("argv", shell_args, argv)},
  {SH_FIELD("shellId", shell_args, shell_id)},
  {SH_FIELD("stdin", shell_args, input)},
  {SH_FIELD("terminate", shell_args, terminate)},
  {SH_FIELD("timeout", shell_args, options.timeout)},
  {SH_FIELD("format", shell_args, options.format), .choices = formats},
  {SH_FIELD("status", shell_args, status), .choices = statuses},
  {0}};

static sh_start_request start_request(const shell_args *args) {
  return (sh_start_request){.command = args->command, .argv = args->argv, .stdin_content = args->input, .options = args->options};
}

static const sh_error *start(const void *arguments, sh_json **result) {
  sh_start_request request = start_request(arguments);
  sh_reply reply;
  const sh_error *error = sh_start(&request, &reply);
  if (!error) *result = sh_reply_json(&reply);
  return error;
}

static const sh_error *message(const void *arguments, sh_json **result) {
  const shell_args *args = arguments;
  sh_message_request request = {.shell_id = args->shell_id, .input = args->input, .terminate = args->terminate, .options = args->options};
  sh_reply reply;
  const sh_error *error = sh_message(&request, &reply);
  if (!error) *result = sh_reply_json(&reply);
  return error;
}

static const sh_error *list(const void *arguments, sh_json **result) {
  sh_list_reply reply;
  const sh_error *error = sh_list(&(sh_list_request){.status = ((const shell_args *)arguments)->status}, &reply);
  if (!error) *result = sh_list_reply_json(&reply);
  return error;
}

static sh_json *digest(sh_buffer bytes) {
  uint32_t hash = 2166136261u;
  for (size_t i = 0; i < bytes.size; i++) hash = (hash ^ (uint8_t)bytes.data[i]) * 16777619u;
  sh_json *json = sh_object();
  sh_set(json, "bytes", sh_number(bytes.size));
  sh_set(json, "fnv", sh_number(hash));
  return json;
}

static const sh_error *summarize(const sh_error *error, const sh_output *output, sh_json *result) {
  if (error) return error;
  sh_set(result, "status", sh_string(sh_status_name(output->status)));
  sh_set(result, "exitCode", sh_number(output->exit.code.set ? output->exit.code.value : -1));
  sh_set(result, "stdout", digest(output->out));
  sh_set(result, "stderr", digest(output->err));
  return NULL;
}

static const sh_error *run(const void *arguments, sh_json **result) {
  sh_start_request request = start_request(arguments);
  sh_output output;
  return summarize(sh_run(&request, &output), &output, *result);
}

static const sh_error *resume(const void *arguments, sh_json **result) {
  sh_output output;
  return summarize(sh_resume(((const shell_args *)arguments)->shell_id, &output), &output, *result);
}

static const sh_error *everything(const void *arguments, sh_json **result) {
  (void)arguments;
  sh_options options = {
    .description = "description", .timeout = SH_SOME(0), .wait_for = "waitFor", .wait_for_port = 8080,
    .max_output = 4096, .overflow = SH_KEEP, .format = SH_RAW, .rows = 24, .cols = 80, .close_stdin = true,
    .show_stdin = SH_SOME(true), .show_stdout = SH_SOME(false)};
  sh_start_request start = {
    .command = "command", .argv = SH_STRINGS("argv", ""), .stdin_content = SH_TEXT("stdinContent"), .cwd = "cwd",
    .env = SH_STRINGS("NAME=a=b"), .tty = true, .kill_after = 5000000000, .options = options,
    .needs = {.show = SH_STRINGS("a"), .env = SH_STRINGS("B")}};
  sh_message_request message = {
    .shell_id = "shellId", .input = SH_TEXT("stdin"), .newline = SH_SOME(false), .signal = "signal", .terminate = true,
    .offset = SH_SOME(-5000000000), .stream = SH_STDERR, .search = "search", .context = 2, .options = options,
    .shell_ids = SH_STRINGS("a", "b"), .grace = SH_SOME(0)};
  sh_list_request list = {.status = SH_RUNNING, .verbose = true, .limit = 3};

  sh_reply started, messaged;
  sh_list_reply listed;
  const sh_error *error;
  if ((error = sh_start(&start, &started)) || (error = sh_message(&message, &messaged)) || (error = sh_list(&list, &listed))) return error;
  sh_set(*result, "start", sh_reply_json(&started));
  sh_set(*result, "message", sh_reply_json(&messaged));
  sh_set(*result, "list", sh_list_reply_json(&listed));
  return NULL;
}

static const sh_error *config(const void *arguments, sh_json **result) {
  (void)arguments;
  const char *greeting = sh_config("greeting");
  *result = sh_string(greeting);
  return greeting ? NULL : sh_fail(SH_FAILED, "no greeting");
}

static const sh_error *crash(const void *arguments, sh_json **result) {
  (void)arguments, (void)result;
  fputs("on purpose\n", stderr);
  abort();
}

static const sh_error *folders(const void *arguments, sh_json **result) {
  (void)arguments;
  sh_set(*result, "workspace", sh_string(sh_workspace()));
  sh_set(*result, "tmp", sh_string(sh_temp_dir()));
  return NULL;
}

static const sh_error *progress(const void *arguments, sh_json **result) {
  (void)arguments;
  sh_progress(1, 3, "\"één\"");
  sh_progress(2.5, 0, NULL);
  sh_progress(NAN, INFINITY, "unknown");
  *result = sh_string("done");
  return NULL;
}

typedef struct { const char *command, *caption; } image_args;

static const image_args image_defaults = {.caption = ""};
static const sh_field image_fields[] = {
  {SH_FIELD("command", image_args, command), .required = true},
  {SH_FIELD("caption", image_args, caption)},
  {0}};

static const sh_error *image(const void *arguments, sh_json **result) {
  const image_args *args = arguments;
  sh_output output;
  const sh_error *error = sh_run(&(sh_start_request){.command = args->command}, &output);
  if (error) return error;
  sh_attach_image("image/png", output.out.data, output.out.size);
  *result = sh_string(args->caption);
  return output.status == SH_COMPLETED ? NULL : sh_fail(SH_FAILED, "it failed");
}

static const sh_error *chart(const void *arguments, sh_json **result) {
  (void)arguments;
  sh_attach_image("image/gif", "GIF89a", 6);
  sh_attach_image("image/png", "PNG", 3);
  sh_set(*result, "width", sh_number(3));
  return NULL;
}

static const sh_error *tell_time(const void *arguments, sh_json **result) {
  (void)arguments;
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  puts("tick é");
  sh_set(*result, "now", sh_number(now.tv_sec * 1000 + now.tv_nsec / 1000000));
  return NULL;
}

SH_TOOLS(
  {.name = "echo", .description = "Return the arguments.", .call = echo, SH_ARGUMENTS(echo_fields, echo_defaults), .read_only = true,
   .meta = "{\"example.com/rank\": 1}"},
  {.name = "start", .description = "Start a shell.", .call = start, SH_ARGUMENTS(shell_fields, shell_defaults)},
  {.name = "message", .description = "Message a shell.", .call = message, SH_ARGUMENTS(shell_fields, shell_defaults)},
  {.name = "list", .description = "List shells.", .call = list, SH_ARGUMENTS(shell_fields, shell_defaults)},
  {.name = "run", .description = "Run a command to its end.", .call = run, SH_ARGUMENTS(shell_fields, shell_defaults)},
  {.name = "resume", .description = "Resume a run.", .call = resume, SH_ARGUMENTS(shell_fields, shell_defaults)},
  {.name = "everything", .description = "Send every field.", .call = everything},
  {.name = "config", .description = "Read a setting.", .call = config},
  {.name = "crash", .description = "Crash.", .call = crash},
  {.name = "folders", .description = "Name the folders.", .call = folders},
  {.name = "progress", .description = "Report progress.", .call = progress},
  {.name = "image", .description = "Attach a command's output.", .call = image, SH_ARGUMENTS(image_fields, image_defaults)},
  {.name = "chart", .description = "Draw a chart.", .call = chart,
   .output_schema = "{\"type\": \"object\", \"required\": [\"width\"],"
                    " \"properties\": {\"width\": {\"type\": \"integer\", \"description\": \"In pixels.\"}}}"},
  {.name = "clock", .description = "Print, and tell the time.", .call = tell_time});
