// Runs the one server that the operator configured. The plugin keeps no state: the server is
// its shell of one name, and the host remembers how much of the log has been read.

import {
  Code, IntegerArgument, Json, Match, MessageRequest, Refusal, Reply, Result, Status, StringArgument, ToolResult,
  fail, message, ok, start, tool,
} from "../../sdk/assemblyscript/assembly";
import { Settings } from "./settings";

export { call_tool, list_tools } from "../../sdk/assemblyscript/assembly";

/** The host keeps at most one live shell of a name, however many calls start it at once. */
const name = "devserver";
/** The ms between two looks for a port that is not known beforehand. */
const lookEvery: i64 = 250;
/** The most ms to wait for a port once the output has matched `ready`, since a server may print that just before it listens. */
const listenWithin: i64 = 2000;

const timeout = new IntegerArgument("timeout", "Most ms to wait until it is ready.", 50_000).range(0, 600_000);
const wait = new IntegerArgument("wait", "Most ms to wait for waitFor. Default 10000 with it.").range(0, 600_000);
const waitFor = new StringArgument("waitFor", "Wait until new output matches this RE2 pattern, such as a rebuild's last line.");
const search = new StringArgument("search", "Instead of new lines, find this RE2 pattern in the whole log.");

tool(
  "start",
  "Start the project's server unless it runs, and wait until it is ready. If the state is still starting, call again.",
  [timeout],
  startServer,
);
tool("logs", "What the server has printed since the last call, and whether it still runs.", [waitFor, wait, search], showLogs).readOnly();
tool("restart", "Stop the server, start it afresh and wait until it is ready.", [timeout], restartServer);
tool("stop", "Stop the server and all that it started.", [], stopServer);

function startServer(): ToolResult {
  const settings = new Settings();
  if (settings.error) return fail(settings.error!);
  const started = start({
    name,
    command: settings.command,
    cwd: settings.cwd,
    description: "development server",
    waitFor: settings.ready,
    waitForPort: settings.port,
    timeout: settings.anyPort ? 0 : timeout.value,
  });
  const refusal = started.error;
  if (refusal) {
    if ((refusal.code == Code.Invalid || refusal.code == Code.Denied) && isLive()) refusal.message += ". A server from before the settings changed still runs: call restart or stop";
    return fail<Refusal>(refusal);
  }
  const result = settings.anyPort ? awaitAnyPort(started.value) : started;
  if (result.error) return fail(result.error!);
  const reply = result.value;
  const mayListenSoon = settings.ready != "" && reply.matched && !reply.reused;
  publishPorts(reply, mayListenSoon ? min(timeout.value, listenWithin) : 0);
  return readiness(reply, settings);
}

/** Waits until the server listens on any port, and returns a reply with all that `first` and later ones have told. */
function awaitAnyPort(first: Reply): Result<Reply> {
  const ports = awaitPorts(first, timeout.value);
  const last = message({ shellId: first.shellId, waitForPort: ports.length ? ports[0] : 0, timeout: 0 });
  if (last.error) return last;
  last.value.stdout = first.stdout + last.value.stdout;
  last.value.stderr = first.stderr + last.value.stderr;
  advise(last.value, first.hint);
  return last;
}

/** Returns the server's ports as soon as it has any, or none after `most` ms. The host's hints are added to `reply`. */
function awaitPorts(reply: Reply, most: i64): i32[] {
  let left = most;
  while (true) {
    // A wait for any one port makes the host list them all, and is not ended by a server that reads its input.
    const looked = peek(reply.shellId, 1, min(left, lookEvery));
    if (looked.error) return [];
    const now = looked.value;
    if (!now.callExpiring) advise(reply, now.hint);
    left -= lookEvery;
    if (now.ports.length || left <= 0 || now.callExpiring || !isAlive(now)) return now.ports;
  }
}

/**
 * Makes each of the server's ports reachable from the user's browser, and lists them in `reply`.
 * A sandbox publishes only the ports that a call has waited for.
 */
function publishPorts(reply: Reply, most: i64): void {
  if (!isAlive(reply)) return;
  reply.ports = awaitPorts(reply, most);
  for (let i = 0; i < reply.ports.length; i++) {
    const looked = peek(reply.shellId, reply.ports[i]);
    if (!looked.error && !looked.value.callExpiring) advise(reply, looked.value.hint);
  }
}

