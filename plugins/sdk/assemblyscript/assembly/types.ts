// Code generated from package abi. DO NOT EDIT.

// In a request, "" and 0 mean the host's default. In a reply, what the host left out is "", 0, false or [].
// The numbers for which 0 is a value say what stands for none.

import { Json } from "./json";

/** A boolean whose default is not always false. */
export enum Flag {
  Default,
  On,
  Off,
}

/** Status is where a shell stands. It changes once, when the shell exits. */
export namespace Status {
  /** It has not exited. */
  export const Running = "running";
  /** It exited with code 0. */
  export const Completed = "completed";
  /** It failed, or could not be started or ended. */
  export const Error = "error";
  /** It ended at a caller's request. */
  export const Terminated = "terminated";
}

/** Code says why a request was refused. Later hosts may add codes. */
export namespace Code {
  /** The request is malformed. */
  export const Invalid = "invalid";
  /** There is no such shell, or this plugin cannot see it. */
  export const NotFound = "not_found";
  /** The grant does not allow it. */
  export const Denied = "denied";
  /** It is past one of the host's limits. */
  export const Limit = "limit";
  /** The command could not be started. */
  export const SpawnFailed = "spawn_failed";
  /** A process outlived SIGKILL. */
  export const TerminateFailed = "terminate_failed";
  /** The plugin crashed or passed a limit. Only its caller sees this. */
  export const PluginFailed = "plugin_failed";
  /** The user must agree first, and could not be asked in this call. */
  export const ApprovalNeeded = "approval_needed";
  /** From `run` and `resume`: the call used up its maxWait, and the shell runs on. */
  export const Unfinished = "unfinished";
  /** From `run` and `resume`: the host no longer holds all of the output. */
  export const OutputLost = "output_lost";
  /** Anything else. */
  export const Failed = "failed";
}

/** Format is how a reply renders output. */
export namespace Format {
  /** Without escape sequences or redrawn frames. */
  export const Text = "text";
  /** As written, but valid UTF-8. */
  export const Raw = "raw";
  /** The exact bytes, encoded. */
  export const Base64 = "base64";
  /** What a terminal shows now. */
  export const Screen = "screen";
}

/** Overflow is what a reply does with output past its maxOutput. */
export namespace Overflow {
  /** Return the head and the tail, and skip the middle. */
  export const Cut = "cut";
  /** Return the head, and leave the rest unread. */
  export const Keep = "keep";
}

/** Stream names one of a shell's two outputs. */
export namespace Stream {
  /** Standard output. */
  export const Stdout = "stdout";
  /** Standard error. */
  export const Stderr = "stderr";
}

/** Mode says whether a shell exited within the call that started it. */
export namespace Mode {
  /** It has exited. */
  export const Sync = "sync";
  /** It runs on. */
  export const Async = "async";
}

/** Options are the fields that start and message share. */
export class Options {
  /** `description` says why the call is made, for lists and logs. */
  description: string = "";
  /** `timeout` is how many milliseconds the call waits; it never ends the shell. If it is not set, the host picks one. -1 stands for none. */
  timeout: i64 = -1;
  /** `waitFor` is an RE2 pattern to wait for in unread output. */
  waitFor: string = "";
  /** `waitForPort` is a TCP port to wait for a process of this shell to listen on. */
  waitForPort: i32 = 0;
  /** `maxOutput` bounds the bytes of output in the reply, from 64 to 1 MiB. Zero means 16 KiB. */
  maxOutput: i32 = 0;
  /** `overflow` says what happens to output past `maxOutput`. */
  overflow: string = "";
  /** `format` says how the reply renders output. */
  format: string = "";
  /** `rows` is the terminal's height. Zero keeps the default or present one. */
  rows: i32 = 0;
  /** `cols` is the terminal's width. Zero keeps the default or present one. */
  cols: i32 = 0;
  /** `closeStdin` ends the shell's input, after any that the request carries. */
  closeStdin: bool = false;
  /** `showStdIn` echoes input to the operator's log. A message that does not set it follows the start. */
  showStdIn: Flag = Flag.Default;
  /** `showStdout` echoes output to the operator's log. A message that does not set it follows the start. */
  showStdout: Flag = Flag.Default;

