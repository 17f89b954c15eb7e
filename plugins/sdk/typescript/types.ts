// Code generated from package abi. DO NOT EDIT.

// A later host may send a value that these unions lack. It is passed on, so give a switch a default.

/** Status is where a shell stands. It changes once, when the shell exits. */
export type Status =
  /** It has not exited. */
  | "running"
  /** It exited with code 0. */
  | "completed"
  /** It failed, or could not be started or ended. */
  | "error"
  /** It ended at a caller's request. */
  | "terminated";

/** Code says why a request was refused. Later hosts may add codes. */
export type Code =
  /** The request is malformed. */
  | "invalid"
  /** There is no such shell, or this plugin cannot see it. */
  | "not_found"
  /** The grant does not allow it. */
  | "denied"
  /** It is past one of the host's limits. */
  | "limit"
  /** The command could not be started. */
  | "spawn_failed"
  /** A process outlived SIGKILL. */
  | "terminate_failed"
  /** The plugin crashed or passed a limit. Only its caller sees this. */
  | "plugin_failed"
  /** The user must agree first, and could not be asked in this call. */
  | "approval_needed";

/** Format is how a reply renders output. */
export type Format =
  /** Without escape sequences or redrawn frames. */
  | "text"
  /** As written, but valid UTF-8. */
  | "raw"
  /** The exact bytes, encoded. */
  | "base64"
  /** What a terminal shows now. */
  | "screen";

/** Overflow is what a reply does with output past its maxOutput. */
export type Overflow =
  /** Return the head and the tail, and skip the middle. */
  | "cut"
  /** Return the head, and leave the rest unread. */
  | "keep";

/** Stream names one of a shell's two outputs. */
export type Stream =
  /** Standard output. */
  | "stdout"
  /** Standard error. */
  | "stderr";

/** Mode says whether a shell exited within the call that started it. */
export type Mode =
  /** It has exited. */
  | "sync"
  /** It runs on. */
  | "async";

/** Options are the fields that start and message share. */
export interface Options {
  /** `description` says why the call is made, for lists and logs. */
  description?: string | undefined;
  /** `timeout` is how many milliseconds the call waits; it never ends the shell. If it is not set, the host picks one. */
  timeout?: number | undefined;
  /** `waitFor` is an RE2 pattern to wait for in unread output. */
  waitFor?: string | undefined;
  /** `waitForPort` is a TCP port to wait for a process of this shell to listen on. */
  waitForPort?: number | undefined;
  /** `maxOutput` bounds the bytes of output in the reply, from 64 to 1 MiB. Zero means 16 KiB. */
  maxOutput?: number | undefined;
  /** `overflow` says what happens to output past `maxOutput`. */
  overflow?: Overflow | undefined;
  /** `format` says how the reply renders output. */
  format?: Format | undefined;
  /** `rows` is the terminal's height. Zero keeps the default or present one. */
  rows?: number | undefined;
  /** `cols` is the terminal's width. Zero keeps the default or present one. */
  cols?: number | undefined;
  /** `closeStdin` ends the shell's input, after any that the request carries. */
  closeStdin?: boolean | undefined;
  /** `showStdIn` echoes input to the operator's log. A message that does not set it follows the start. */
  showStdIn?: boolean | undefined;
  /** `showStdout` echoes output to the operator's log. A message that does not set it follows the start. */
  showStdout?: boolean | undefined;
}

/** `needs` is what a command needs of its sandbox, in at most 32 entries. What is granted already asks nothing. */
export interface Needs {
  /** `show` has paths to read: absolute, relative to the workspace, or beginning with ~. */
  show?: readonly string[] | undefined;
  /** `write` has paths to read and write. */
  write?: readonly string[] | undefined;
  /** `network` has destinations, such as example.com, *.example.org and localhost:5432. */
  network?: readonly string[] | undefined;
  /** `env` has the whole names of variables that the host withholds. */
  env?: readonly string[] | undefined;
}

/** StartRequest describes a shell to start. It has exactly one of `command` and `argv`. */
export interface StartRequest extends Options {
  /** `command` is a shell line. */
  command?: string | undefined;
  /** `argv` is a program and its arguments, run with no shell, so that nothing needs quoting. */
  argv?: readonly string[] | undefined;
  /** `stdinContent` is written to stdin byte for byte; then stdin is closed. */
  stdinContent?: string | undefined;
  /** `cwd` is absolute or relative to the workspace, which is the default. */
  cwd?: string | undefined;
  /** `env` has variables to add. */
  env?: Record<string, string> | undefined;
  /** `tty` runs the command on a pseudo-terminal. */
  tty?: boolean | undefined;
  /** `killAfter` terminates the shell and all it started after this many milliseconds. Zero means never. */
  killAfter?: number | undefined;
  /** `session` is a name, formed as `name` is. The command begins in the folder, and with the
   * variables, that the last finished command of that session left. It needs `command` and an open grant. */
  session?: string | undefined;
  /** `name` is 1 to 64 letters, digits, dots, dashes and underscores. If this plugin has a
   * live shell of that name, nothing starts: the call waits on that shell and reads it. */
  name?: string | undefined;
  /** `unconfined` asks the user to run this one command outside the confinement, if there is any. */
  unconfined?: boolean | undefined;
  /** `needs` asks the user for what the confinement lacks, if there is any, before the command starts. */
  needs?: Needs | undefined;
}

