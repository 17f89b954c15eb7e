import { type Outcome, Refusal, type Sink } from "../../sdk/typescript";
import { excerpt, lastWords } from "./excerpt";
import type { Failure, Report } from "./report";

const defaultOutput = 1200;
const leastOutput = 200;
const mostListed = 20;
const mostConsole = 1 << 17;

/** How much of the failures to report. */
export interface View {
  only?: string | undefined;
  maxOutput?: number | undefined;
}

type Result = "passed" | "failed" | "skipped" | "errors" | "xfailed" | "xpassed";

/** A line from runner.py. */
type Event =
  | { event: "importing" | "start" | "finish"; test: string }
  | { event: "result"; test: string; outcome: Result; phase?: string; trace?: string; printed?: string }
  | { event: "uncollected"; test: string; trace: string; printed: string }
  | { event: "collected" | "deselected"; count: number }
  | { event: "unusable"; cause: string }
  | { event: "done" };

/** Tallies the events of one run. It keeps output only for the failures that it lists. */
export class Suite implements Sink {
  readonly #only: string;
  readonly #limit: number;
  readonly #decoders = { events: new TextDecoder(), console: new TextDecoder() };
  #partialLine = "";
  /** The end of what pytest and the tests printed. */
  #console = "";

  readonly #tests: Report["tests"] = { passed: 0, failed: 0, skipped: 0 };
  readonly #files = new Map<string, keyof Report["files"]>();
  readonly #failures: Failure[] = [];
  readonly #collectionErrors: Failure[] = [];
  #notListed = 0;
  /** The tests in progress, each with whether it has had a result. */
  readonly #running = new Map<string, boolean>();
  #importing: string | undefined;
  #collected = 0;
  #finished = 0;
  #isDone = false;

  constructor({ only = "", maxOutput }: View) {
    this.#only = only;
    this.#limit = Math.max(maxOutput || defaultOutput, leastOutput);
  }

  stdout(piece: Uint8Array): void {
    const lines = (this.#partialLine + this.#decoders.events.decode(piece, { stream: true })).split("\n");
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      // A sitecustomize.py may print before the runner has taken standard output for itself.
      const at = line.indexOf('{"event": "');
      if (at >= 0) this.#add(JSON.parse(line.slice(at)));
    }
  }

  stderr(piece: Uint8Array): void {
    this.#console = (this.#console + this.#decoders.console.decode(piece, { stream: true })).slice(-mostConsole);
  }

  #add(event: Event): void {
    switch (event.event) {
      case "start":
        this.#running.set(event.test, false);
        break;
      case "result": {
        if (this.#running.has(event.test)) this.#running.set(event.test, true);
        else this.#importing = undefined;
        this.#count(event.test, event.outcome);
        const phase = event.phase === "setup" || event.phase === "teardown" ? event.phase : undefined;
        if (event.trace !== undefined) this.#list(this.#failures, event.test, event.trace, event.printed, phase);
        break;
      }
      case "finish":
        if (this.#running.delete(event.test)) this.#finished++;
        break;
      case "importing":
        this.#importing = event.test;
        break;
      case "uncollected":
        this.#importing = undefined;
        this.#count(event.test, "errors");
        this.#list(this.#collectionErrors, event.test, event.trace, event.printed);
        break;
      case "collected":
        this.#importing = undefined;
        this.#collected = event.count;
        break;
      case "deselected":
        if (event.count > 0) this.#tests.deselected = (this.#tests.deselected ?? 0) + event.count;
        break;
      case "unusable":
        throw new Refusal("failed", event.cause);
      case "done":
        this.#isDone = true;
    }
  }

  #count(test: string, outcome: Result): void {
    this.#tests[outcome] = (this.#tests[outcome] ?? 0) + 1;
    const file = fileOf(test);
    const soFar = this.#files.get(file);
    if (outcome === "failed" || outcome === "errors") this.#files.set(file, "failed");
    else if (!soFar || soFar === "skipped") this.#files.set(file, outcome === "skipped" ? "skipped" : "passed");
  }

  #list(to: Failure[], test: string, trace: string, printed = "", phase?: Failure["phase"]): void {
    if (to.length === mostListed || !test.includes(this.#only)) this.#notListed++;
    else to.push({ ...named(test), phase, output: excerpt(trace, printed, this.#limit) });
  }

  report(end: Outcome): Report {
    const isCutShort = end.status === "running" || (end.status === "terminated" && !end.timedOut);
    const inProgress = [...this.#running.keys(), ...(this.#importing ? [this.#importing] : [])];
    if (!isCutShort) this.#blame(end);
    const notRun = this.#collected - this.#finished - this.#running.size;
    if (notRun > 0) this.#tests.notRun = notRun;

    const files = { passed: 0, failed: 0, skipped: 0 };
    for (const outcome of this.#files.values()) files[outcome]++;
    // An exit code of 0 is not enough: a test can end the process with it, and an option can run nothing.
    const isWhole = this.#isDone && notRun <= 0 && this.#files.size > 0;
    let status: Report["status"] = end.exitCode === 0 && isWhole && files.failed === 0 ? "passed" : "failed";
    const ranNothing = (end.exitCode === 0 || end.exitCode === 5) && this.#isDone && this.#files.size === 0;
    if (ranNothing) status = "no_tests";
    if (isCutShort) status = end.status === "running" ? "running" : "stopped";
    const isExplained = end.exitCode === 1 && this.#isDone && files.failed > 0 && inProgress.length === 0;
    return {
      status,
      shellId: end.shellId,
      tests: this.#tests,
      files,
      collectionErrors: unlessEmpty(this.#collectionErrors),
      failures: unlessEmpty(this.#failures),
      notListed: this.#notListed || undefined,
      unfinished: isCutShort ? unlessEmpty(inProgress.slice(0, mostListed).map(named)) : undefined,
      output: ranNothing || (status === "failed" && !isExplained) ? this.#explain(end) : undefined,
      signal: status === "failed" && !end.timedOut ? end.signal : undefined,
      hint: status === "failed" ? end.hint : undefined,
    };
  }

  /** Fails what was in progress when pytest ended, as after a crash, a timeout or os._exit. */
  #blame(end: Outcome): void {
    for (const [test, hadResult] of this.#running) {
      this.#count(test, hadResult ? "errors" : "failed");
      this.#list(this.#failures, test, `${ending(end)} during this test`, "", hadResult ? "teardown" : undefined);
    }
    if (this.#importing) {
      this.#count(this.#importing, "errors");
      this.#list(this.#collectionErrors, this.#importing, `${ending(end)} while it imported this file`);
    }
  }

  #explain(end: Outcome): string {
    const cause = ending(end);
    return `${cause}\n${lastWords(this.#console, this.#limit - cause.length - 1)}`;
  }
}

function ending({ timedOut, signal, exitCode }: Outcome): string {
  if (timedOut) return "timeoutSeconds ran out";
  return signal ? `Python died of ${signal}` : `pytest exited with code ${exitCode}`;
}

function fileOf(test: string): string {
  const colons = test.indexOf("::");
  return colons < 0 ? test : test.slice(0, colons);
}

function named(test: string): Failure {
  const file = fileOf(test);
  return { file, test: test === file ? undefined : test };
}

function unlessEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined;
}