  toJson(): Json {
    const json = Json.object();
    json.setAny("description", this.description);
    if (this.timeout >= 0) json.set("timeout", this.timeout);
    json.setAny("waitFor", this.waitFor);
    json.setAny("waitForPort", this.waitForPort);
    json.setAny("maxOutput", this.maxOutput);
    json.setAny("overflow", this.overflow);
    json.setAny("format", this.format);
    json.setAny("rows", this.rows);
    json.setAny("cols", this.cols);
    json.setAny("closeStdin", this.closeStdin);
    if (this.showStdIn != Flag.Default) json.set("showStdIn", this.showStdIn == Flag.On);
    if (this.showStdout != Flag.Default) json.set("showStdout", this.showStdout == Flag.On);
    return json;
  }
}

/** `needs` is what a command needs of its sandbox, in at most 32 entries. What is granted already asks nothing. */
export class Needs {
  /** `show` has paths to read: absolute, relative to the workspace, or beginning with ~. */
  show: string[] = [];
  /** `write` has paths to read and write. */
  write: string[] = [];
  /** `network` has destinations, such as example.com, *.example.org and localhost:5432. */
  network: string[] = [];
  /** `env` has the whole names of variables that the host withholds. */
  env: string[] = [];

  toJson(): Json {
    const json = Json.object();
    json.setAny("show", this.show);
    json.setAny("write", this.write);
    json.setAny("network", this.network);
    json.setAny("env", this.env);
    return json;
  }
}

/** StartRequest describes a shell to start. It has exactly one of `command` and `argv`. */
export class StartRequest extends Options {
  /** `command` is a shell line. */
  command: string = "";
  /** `argv` is a program and its arguments, run with no shell, so that nothing needs quoting. */
  argv: string[] = [];
  /** `stdinContent` is written to stdin byte for byte; then stdin is closed. */
  stdinContent: string = "";
  /** `cwd` is absolute or relative to the workspace, which is the default. */
  cwd: string = "";
  /** `env` has variables to add. */
  env: Map<string, string> = new Map();
  /** `tty` runs the command on a pseudo-terminal. */
  tty: bool = false;
  /** `killAfter` terminates the shell and all it started after this many milliseconds. Zero means never. */
  killAfter: i64 = 0;
  /** `session` is a name, formed as `name` is. The command begins in the folder, and with the
   * variables, that the last finished command of that session left. It needs `command` and an open grant. */
  session: string = "";
  /** `name` is 1 to 64 letters, digits, dots, dashes and underscores. If this plugin has a
   * live shell of that name, nothing starts: the call waits on that shell and reads it. */
  name: string = "";
  /** `unconfined` asks the user to run this one command outside the confinement, if there is any. */
  unconfined: bool = false;
  /** `needs` asks the user for what the confinement lacks, if there is any, before the command starts. */
  needs: Needs | null = null;

  toJson(): Json {
    const json = super.toJson();
    json.setAny("command", this.command);
    json.setAny("argv", this.argv);
    json.setAny("stdinContent", this.stdinContent);
    json.setAny("cwd", this.cwd);
    if (this.env.size) json.set("env", objectOf(this.env));
    json.setAny("tty", this.tty);
    json.setAny("killAfter", this.killAfter);
    json.setAny("session", this.session);
    json.setAny("name", this.name);
    json.setAny("unconfined", this.unconfined);
    if (this.needs) json.set("needs", this.needs!);
    return json;
  }
}

/** MessageRequest says what to send to a shell, and what to read from it.
 * It has exactly one of `shellId` and `shellIds`. */
export class MessageRequest extends Options {
  /** `shellId` is the shell's id, the name that it was started under, or 8 or more characters that begin its id. */
  shellId: string = "";
  /** `stdin` is input. A newline is added, unless it ends with one or `newline` is false. */
  stdin: string = "";
  /** `newline`, if set to false, sends `stdin` as it is. */
  newline: Flag = Flag.Default;
  /** `signal` is a name or number, such as SIGINT, int or 2. */
  signal: string = "";
  /** `terminate` ends the shell and every descendant. */
  terminate: bool = false;
  /** `offset` re-reads `stream` from this byte; a negative one counts from the end. i64.MIN_VALUE stands for none. */
  offset: i64 = i64.MIN_VALUE;
  /** `stream` defaults to stdout for `offset`, and to both streams for `search`. */
  stream: string = "";
  /** `search` is an RE2 pattern to find in the lines of all retained output. */
  search: string = "";
  /** `context` is how many lines to show on either side of each match. */
  context: i32 = 0;
  /** `shellIds` waits until one of these shells has exited, and reads that one, or else the
   * first. It goes only with `timeout`, `description`, `maxOutput`, `overflow` and `format`. */
  shellIds: string[] = [];
  /** `grace` is how many milliseconds `terminate` leaves between SIGTERM and SIGKILL. If it is not set, that is 500. -1 stands for none. */
  grace: i64 = -1;