/** MessageRequest says what to send to a shell, and what to read from it.
 * It has exactly one of `shellId` and `shellIds`. */
export interface MessageRequest extends Options {
  /** `shellId` is the shell's id, the name that it was started under, or 8 or more characters that begin its id. */
  shellId?: string | undefined;
  /** `stdin` is input. A newline is added, unless it ends with one or `newline` is false. */
  stdin?: string | undefined;
  /** `newline`, if set to false, sends `stdin` as it is. */
  newline?: boolean | undefined;
  /** `signal` is a name or number, such as SIGINT, int or 2. */
  signal?: string | undefined;
  /** `terminate` ends the shell and every descendant. */
  terminate?: boolean | undefined;
  /** `offset` re-reads `stream` from this byte; a negative one counts from the end. */
  offset?: number | undefined;
  /** `stream` defaults to stdout for `offset`, and to both streams for `search`. */
  stream?: Stream | undefined;
  /** `search` is an RE2 pattern to find in the lines of all retained output. */
  search?: string | undefined;
  /** `context` is how many lines to show on either side of each match. */
  context?: number | undefined;
  /** `shellIds` waits until one of these shells has exited, and reads that one, or else the
   * first. It goes only with `timeout`, `description`, `maxOutput`, `overflow` and `format`. */
  shellIds?: readonly string[] | undefined;
  /** `grace` is how many milliseconds `terminate` leaves between SIGTERM and SIGKILL. If it is not set, that is 500. */
  grace?: number | undefined;
}

/** ListRequest selects the shells to list. */
export interface ListRequest {
  /** `status` selects the shells that have it. If it is not set, all are listed. */
  status?: Status | undefined;
  /** `verbose` adds each shell's output. */
  verbose?: boolean | undefined;
  /** `limit` bounds the entries. Zero means 50. */
  limit?: number | undefined;
}

/** Exit is how a shell ended, and what it left behind. */
export interface Exit {
  /** `exitCode` is not set while the shell runs, nor if it died of a signal. */
  exitCode?: number;
  /** `signaled` means that a caller's signal reached it, or that it died of any. */
  signaled?: boolean;
  /** `signal` names the signal that it died of. */
  signal?: string;
  /** `background` counts the descendants that outlive it. */
  background?: number;
}

/** Range is a run of bytes in a raw stream. */
export interface Range {
  /** `stream` is the stream that contains it. */
  stream: Stream;
  /** `offset` is where it starts. */
  offset: number;
  /** `bytes` is its length. */
  bytes: number;
}

/** Match is one line that a search found. */
export interface Match {
  /** `stream` is the stream that contains it. */
  stream: Stream;
  /** `line` counts from 1. */
  line: number;
  /** `offset` is where the line starts in the raw stream. */
  offset: number;
  /** `text` is the cleaned line, with its context lines. */
  text: string;
}

/** Ended is a shell that exited while no call was waiting on it. */
export interface Ended {
  /** `shellId` names it in messages. */
  shellId: string;
  /** `command` is clipped at 80 bytes. */
  command: string;
  /** `status` is how it ended. */
  status: Status;
  /** `exitCode` is not set if it died of a signal. */
  exitCode?: number;
  /** `name` is the name that it was started under, if any. */
  name?: string;
}