/** Asks where a shell stands, and leaves its output unread. */
function peek(shellId: string, waitForPort: i32 = 0, timeout: i64 = 0): Result<Reply> {
  return message({ shellId, waitForPort, timeout, offset: -1 });
}

function isLive(): bool {
  const looked = peek(name);
  return !looked.error && isAlive(looked.value);
}

function readiness(reply: Reply, settings: Settings): ToolResult {
  if (!isAlive(reply)) {
    const state = stateOf(reply);
    const why = new Refusal(Code.Failed, state == "stopped" ? "the server was stopped before it was ready" : "the server exited; see its output");
    const output = (reply.stdout + reply.stderr).toLowerCase();
    if (output.includes("eaddrinuse") || output.includes("already in use")) {
      advise(reply, "Another program has its port, perhaps the user's own copy of this server. This plugin cannot stop that one.");
    }
    return fail(report(why.toJson(), reply, state));
  }
  const ports = reply.ports;
  const port = settings.port ? settings.port : ports.length == 1 ? ports[0] : 0;
  if (!reply.matched && settings.port && ports.length) {
    advise(reply, `It listens on ${ports.join(", ")}, but not on ${port}, the port in this plugin's config. ` +
      `If its output says that it is up, it will stay starting: another program has ${port}, or the config is wrong.`);
  } else if (!reply.matched && reply.callExpiring) {
    advise(reply, "With this plugin, that is start.");
  }
  const json = report(Json.object(), reply, reply.matched ? "ready" : "starting").setAny("port", port);
  return ok(ports.length == 1 && ports[0] == port ? json : json.setAny("ports", ports));
}

function advise(reply: Reply, hint: string): void {
  if (reply.hint.includes(hint)) return;
  reply.hint = reply.hint == "" ? hint : reply.hint + " " + hint;
}

function showLogs(): ToolResult {
  const request: MessageRequest = { shellId: name, search: search.value };
  if (!search.given) {
    request.waitFor = waitFor.value;
    request.timeout = !waitFor.given ? 0 : wait.given ? wait.value : 10_000;
  }
  const result = message(request);
  const refusal = result.error;
  if (refusal) return fail<Refusal>(refusal.code == Code.NotFound ? new Refusal(Code.NotFound, "the server has not been started; call start") : refusal);
  const reply = result.value;
  publishPorts(reply, 0); // It may have opened another since it was ready.
  const json = report(Json.object(), reply, stateOf(reply));
  if (search.given) {
    const lines = reply.matches.map<Json>((match: Match): Json => {
      return Json.object().set("stream", match.stream).set("line", match.line).set("text", match.text);
    });
    return ok(json.set("matchCount", reply.matchCount).set("matches", lines));
  }
  return ok(waitFor.given ? json.set("matched", reply.matched) : json);
}

function restartServer(): ToolResult {
  // Checked first, so that bad settings do not cost a running server.
  const settings = new Settings();
  if (settings.error) return fail(settings.error!);
  const stopped = stopServer();
  return stopped.isError ? stopped : startServer();
}

function stopServer(): ToolResult {
  const looked = peek(name);
  const refusal = looked.error;
  if (refusal && refusal.code != Code.NotFound) return fail<Refusal>(refusal);
  if (refusal || !isAlive(looked.value)) return ok(Json.object().set("state", "stopped"));
  const ended = message({ shellId: looked.value.shellId, terminate: true });
  return ended.error ? fail(ended.error!) : ok(report(Json.object(), ended.value, "stopped"));
}

function stateOf(reply: Reply): string {
  return isAlive(reply) ? "running" : reply.status == Status.Terminated ? "stopped" : "exited";
}

/** A server that puts itself in the background outlives its shell. */
function isAlive(reply: Reply): bool {
  return !reply.completed || reply.background > 0;
}

function report(json: Json, reply: Reply, state: string): Json {
  json.set("state", state).set("shellId", reply.shellId);
  if (state == "exited" && reply.exitCode >= 0) json.set("exitCode", reply.exitCode);
  if (state == "exited") json.setAny("signal", reply.signal);
  json.setAny("stdout", reply.stdout).setAny("stderr", reply.stderr).setAny("notable", reply.notable);
  // Without these, a search that ran out of time would pass for a whole one.
  return json.setAny("more", reply.more).setAny("warning", reply.warning).setAny("hint", reply.hint);
}