  toJson(): Json {
    const json = super.toJson();
    json.setAny("shellId", this.shellId);
    json.setAny("stdin", this.stdin);
    if (this.newline != Flag.Default) json.set("newline", this.newline == Flag.On);
    json.setAny("signal", this.signal);
    json.setAny("terminate", this.terminate);
    if (this.offset != i64.MIN_VALUE) json.set("offset", this.offset);
    json.setAny("stream", this.stream);
    json.setAny("search", this.search);
    json.setAny("context", this.context);
    json.setAny("shellIds", this.shellIds);
    if (this.grace >= 0) json.set("grace", this.grace);
    return json;
  }
}

/** ListRequest selects the shells to list. */
export class ListRequest {
  /** `status` selects the shells that have it. If it is not set, all are listed. */
  status: string = "";
  /** `verbose` adds each shell's output. */
  verbose: bool = false;
  /** `limit` bounds the entries. Zero means 50. */
  limit: i32 = 0;

  toJson(): Json {
    const json = Json.object();
    json.setAny("status", this.status);
    json.setAny("verbose", this.verbose);
    json.setAny("limit", this.limit);
    return json;
  }
}

/** Exit is how a shell ended, and what it left behind. */
export class Exit {
  /** Where the shell stands: a Status, or one that a later host has added. */
  status: string;
  /** `exitCode` is not set while the shell runs, nor if it died of a signal. -1 stands for none. */
  exitCode: i32;
  /** `signaled` means that a caller's signal reached it, or that it died of any. */
  signaled: bool;
  /** `signal` names the signal that it died of. */
  signal: string;
  /** `background` counts the descendants that outlive it. */
  background: i32;

  constructor(json: Json) {
    this.status = json.get("status").text;
    this.exitCode = <i32>json.get("exitCode").integer(-1);
    this.signaled = json.get("signaled").isTrue;
    this.signal = json.get("signal").text;
    this.background = <i32>json.get("background").integer();
  }

  toJson(): Json {
    const json = Json.object().set("status", this.status);
    if (this.exitCode >= 0) json.set("exitCode", this.exitCode);
    json.setAny("signaled", this.signaled);
    json.setAny("signal", this.signal);
    json.setAny("background", this.background);
    return json;
  }
}

/** Range is a run of bytes in a raw stream. */
export class Range {
  /** `stream` is the stream that contains it. */
  stream: string;
  /** `offset` is where it starts. */
  offset: i64;
  /** `bytes` is its length. */
  bytes: i64;

  constructor(json: Json) {
    this.stream = json.get("stream").text;
    this.offset = <i64>json.get("offset").integer();
    this.bytes = <i64>json.get("bytes").integer();
  }

  toJson(): Json {
    const json = Json.object();
    json.set("stream", this.stream);
    json.set("offset", this.offset);
    json.set("bytes", this.bytes);
    return json;
  }
}

/** Match is one line that a search found. */
export class Match {
  /** `stream` is the stream that contains it. */
  stream: string;
  /** `line` counts from 1. */
  line: i64;
  /** `offset` is where the line starts in the raw stream. */
  offset: i64;
  /** `text` is the cleaned line, with its context lines. */
  text: string;

  constructor(json: Json) {
    this.stream = json.get("stream").text;
    this.line = <i64>json.get("line").integer();
    this.offset = <i64>json.get("offset").integer();
    this.text = json.get("text").text;
  }

  toJson(): Json {
    const json = Json.object();
    json.set("stream", this.stream);
    json.set("line", this.line);
    json.set("offset", this.offset);
    json.set("text", this.text);
    return json;
  }
}

/** Ended is a shell that exited while no call was waiting on it. */
export class Ended {
  /** `shellId` names it in messages. */
  shellId: string;
  /** `command` is clipped at 80 bytes. */
  command: string;
  /** `status` is how it ended. */
  status: string;
  /** `exitCode` is not set if it died of a signal. -1 stands for none. */
  exitCode: i32;
  /** `name` is the name that it was started under, if any. */
  name: string;

  constructor(json: Json) {
    this.shellId = json.get("shellId").text;
    this.command = json.get("command").text;
    this.status = json.get("status").text;
    this.exitCode = <i32>json.get("exitCode").integer(-1);
    this.name = json.get("name").text;
  }

  toJson(): Json {
    const json = Json.object();
    json.set("shellId", this.shellId);
    json.set("command", this.command);
    json.set("status", this.status);
    if (this.exitCode >= 0) json.set("exitCode", this.exitCode);
    json.setAny("name", this.name);
    return json;
  }
}

