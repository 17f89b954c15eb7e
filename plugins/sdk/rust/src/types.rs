// Code generated from package abi. DO NOT EDIT.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Refusal;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Status is where a shell stands. It changes once, when the shell exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It has not exited.
    Running,
    /// It exited with code 0.
    Completed,
    /// It failed, or could not be started or ended.
    Error,
    /// It ended at a caller's request.
    Terminated,
    /// A later host sent a value that this kit does not know.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

impl Refusal {
    /// The request is malformed.
    pub const INVALID: &str = "invalid";
    /// There is no such shell, or this plugin cannot see it.
    pub const NOT_FOUND: &str = "not_found";
    /// The grant does not allow it.
    pub const DENIED: &str = "denied";
    /// It is past one of the host's limits.
    pub const LIMIT: &str = "limit";
    /// The command could not be started.
    pub const SPAWN_FAILED: &str = "spawn_failed";
    /// A process outlived SIGKILL.
    pub const TERMINATE_FAILED: &str = "terminate_failed";
    /// The plugin crashed or passed a limit. Only its caller sees this.
    pub const PLUGIN_FAILED: &str = "plugin_failed";
    /// The user must agree first, and could not be asked in this call.
    pub const APPROVAL_NEEDED: &str = "approval_needed";
}

/// Format is how a reply renders output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Without escape sequences or redrawn frames.
    #[default]
    Text,
    /// As written, but valid UTF-8.
    Raw,
    /// The exact bytes, encoded.
    Base64,
    /// What a terminal shows now.
    Screen,
}

/// Overflow is what a reply does with output past its maxOutput.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Overflow {
    /// Return the head and the tail, and skip the middle.
    #[default]
    Cut,
    /// Return the head, and leave the rest unread.
    Keep,
}

/// Stream names one of a shell's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
    /// A later host sent a value that this kit does not know.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// Mode says whether a shell exited within the call that started it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// It has exited.
    Sync,
    /// It runs on.
    Async,
    /// A later host sent a value that this kit does not know.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// Options are the fields that start and message share.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// `description` says why the call is made, for lists and logs.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// `timeout` is how many milliseconds the call waits; it never ends the shell. If it is not set, the host picks one.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<u64>,
    /// `wait_for` is an RE2 pattern to wait for in unread output.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_for: String,
    /// `wait_for_port` is a TCP port to wait for a process of this shell to listen on.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_for_port: u16,
    /// `max_output` bounds the bytes of output in the reply, from 64 to 1 MiB. Zero means 16 KiB.
    #[serde(skip_serializing_if = "is_default")]
    pub max_output: u32,
    /// `overflow` says what happens to output past `max_output`.
    #[serde(skip_serializing_if = "is_default")]
    pub overflow: Overflow,
    /// `format` says how the reply renders output.
    #[serde(skip_serializing_if = "is_default")]
    pub format: Format,
    /// `rows` is the terminal's height. Zero keeps the default or present one.
    #[serde(skip_serializing_if = "is_default")]
    pub rows: u16,
    /// `cols` is the terminal's width. Zero keeps the default or present one.
    #[serde(skip_serializing_if = "is_default")]
    pub cols: u16,
    /// `close_stdin` ends the shell's input, after any that the request carries.
    #[serde(skip_serializing_if = "is_default")]
    pub close_stdin: bool,
    /// `show_std_in` echoes input to the operator's log. A message that does not set it follows the start.
    #[serde(skip_serializing_if = "is_default")]
    pub show_std_in: Option<bool>,
    /// `show_stdout` echoes output to the operator's log. A message that does not set it follows the start.
    #[serde(skip_serializing_if = "is_default")]
    pub show_stdout: Option<bool>,
}

/// `needs` is what a command needs of its sandbox, in at most 32 entries. What is granted already asks nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Needs {
    /// `show` has paths to read: absolute, relative to the workspace, or beginning with ~.
    #[serde(skip_serializing_if = "is_default")]
    pub show: Vec<String>,
    /// `write` has paths to read and write.
    #[serde(skip_serializing_if = "is_default")]
    pub write: Vec<String>,
    /// `network` has destinations, such as example.com, *.example.org and localhost:5432.
    #[serde(skip_serializing_if = "is_default")]
    pub network: Vec<String>,
    /// `env` has the whole names of variables that the host withholds.
    #[serde(skip_serializing_if = "is_default")]
    pub env: Vec<String>,
}

