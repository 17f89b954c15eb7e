// Runs the one server that the operator configured. The plugin keeps no state: the server is
// whichever of its own shells is alive, and the host remembers how much of the log has been read.

import {
  Code, IntegerArgument, Json, ListReply, Match, MessageRequest, Refusal, Reply, Status, StringArgument, ToolResult,
  fail, list, message, ok, start, tool,
} from "../../sdk/assemblyscript/assembly";
import { Settings } from "./settings";

export { call_tool, list_tools } from "../../sdk/assemblyscript/assembly";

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
  const running = list({ status: Status.Running });
  if (running.error) return fail(running.error!);
  const shellId = newest(running.value);
  return shellId == "" ? launch(settings) : rejoin(shellId, settings);
}

function launch(settings: Settings): ToolResult {
  const started = start({
    command: settings.command,
    cwd: settings.cwd,
    description: "development server",
    waitFor: settings.ready,
    waitForPort: settings.port,
    timeout: timeout.value,
  });
  return started.error ? fail(started.error!) : readiness(started.value, started.value.matched, settings);
}

function rejoin(shellId: string, settings: Settings): ToolResult {
  // waitFor sees unread output only, and an earlier call may have read the ready line.
  let seen = false;
  if (settings.ready != "") {
    const found = message({ shellId, search: settings.ready });
    if (found.error) return fail(found.error!);
    seen = found.value.matchCount > 0;
  }
  const request: MessageRequest = { shellId, waitFor: settings.ready, waitForPort: settings.port, timeout: seen ? 0 : timeout.value };
  const reply = message(request);
  return reply.error ? fail(reply.error!) : readiness(reply.value, seen || reply.value.matched, settings);
}

function readiness(reply: Reply, ready: bool, settings: Settings): ToolResult {
  if (!isAlive(reply)) {
    const why = new Refusal(Code.Failed, "the server exited; see its output");
    return fail(report(why.toJson(), reply, "exited"));
  }
  return ok(report(Json.object(), reply, ready ? "ready" : "starting").setAny("port", settings.port));
}

function showLogs(): ToolResult {
  const all = list();
  if (all.error) return fail(all.error!);
  const shellId = newest(all.value);
  if (shellId == "") return fail(new Refusal(Code.NotFound, "the server has not been started; call start"));

  const request: MessageRequest = { shellId, search: search.value };
  if (!search.given) {
    request.waitFor = waitFor.value;
    request.timeout = !waitFor.given ? 0 : wait.given ? wait.value : 10_000;
  }
  const result = message(request);
  if (result.error) return fail(result.error!);
  const reply = result.value;
  const state = isAlive(reply) ? "running" : reply.status == Status.Terminated ? "stopped" : "exited";
  const json = report(Json.object(), reply, state);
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
  return stopped.isError ? stopped : launch(settings);
}

function stopServer(): ToolResult {
  const running = list({ status: Status.Running });
  if (running.error) return fail(running.error!);
  let json = Json.object().set("state", "stopped");
  // Two starts at once can leave two servers.
  const shells = running.value.processes;
  for (let i = 0; i < shells.length; i++) {
    const ended = message({ shellId: shells[i].id, terminate: true });
    if (ended.error) return fail(ended.error!);
    json = report(Json.object(), ended.value, "stopped");
  }
  return ok(json);
}

/** The id of the newest live shell, else of the newest, else "". */
function newest(shells: ListReply): string {
  const all = shells.processes;
  for (let i = all.length - 1; i >= 0; i--) {
    if (all[i].status == Status.Running || all[i].background > 0) return all[i].id;
  }
  return all.length ? all[all.length - 1].id : "";
}

/** A server that puts itself in the background outlives its shell. */
function isAlive(reply: Reply): bool {
  return !reply.completed || reply.background > 0;
}

function report(json: Json, reply: Reply, state: string): Json {
  json.set("state", state).set("shellId", reply.shellId);
  if (state == "exited" && reply.exitCode >= 0) json.set("exitCode", reply.exitCode);
  if (state == "exited") json.setAny("signal", reply.signal);
  json.setAny("stdout", reply.stdout).setAny("stderr", reply.stderr);
  // Without these, a search that ran out of time would pass for a whole one.
  return json.setAny("more", reply.more).setAny("warning", reply.warning).setAny("hint", reply.hint);
}