/** `Reply` is the reply to a start or a message. */
export class Reply extends Exit {
  /** `shellId` names the shell in later messages. */
  shellId: string;
  /** `mode` is set by start only: sync if the shell has exited, and async if not. */
  mode: string;
  /** `completed` means that the shell has exited, whatever its status. */
  completed: bool;
  /** `stdout` is the standard output that no earlier reply returned. */
  stdout: string;
  /** `stderr` is the standard error that no earlier reply returned. */
  stderr: string;
  /** `waitingForInput` means that the shell is blocked reading stdin. */
  waitingForInput: bool;
  /** `matched` means that `waitFor` matched or `waitForPort` listens. */
  matched: bool;
  /** `more` means that output which did not fit is still to be read. */
  more: bool;
  /** `binary` means that some bytes were replaced by U+FFFD. */
  binary: bool;
  /** `timedOut` means that `killAfter` ran out. */
  timedOut: bool;
  /** `callExpiring` means that the tool call has used up its maxWait. The
   * plugin should answer now, with the id of the shell to resume from. */
  callExpiring: bool;
  /** `omitted` lists the ranges of the raw streams that this reply skipped. */
  omitted: Range[];
  /** `nextOffset` is where a re-read by `offset` goes on. -1 stands for none. */
  nextOffset: i64;
  /** `matchCount` is how many lines a search matched. -1 stands for none. */
  matchCount: i64;
  /** `matches` has as many of the matching lines as fit. */
  matches: Match[];
  /** `warning` reports trouble of the host's that affects this shell, such as a full temporary folder. */
  warning: string;
  /** `hint` is a sentence or two for a model: what probably went wrong, and what
   * mends it. Ordinary replies have none. Programs must not parse it. */
  hint: string;
  /** `exceeded` is "memory" or "processes" if the host terminated the shell for passing that limit. */
  exceeded: string;
  /** `cwd` is the folder in which a command of a session ended. */
  cwd: string;
  /** `reused` means that nothing was started, since a shell of that name was live. */
  reused: bool;
  /** `ended` tells, once each, of up to 10 other shells that a reply had shown running and that have since exited. */
  ended: Ended[];
  /** `ports` lists the TCP ports that the shell listens on. They are looked up when a wait ends by `timeout` or `waitForPort`. */
  ports: i32[];
  /** `notable` has up to 5 lines that look like errors, from the omitted output of a command that failed. */
  notable: Match[];

  constructor(json: Json) {
    super(json);
    this.shellId = json.get("shellId").text;
    this.mode = json.get("mode").text;
    this.completed = json.get("completed").isTrue;
    this.stdout = json.get("stdout").text;
    this.stderr = json.get("stderr").text;
    this.waitingForInput = json.get("waitingForInput").isTrue;
    this.matched = json.get("matched").isTrue;
    this.more = json.get("more").isTrue;
    this.binary = json.get("binary").isTrue;
    this.timedOut = json.get("timedOut").isTrue;
    this.callExpiring = json.get("callExpiring").isTrue;
    this.omitted = each<Range>(json.get("omitted"));
    this.nextOffset = <i64>json.get("nextOffset").integer(-1);
    this.matchCount = <i64>json.get("matchCount").integer(-1);
    this.matches = each<Match>(json.get("matches"));
    this.warning = json.get("warning").text;
    this.hint = json.get("hint").text;
    this.exceeded = json.get("exceeded").text;
    this.cwd = json.get("cwd").text;
    this.reused = json.get("reused").isTrue;
    this.ended = each<Ended>(json.get("ended"));
    this.ports = json.get("ports").items.map<i32>((item: Json): i32 => <i32>item.integer());
    this.notable = each<Match>(json.get("notable"));
  }

  toJson(): Json {
    const json = super.toJson();
    json.set("shellId", this.shellId);
    json.setAny("mode", this.mode);
    json.set("completed", this.completed);
    json.set("stdout", this.stdout);
    json.set("stderr", this.stderr);
    json.setAny("waitingForInput", this.waitingForInput);
    json.setAny("matched", this.matched);
    json.setAny("more", this.more);
    json.setAny("binary", this.binary);
    json.setAny("timedOut", this.timedOut);
    json.setAny("callExpiring", this.callExpiring);
    json.setAny("omitted", this.omitted);
    if (this.nextOffset >= 0) json.set("nextOffset", this.nextOffset);
    if (this.matchCount >= 0) json.set("matchCount", this.matchCount);
    json.setAny("matches", this.matches);
    json.setAny("warning", this.warning);
    json.setAny("hint", this.hint);
    json.setAny("exceeded", this.exceeded);
    json.setAny("cwd", this.cwd);
    json.setAny("reused", this.reused);
    json.setAny("ended", this.ended);
    json.setAny("ports", this.ports);
    json.setAny("notable", this.notable);
    return json;
  }
}