/// `Start` describes a shell to start. It has exactly one of `command` and `argv`.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    /// `command` is a shell line.
    #[serde(skip_serializing_if = "is_default")]
    pub command: String,
    /// `argv` is a program and its arguments, run with no shell, so that nothing needs quoting.
    #[serde(skip_serializing_if = "is_default")]
    pub argv: Vec<String>,
    /// `stdin_content` is written to stdin byte for byte; then stdin is closed.
    #[serde(skip_serializing_if = "is_default")]
    pub stdin_content: String,
    /// `cwd` is absolute or relative to the workspace, which is the default.
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: String,
    /// `env` has variables to add.
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// `tty` runs the command on a pseudo-terminal.
    #[serde(skip_serializing_if = "is_default")]
    pub tty: bool,
    /// `kill_after` terminates the shell and all it started after this many milliseconds. Zero means never.
    #[serde(skip_serializing_if = "is_default")]
    pub kill_after: u64,
    /// Options say how to wait, and what to return.
    #[serde(flatten)]
    pub options: Options,
    /// `session` is a name, formed as `name` is. The command begins in the folder, and with the
    /// variables, that the last finished command of that session left. It needs `command` and an open grant.
    #[serde(skip_serializing_if = "is_default")]
    pub session: String,
    /// `name` is 1 to 64 letters, digits, dots, dashes and underscores. If this plugin has a
    /// live shell of that name, nothing starts: the call waits on that shell and reads it.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// `unconfined` asks the user to run this one command outside the confinement, if there is any.
    #[serde(skip_serializing_if = "is_default")]
    pub unconfined: bool,
    /// `needs` asks the user for what the confinement lacks, if there is any, before the command starts.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Needs,
}

/// `Message` says what to send to a shell, and what to read from it.
/// It has exactly one of `shell_id` and `shell_ids`.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// `shell_id` is the shell's id, the name that it was started under, or 8 or more characters that begin its id.
    #[serde(skip_serializing_if = "is_default")]
    pub shell_id: String,
    /// `stdin` is input. A newline is added, unless it ends with one or `newline` is false.
    #[serde(skip_serializing_if = "is_default")]
    pub stdin: String,
    /// `newline`, if set to false, sends `stdin` as it is.
    #[serde(skip_serializing_if = "is_default")]
    pub newline: Option<bool>,
    /// `signal` is a name or number, such as SIGINT, int or 2.
    #[serde(skip_serializing_if = "is_default")]
    pub signal: String,
    /// `terminate` ends the shell and every descendant.
    #[serde(skip_serializing_if = "is_default")]
    pub terminate: bool,
    /// `offset` re-reads `stream` from this byte; a negative one counts from the end.
    #[serde(skip_serializing_if = "is_default")]
    pub offset: Option<i64>,
    /// `stream` defaults to stdout for `offset`, and to both streams for `search`.
    #[serde(skip_serializing_if = "is_default")]
    pub stream: Option<Stream>,
    /// `search` is an RE2 pattern to find in the lines of all retained output.
    #[serde(skip_serializing_if = "is_default")]
    pub search: String,
    /// `context` is how many lines to show on either side of each match.
    #[serde(skip_serializing_if = "is_default")]
    pub context: u32,
    /// Options say how to wait, and what to return.
    #[serde(flatten)]
    pub options: Options,
    /// `shell_ids` waits until one of these shells has exited, and reads that one, or else the
    /// first. It goes only with `timeout`, `description`, `max_output`, `overflow` and `format`.
    #[serde(skip_serializing_if = "is_default")]
    pub shell_ids: Vec<String>,
    /// `grace` is how many milliseconds `terminate` leaves between SIGTERM and SIGKILL. If it is not set, that is 500.
    #[serde(skip_serializing_if = "is_default")]
    pub grace: Option<u64>,
}

/// `List` selects the shells to list.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    /// `status` selects the shells that have it. If it is not set, all are listed.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<Status>,
    /// `verbose` adds each shell's output.
    #[serde(skip_serializing_if = "is_default")]
    pub verbose: bool,
    /// `limit` bounds the entries. Zero means 50.
    #[serde(skip_serializing_if = "is_default")]
    pub limit: u32,
}

/// Exit is how a shell ended, and what it left behind.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "camelCase")]
pub struct Exit {
    /// `exit_code` is not set while the shell runs, nor if it died of a signal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit_code: Option<i32>,
    /// `signaled` means that a caller's signal reached it, or that it died of any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signaled: bool,
    /// `signal` names the signal that it died of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signal: Option<String>,
    /// `background` counts the descendants that outlive it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub background: u32,
}

/// Range is a run of bytes in a raw stream.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "camelCase")]
pub struct Range {
    /// `stream` is the stream that contains it.
    pub stream: Stream,
    /// `offset` is where it starts.
    pub offset: i64,
    /// `bytes` is its length.
    pub bytes: u64,
}

/// Match is one line that a search found.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "camelCase")]
pub struct Match {
    /// `stream` is the stream that contains it.
    pub stream: Stream,
    /// `line` counts from 1.
    pub line: u64,
    /// `offset` is where the line starts in the raw stream.
    pub offset: i64,
    /// `text` is the cleaned line, with its context lines.
    pub text: String,
}