/** ShellReply is the reply to a start or a message. */
export interface ShellReply extends Exit {
  /** `shellId` names the shell in later messages. */
  shellId: string;
  /** `mode` is set by start only: sync if the shell has exited, and async if not. */
  mode?: Mode;
  /** `status` is where the shell stands. */
  status: Status;
  /** `completed` means that the shell has exited, whatever its status. */
  completed: boolean;
  /** `stdout` is the standard output that no earlier reply returned. */
  stdout: string;
  /** `stderr` is the standard error that no earlier reply returned. */
  stderr: string;
  /** `waitingForInput` means that the shell is blocked reading stdin. */
  waitingForInput?: boolean;
  /** `matched` means that `waitFor` matched or `waitForPort` listens. */
  matched?: boolean;
  /** `more` means that output which did not fit is still to be read. */
  more?: boolean;
  /** `binary` means that some bytes were replaced by U+FFFD. */
  binary?: boolean;
  /** `timedOut` means that `killAfter` ran out. */
  timedOut?: boolean;
  /** `callExpiring` means that the tool call has used up its maxWait. The
   * plugin should answer now, with the id of the shell to resume from. */
  callExpiring?: boolean;
  /** `omitted` lists the ranges of the raw streams that this reply skipped. */
  omitted?: Range[];
  /** `nextOffset` is where a re-read by `offset` goes on. */
  nextOffset?: number;
  /** `matchCount` is how many lines a search matched. */
  matchCount?: number;
  /** `matches` has as many of the matching lines as fit. */
  matches?: Match[];
  /** `warning` reports trouble of the host's that affects this shell, such as a full temporary folder. */
  warning?: string;
  /** `hint` is a sentence or two for a model: what probably went wrong, and what
   * mends it. Ordinary replies have none. Programs must not parse it. */
  hint?: string;
  /** `exceeded` is "memory" or "processes" if the host terminated the shell for passing that limit. */
  exceeded?: string;
  /** `cwd` is the folder in which a command of a session ended. */
  cwd?: string;
  /** `reused` means that nothing was started, since a shell of that name was live. */
  reused?: boolean;
  /** `ended` tells, once each, of up to 10 other shells that a reply had shown running and that have since exited. */
  ended?: Ended[];
  /** `ports` lists the TCP ports that the shell listens on. They are looked up when a wait ends by `timeout` or `waitForPort`. */
  ports?: number[];
  /** `notable` has up to 5 lines that look like errors, from the omitted output of a command that failed. */
  notable?: Match[];
}

/** Process is one shell in a list. */
export interface Process extends Exit {
  /** `id` names the shell in messages. */
  id: string;
  /** `status` is where it stands. */
  status: Status;
  /** `command` is clipped at 500 bytes. */
  command: string;
  /** `description` says why it runs. */
  description?: string;
  /** `plugin` is the plugin that started it. */
  plugin: string;
  /** `pid` is the id of its first process, if it had one. */
  pid?: number;
  /** `startTime` is in ISO 8601 and UTC. */
  startTime: string;
  /** `endTime` is like `startTime`, and is not set while the shell runs. */
  endTime?: string;
  /** `runtime` is in seconds, to two decimals. */
  runtime: number;
  /** `error` says why the shell could not be started or ended. */
  error?: string;
  /** `stdout` is its standard output, in a verbose list. */
  stdout?: string;
  /** `stderr` is its standard error, in a verbose list. */
  stderr?: string;
  /** `name` is the name that it was started under, if any. */
  name?: string;
  /** `session` is the session that it runs in, if any. */
  session?: string;
  /** `waitingForInput` means that it is blocked reading stdin. */
  waitingForInput?: boolean;
  /** `ports` lists the TCP ports that a live shell listens on. */
  ports?: number[];
  /** `cpuSeconds` is the processor time that a live shell's processes have used. */
  cpuSeconds?: number;
  /** `memoryBytes` is the memory that a live shell's processes use. */
  memoryBytes?: number;
}

/** ListReply is the reply to a list. */
export interface ListReply {
  /** `processes` is ordered oldest first, and never null. */
  processes: Process[];
  /** `count` is how many are listed. */
  count: number;
  /** `total` is how many there were before the request's `limit`. */
  total: number;
}

/** The fields of a reply that the kit knows. A list of objects has those of its items. */
export interface Fields {
  [name: string]: true | Fields;
}

export const fieldsOfRange: Fields = {
  stream: true,
  offset: true,
  bytes: true,
};

export const fieldsOfMatch: Fields = {
  stream: true,
  line: true,
  offset: true,
  text: true,
};

export const fieldsOfEnded: Fields = {
  shellId: true,
  command: true,
  status: true,
  exitCode: true,
  name: true,
};

export const fieldsOfShellReply: Fields = {
  shellId: true,
  mode: true,
  status: true,
  completed: true,
  stdout: true,
  stderr: true,
  exitCode: true,
  signaled: true,
  signal: true,
  background: true,
  waitingForInput: true,
  matched: true,
  more: true,
  binary: true,
  timedOut: true,
  callExpiring: true,
  omitted: fieldsOfRange,
  nextOffset: true,
  matchCount: true,
  matches: fieldsOfMatch,
  warning: true,
  hint: true,
  exceeded: true,
  cwd: true,
  reused: true,
  ended: fieldsOfEnded,
  ports: true,
  notable: fieldsOfMatch,
};

export const fieldsOfProcess: Fields = {
  id: true,
  status: true,
  command: true,
  description: true,
  plugin: true,
  pid: true,
  startTime: true,
  endTime: true,
  runtime: true,
  exitCode: true,
  signaled: true,
  signal: true,
  background: true,
  error: true,
  stdout: true,
  stderr: true,
  name: true,
  session: true,
  waitingForInput: true,
  ports: true,
  cpuSeconds: true,
  memoryBytes: true,
};

export const fieldsOfListReply: Fields = {
  processes: fieldsOfProcess,
  count: true,
  total: true,
};
