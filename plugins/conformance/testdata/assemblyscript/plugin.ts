// The conformance plugin, written with the AssemblyScript kit. The suite says what each tool must do.

import {
  Argument, BooleanArgument, Code, Flag, Format, IntegerArgument, Json, NumberArgument, Options, Output, Overflow,
  Refusal, Result, StartRequest, MessageRequest, Status, Stream, StringArgument, StringsArgument, ToolResult,
  attachImage, config, fail, list, message, now, ok, print, progress, resume, run, start, tempDir, tool, workspace,
} from "../../../sdk/assemblyscript/assembly";

export { call_tool, list_tools } from "../../../sdk/assemblyscript/assembly";

const text = new StringArgument("text", "Any text.").required();
const count = new IntegerArgument("count", "", 7).range(1, 100);
const ratio = new NumberArgument("ratio", "");
const flag = new BooleanArgument("flag", "");
const words = new StringsArgument("words", "");
const stream = new StringArgument("stream", "", Stream.Stdout).oneOf([Stream.Stdout, Stream.Stderr]);

tool("echo", "Return the arguments.", [text, count, ratio, flag, words, stream], () => {
  const json = Json.object().set("text", text.value).set("count", count.value).set("ratio", ratio.value);
  return ok(json.set("flag", flag.value).set("words", words.value).set("stream", stream.value));
}).readOnly().meta("example.com/rank", 1);

const command = new StringArgument("command", "");
const argv = new StringsArgument("argv", "");
const shellId = new StringArgument("shellId", "");
const stdin = new StringArgument("stdin", "");
const terminate = new BooleanArgument("terminate", "");
const timeout = new IntegerArgument("timeout", "", -1);
const format = new StringArgument("format", "");
const status = new StringArgument("status", "");
const shell: Argument[] = [command, argv, shellId, stdin, terminate, timeout, format, status];

function startRequest(): StartRequest {
  return { command: command.value, argv: argv.value, stdinContent: stdin.value, timeout: timeout.value, format: format.value };
}

function pass<T>(result: Result<T>): ToolResult {
  return result.error ? fail(result.error!) : ok(result.value);
}

function digest(bytes: Uint8Array): Json {
  let hash: u32 = 2166136261;
  for (let i = 0; i < bytes.length; i++) hash = (hash ^ bytes[i]) * 16777619;
  return Json.object().set("bytes", bytes.length).set("fnv", hash);
}

function summarize(result: Result<Output>): ToolResult {
  if (result.error) return fail(result.error!);
  const output = result.value;
  const json = Json.object().set("status", output.status).set("exitCode", output.exitCode);
  return ok(json.set("stdout", digest(output.stdout)).set("stderr", digest(output.stderr)));
}

tool("start", "Start a shell.", shell, () => pass(start(startRequest())));
tool("message", "Message a shell.", shell, () =>
  pass(message({ shellId: shellId.value, stdin: stdin.value, terminate: terminate.value, timeout: timeout.value, format: format.value })),
);
tool("list", "List shells.", shell, () => pass(list({ status: status.value })));
tool("run", "Run a command to its end.", shell, () => summarize(run(startRequest())));
tool("resume", "Resume a run.", shell, () => summarize(resume(shellId.value)));
tool("text", "Return a command's output as text.", shell, () => ok(run(startRequest()).value.stdoutText));

function setEveryOption(options: Options): void {
  options.description = "description";
  options.timeout = 0;
  options.waitFor = "waitFor";
  options.waitForPort = 8080;
  options.maxOutput = 4096;
  options.overflow = Overflow.Keep;
  options.format = Format.Raw;
  options.rows = 24;
  options.cols = 80;
  options.closeStdin = true;
  options.showStdIn = Flag.On;
  options.showStdout = Flag.Off;
}

tool("everything", "Send every field.", [], () => {
  const first: StartRequest = {
    command: "command", argv: ["argv", ""], stdinContent: "stdinContent", cwd: "cwd", tty: true, killAfter: 5_000_000_000,
    needs: { show: ["a"], env: ["B"] },
  };
  first.env.set("NAME", "a=b");
  setEveryOption(first);
  const second: MessageRequest = {
    shellId: "shellId", stdin: "stdin", newline: Flag.Off, signal: "signal", terminate: true,
    offset: -5_000_000_000, stream: Stream.Stderr, search: "search", context: 2, shellIds: ["a", "b"], grace: 0,
  };
  setEveryOption(second);
  const started = start(first);
  if (started.error) return fail(started.error!);
  const json = Json.object().set("start", started.value).set("message", message(second).value);
  return ok(json.set("list", list({ status: Status.Running, verbose: true, limit: 3 }).value));
});

tool("config", "Read a setting.", [], () => {
  const greeting = config("greeting");
  return greeting == "" ? fail(new Refusal(Code.Failed, "no greeting")) : ok(greeting);
});

tool("crash", "Crash.", [], () => {
  throw new Error("on purpose");
});

tool("folders", "Name the folders.", [], () => ok(Json.object().set("workspace", workspace()).set("tmp", tempDir())));

tool("progress", "Report progress.", [], () => {
  progress(1, 3, '"één"');
  progress(2.5);
  progress(NaN, Infinity, "unknown");
  return ok("done");
});

const caption = new StringArgument("caption", "");

tool("image", "Attach a command's output.", [command, caption], () => {
  const output = run({ command: command.value }).value;
  attachImage("image/png", output.stdout);
  return output.status == Status.Completed ? ok(caption.value) : fail(new Refusal(Code.Failed, "it failed"));
});

tool("chart", "Draw a chart.", [], () => {
  attachImage("image/gif", Uint8Array.wrap(String.UTF8.encode("GIF89a")));
  attachImage("image/png", Uint8Array.wrap(String.UTF8.encode("PNG")));
  return ok(Json.object().set("width", 3));
}).outputSchema('{"type": "object", "properties": {"width": {"type": "integer", "description": "In pixels."}}, "required": ["width"]}');

tool("clock", "Print, and tell the time.", [], () => {
  print("tick é");
  return ok(Json.object().set("now", now()));
});