/// Ended is a shell that exited while no call was waiting on it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "camelCase")]
pub struct Ended {
    /// `shell_id` names it in messages.
    pub shell_id: String,
    /// `command` is clipped at 80 bytes.
    pub command: String,
    /// `status` is how it ended.
    pub status: Status,
    /// `exit_code` is not set if it died of a signal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit_code: Option<i32>,
    /// `name` is the name that it was started under, if any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

/// `Reply` is the reply to a start or a message.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    /// `shell_id` names the shell in later messages.
    pub shell_id: String,
    /// `mode` is set by start only: sync if the shell has exited, and async if not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Option<Mode>,
    /// `status` is where the shell stands.
    pub status: Status,
    /// `completed` means that the shell has exited, whatever its status.
    pub completed: bool,
    /// `stdout` is the standard output that no earlier reply returned.
    pub stdout: String,
    /// `stderr` is the standard error that no earlier reply returned.
    pub stderr: String,
    /// Exit is how the shell ended.
    #[serde(flatten)]
    pub exit: Exit,
    /// `waiting_for_input` means that the shell is blocked reading stdin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting_for_input: bool,
    /// `matched` means that `wait_for` matched or `wait_for_port` listens.
    #[serde(default, skip_serializing_if = "is_default")]
    pub matched: bool,
    /// `more` means that output which did not fit is still to be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: bool,
    /// `binary` means that some bytes were replaced by U+FFFD.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binary: bool,
    /// `timed_out` means that `kill_after` ran out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timed_out: bool,
    /// `call_expiring` means that the tool call has used up its maxWait. The
    /// plugin should answer now, with the id of the shell to resume from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call_expiring: bool,
    /// `omitted` lists the ranges of the raw streams that this reply skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: Vec<Range>,
    /// `next_offset` is where a re-read by `offset` goes on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_offset: Option<i64>,
    /// `match_count` is how many lines a search matched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub match_count: Option<u64>,
    /// `matches` has as many of the matching lines as fit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub matches: Vec<Match>,
    /// `warning` reports trouble of the host's that affects this shell, such as a full temporary folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub warning: Option<String>,
    /// `hint` is a sentence or two for a model: what probably went wrong, and what
    /// mends it. Ordinary replies have none. Programs must not parse it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hint: Option<String>,
    /// `exceeded` is "memory" or "processes" if the host terminated the shell for passing that limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exceeded: Option<String>,
    /// `cwd` is the folder in which a command of a session ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
    /// `reused` means that nothing was started, since a shell of that name was live.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reused: bool,
    /// `ended` tells, once each, of up to 10 other shells that a reply had shown running and that have since exited.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended: Vec<Ended>,
    /// `ports` lists the TCP ports that the shell listens on. They are looked up when a wait ends by `timeout` or `wait_for_port`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ports: Vec<u16>,
    /// `notable` has up to 5 lines that look like errors, from the omitted output of a command that failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notable: Vec<Match>,
}

/// Process is one shell in a list.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "camelCase")]
pub struct Process {
    /// `id` names the shell in messages.
    pub id: String,
    /// `status` is where it stands.
    pub status: Status,
    /// `command` is clipped at 500 bytes.
    pub command: String,
    /// `description` says why it runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// `plugin` is the plugin that started it.
    pub plugin: String,
    /// `pid` is the id of its first process, if it had one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pid: Option<u32>,
    /// `start_time` is in ISO 8601 and UTC.
    pub start_time: String,
    /// `end_time` is like `start_time`, and is not set while the shell runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub end_time: Option<String>,
    /// `runtime` is in seconds, to two decimals.
    pub runtime: f64,
    /// Exit is how it ended.
    #[serde(flatten)]
    pub exit: Exit,
    /// `error` says why the shell could not be started or ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// `stdout` is its standard output, in a verbose list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stdout: Option<String>,
    /// `stderr` is its standard error, in a verbose list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stderr: Option<String>,
    /// `name` is the name that it was started under, if any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// `session` is the session that it runs in, if any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<String>,
    /// `waiting_for_input` means that it is blocked reading stdin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting_for_input: bool,
    /// `ports` lists the TCP ports that a live shell listens on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ports: Vec<u16>,
    /// `cpu_seconds` is the processor time that a live shell's processes have used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cpu_seconds: Option<f64>,
    /// `memory_bytes` is the memory that a live shell's processes use.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory_bytes: Option<i64>,
}

/// ListReply is the reply to a list.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
#[serde(rename_all = "camelCase")]
pub struct ListReply {
    /// `processes` is ordered oldest first, and never null.
    pub processes: Vec<Process>,
    /// `count` is how many are listed.
    pub count: u32,
    /// `total` is how many there were before the request's `limit`.
    pub total: u32,
}
