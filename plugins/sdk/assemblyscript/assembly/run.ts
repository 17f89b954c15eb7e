import { Bytes, decodeLossy } from "./bytes";
import { Refusal, Result } from "./error";
import { message, start } from "./host";
import { Code, Exit, Format, MessageRequest, Options, Overflow, Reply, StartRequest, Stream } from "./types";

/** All that a finished command wrote, byte for byte, and how it ended. */
export class Output extends Exit {
  shellId: string;
  /** `killAfter` ran out. */
  timedOut: bool;

  constructor(
    last: Reply,
    public stdout: Uint8Array,
    public stderr: Uint8Array,
  ) {
    super(last.toJson());
    this.shellId = last.shellId;
    this.timedOut = last.timedOut;
  }

  get stdoutText(): string {
    return decodeLossy(this.stdout);
  }

  get stderrText(): string {
    return decodeLossy(this.stderr);
  }
}

/** An hour: in effect, until the call's maxWait. */
const LONG_WAIT = 3_600_000;

/**
 * Runs a command to its end and collects its complete, exact output. A non-zero exit is no error.
 * It closes stdin, and overwrites the request's options about waiting and output.
 *
 * If the host dropped any output, it ends the shell and fails with Code.OutputLost. If the tool call
 * uses up its maxWait, it fails with Code.Unfinished and a shellId for `resume`.
 */
export function run(request: StartRequest): Result<Output> {
  makeExact(request);
  request.closeStdin = true;
  const next = new MessageRequest();
  makeExact(next);
  const stdout = new Bytes();
  const stderr = new Bytes();
  let result = start(request);
  while (true) {
    let error = unfinished(result);
    if (!error) error = gap(result);
    if (error) return new Result<Output>(null, error);

    const reply = result.value;
    stdout.appendBase64(reply.stdout);
    stderr.appendBase64(reply.stderr);
    if (reply.completed && !reply.more) return new Result<Output>(new Output(reply, stdout.view(), stderr.view()));
    next.shellId = reply.shellId;
    result = message(next);
  }
}

/** Waits on for an unfinished shell, and returns its output from the first byte, as memory does not last between calls. */
export function resume(shellId: string): Result<Output> {
  while (true) {
    const result = message({ shellId, timeout: LONG_WAIT, maxOutput: 64 });
    let error = unfinished(result);
    if (error) return new Result<Output>(null, error);
    if (!result.value.completed) continue;

    const stdout = new Bytes();
    const stderr = new Bytes();
    error = reread(shellId, Stream.Stdout, stdout);
    if (!error) error = reread(shellId, Stream.Stderr, stderr);
    return new Result<Output>(error ? null : new Output(result.value, stdout.view(), stderr.view()), error);
  }
}

function makeExact(options: Options): void {
  options.timeout = LONG_WAIT;
  options.waitFor = "";
  options.waitForPort = 0;
  options.maxOutput = 1 << 20;
  options.overflow = Overflow.Keep;
  options.format = Format.Base64;
}

function reread(shellId: string, stream: string, bytes: Bytes): Refusal | null {
  const request: MessageRequest = { shellId, stream };
  makeExact(request);
  request.timeout = 0;
  do {
    request.offset = bytes.length;
    const result = message(request);
    const error = gap(result);
    if (error) return error;
    bytes.appendBase64(stream == Stream.Stdout ? result.value.stdout : result.value.stderr);
  } while (bytes.length > request.offset);
  return null;
}

function unfinished(result: Result<Reply>): Refusal | null {
  if (result.error || result.value.completed || !result.value.callExpiring) return result.error;
  const shellId = result.value.shellId;
  return new Refusal(Code.Unfinished, `the command outlasted this call and still runs as shell ${shellId}`, shellId);
}

function gap(result: Result<Reply>): Refusal | null {
  if (result.error || result.value.omitted.length == 0) return result.error;
  const shellId = result.value.shellId;
  const ended = message({ shellId, terminate: true });
  if (ended.error) return ended.error;
  const lost = result.value.omitted[0].bytes;
  const mend = "have it print less, or raise limits.outputPerStream";
  return new Refusal(Code.OutputLost, `${lost} bytes of the command's output were lost; ${mend}`, shellId);
}