/** Process is one shell in a list. */
export class Process extends Exit {
  /** `id` names the shell in messages. */
  id: string;
  /** `command` is clipped at 500 bytes. */
  command: string;
  /** `description` says why it runs. */
  description: string;
  /** `plugin` is the plugin that started it. */
  plugin: string;
  /** `pid` is the id of its first process, if it had one. */
  pid: i32;
  /** `startTime` is in ISO 8601 and UTC. */
  startTime: string;
  /** `endTime` is like `startTime`, and is not set while the shell runs. */
  endTime: string;
  /** `runtime` is in seconds, to two decimals. */
  runtime: f64;
  /** `error` says why the shell could not be started or ended. */
  error: string;
  /** `stdout` is its standard output, in a verbose list. */
  stdout: string;
  /** `stderr` is its standard error, in a verbose list. */
  stderr: string;
  /** `name` is the name that it was started under, if any. */
  name: string;
  /** `session` is the session that it runs in, if any. */
  session: string;
  /** `waitingForInput` means that it is blocked reading stdin. */
  waitingForInput: bool;
  /** `ports` lists the TCP ports that a live shell listens on. */
  ports: i32[];
  /** `cpuSeconds` is the processor time that a live shell's processes have used. -1 stands for none. */
  cpuSeconds: f64;
  /** `memoryBytes` is the memory that a live shell's processes use. -1 stands for none. */
  memoryBytes: i64;

  constructor(json: Json) {
    super(json);
    this.id = json.get("id").text;
    this.command = json.get("command").text;
    this.description = json.get("description").text;
    this.plugin = json.get("plugin").text;
    this.pid = <i32>json.get("pid").integer();
    this.startTime = json.get("startTime").text;
    this.endTime = json.get("endTime").text;
    this.runtime = json.get("runtime").number();
    this.error = json.get("error").text;
    this.stdout = json.get("stdout").text;
    this.stderr = json.get("stderr").text;
    this.name = json.get("name").text;
    this.session = json.get("session").text;
    this.waitingForInput = json.get("waitingForInput").isTrue;
    this.ports = json.get("ports").items.map<i32>((item: Json): i32 => <i32>item.integer());
    this.cpuSeconds = json.get("cpuSeconds").number(-1);
    this.memoryBytes = <i64>json.get("memoryBytes").integer(-1);
  }

  toJson(): Json {
    const json = super.toJson();
    json.set("id", this.id);
    json.set("command", this.command);
    json.setAny("description", this.description);
    json.set("plugin", this.plugin);
    json.setAny("pid", this.pid);
    json.set("startTime", this.startTime);
    json.setAny("endTime", this.endTime);
    json.set("runtime", this.runtime);
    json.setAny("error", this.error);
    json.setAny("stdout", this.stdout);
    json.setAny("stderr", this.stderr);
    json.setAny("name", this.name);
    json.setAny("session", this.session);
    json.setAny("waitingForInput", this.waitingForInput);
    json.setAny("ports", this.ports);
    if (this.cpuSeconds >= 0) json.set("cpuSeconds", this.cpuSeconds);
    if (this.memoryBytes >= 0) json.set("memoryBytes", this.memoryBytes);
    return json;
  }
}

/** ListReply is the reply to a list. */
export class ListReply {
  /** `processes` is ordered oldest first, and never null. */
  processes: Process[];
  /** `count` is how many are listed. */
  count: i32;
  /** `total` is how many there were before the request's `limit`. */
  total: i32;

  constructor(json: Json) {
    this.processes = each<Process>(json.get("processes"));
    this.count = <i32>json.get("count").integer();
    this.total = <i32>json.get("total").integer();
  }

  toJson(): Json {
    const json = Json.object();
    json.set("processes", this.processes);
    json.set("count", this.count);
    json.set("total", this.total);
    return json;
  }
}

function each<Item>(array: Json): Item[] {
  return array.items.map<Item>((item: Json): Item => instantiate<Item>(item));
}

function objectOf(map: Map<string, string>): Json {
  const json = Json.object();
  const keys = map.keys();
  for (let i = 0; i < keys.length; i++) json.set(keys[i], map.get(keys[i]));
  return json;
}
