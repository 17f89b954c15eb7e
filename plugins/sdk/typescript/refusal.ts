import type { Code } from "./types";

/** The host's codes and the kit's own. */
export type RefusalCode =
  | Code
  /** From `run` and `resume`: the call used up its maxWait, and the shell runs on. */
  | "unfinished"
  /** From `run` and `resume`: the host no longer retains all of the output. */
  | "output_lost"
  /** Anything else. */
  | "failed";

/**
 * A request that was not carried out. A tool that throws one answers with its code and message.
 * Any other exception is a fault of the plugin's: the call is `plugin_failed`, and its shells end.
 */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: RefusalCode;
  /** The shell concerned, if there is one. */
  readonly shellId: string | undefined;
  /** With `approval_needed`, it names the question to shellhost approve. */
  readonly approvalId: string | undefined;

  constructor(code: RefusalCode, message: string, about: { shellId?: string; approvalId?: string } = {}) {
    super(message);
    this.code = code;
    this.shellId = about.shellId;
    this.approvalId = about.approvalId;
  }

  toJSON(): object {
    return { error: this.message, code: this.code, shellId: this.shellId, approvalId: this.approvalId };
  }
}
