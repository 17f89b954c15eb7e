import { message, start } from "./host";
import { Refusal } from "./refusal";
import type { ShellReply, StartRequest } from "./types";

/** How a command ended. */
export type Outcome = Pick<ShellReply, "shellId" | "status" | "exitCode" | "signal" | "timedOut" | "hint">;

/** Takes output as it arrives, in pieces that may split a line or a character. A stream with no function is discarded. */
export interface Sink {
  stdout?(piece: Uint8Array): void;
  stderr?(piece: Uint8Array): void;
}

/** All that a command wrote, byte for byte, and how it ended. */
export class Output {
  readonly shellId: string;
  readonly status: Outcome["status"];
  readonly exitCode: number | undefined;
  readonly signal: string | undefined;
  /** The request's `killAfter` ran out. */
  readonly timedOut: boolean;
  /** What the host takes to be the cause of a failure, such as the confinement, and its mend. */
  readonly hint: string | undefined;
  readonly stdout: Uint8Array;
  readonly stderr: Uint8Array;

  constructor(outcome: Outcome, stdout: Uint8Array, stderr: Uint8Array) {
    this.shellId = outcome.shellId;
    this.status = outcome.status;
    this.exitCode = outcome.exitCode;
    this.signal = outcome.signal;
    this.timedOut = outcome.timedOut ?? false;
    this.hint = outcome.hint;
    this.stdout = stdout;
    this.stderr = stderr;
  }

  /** Standard output as text, with U+FFFD for invalid bytes. */
  get stdoutText(): string {
    return text(this.stdout);
  }

  /** Standard error as text, with U+FFFD for invalid bytes. */
  get stderrText(): string {
    return text(this.stderr);
  }

  /** Throws a `Refusal` that quotes the last of standard error, unless the exit code was 0. */
  check(): this {
    if (this.status === "completed") return this;
    let end = this.signal ? `died of ${this.signal}` : "failed";
    if (this.exitCode !== undefined) end = `exited with code ${this.exitCode}`;
    const tail = text(this.stderr.subarray(-2000)).trim();
    throw new Refusal("failed", `the command ${end}${tail && `: ${tail}`}`);
  }

  /** A tool that returns an Output answers with text, and not with a number for each byte. */
  toJSON(): object {
    return { ...this, stdout: this.stdoutText, stderr: this.stderrText };
  }
}

/**
 * Starts a command, blocks until its end, and returns its complete, exact output. A command that
 * fails is no error: see `status` and `check`. It gets no input but `stdinContent`, and the
 * request's options for waiting and rendering are ignored.
 *
 * It throws the host's `Refusal`, or one with the code `output_lost` or `unfinished`.
 * Only the last leaves the shell running; pass its `shellId` to `resume` in a later call.
 */
export function run(request: StartRequest): Output {
  return collect((sink) => runInto(request, sink));
}

/** Goes on where `run` or `resume` was `unfinished`, and returns the output from its first byte. */
export function resume(shellId: string): Output {
  return collect((sink) => resumeInto(shellId, sink));
}

/** As many bytes as a reply can carry, none changed or skipped. */
const exact = { maxOutput: 1 << 20, overflow: "keep", format: "base64" } as const;

/** An hour, so that the host's maxWait is what ends a wait. */
const timeout = 60 * 60 * 1000;

/** Like `run`, for output too large to buffer. An exception from the sink ends the shell. */
export function runInto(request: StartRequest, sink: Sink): Outcome {
  const closeStdin = !request.stdinContent;
  let reply = start({ ...request, ...exact, timeout, closeStdin, waitFor: undefined, waitForPort: undefined });
  try {
    write(reply, sink);
    while (reply.completed ? reply.more : !reply.callExpiring) {
      reply = message({ shellId: reply.shellId, ...exact, timeout });
      write(reply, sink);
    }
  } catch (error) {
    abandon(reply, error);
  }
  return outcomeOf(reply);
}

/** Like `resume`, for output too large to buffer. All of standard output comes before standard error. */
export function resumeInto(shellId: string, sink: Sink): Outcome {
  // The status is taken before the output, so that "exited" means that the output is whole.
  let reply: ShellReply;
  do {
    reply = message({ shellId, timeout, maxOutput: 64, format: "base64" });
  } while (!reply.completed && !reply.callExpiring);
  try {
    for (const stream of ["stdout", "stderr"] as const) {
      for (let offset = 0; ; ) {
        const piece = message({ shellId: reply.shellId, stream, offset, ...exact });
        write(piece, sink);
        if (piece.nextOffset === undefined || piece.nextOffset <= offset) break;
        offset = piece.nextOffset;
      }
    }
  } catch (error) {
    abandon(reply, error);
  }
  return outcomeOf(reply);
}

function write({ shellId, omitted, stdout, stderr }: ShellReply, sink: Sink): void {
  const gap = omitted?.[0];
  if (gap) {
    const cause = "the command wrote more than the host retains (limits outputPerStream and outputTotal)";
    const what = `${gap.bytes} bytes of ${gap.stream} were dropped at offset ${gap.offset}`;
    throw new Refusal("output_lost", `${what}: ${cause}`, { shellId });
  }
  if (stdout) sink.stdout?.(Uint8Array.fromBase64(stdout));
  if (stderr) sink.stderr?.(Uint8Array.fromBase64(stderr));
}

/** Ends a shell whose output nobody will collect, and throws the cause. */
function abandon({ shellId, completed }: ShellReply, cause: unknown): never {
  try {
    if (!completed) message({ shellId, terminate: true, maxOutput: 64 });
  } catch (error) {
    console.warn(`shell ${shellId} could not be ended:`, error);
  }
  throw cause;
}

function outcomeOf(reply: ShellReply): Outcome {
  const { shellId, completed, status, exitCode, signal, timedOut, hint } = reply;
  if (!completed) throw new Refusal("unfinished", `the command is still running as shell ${shellId}`, { shellId });
  return { shellId, status, exitCode, signal, timedOut, hint } as Outcome;
}

function collect(fill: (sink: Sink) => Outcome): Output {
  const stdout: Uint8Array[] = [];
  const stderr: Uint8Array[] = [];
  const outcome = fill({ stdout: (piece) => stdout.push(piece), stderr: (piece) => stderr.push(piece) });
  return new Output(outcome, join(stdout), join(stderr));
}

function join(pieces: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

function text(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}
