import { Json } from "./json";

/** A request that was not carried out. A command that ran and failed is no refusal. */
export class Refusal extends Error {
  constructor(
    public code: string,
    message: string,
    /** The shell concerned, or "". */
    public shellId: string = "",
    /** With `Code.ApprovalNeeded`, names the question to `shellhost approve`. Otherwise "". */
    public approvalId: string = "",
  ) {
    super(message);
    this.name = "Refusal";
  }

  toJson(): Json {
    const json = Json.object().set("error", this.message).set("code", this.code);
    return json.setAny("shellId", this.shellId).setAny("approvalId", this.approvalId);
  }
}

/** A value or a Refusal. AssemblyScript cannot catch, so errors are returned, never thrown. */
export class Result<T> {
  constructor(
    private inner: T | null,
    public error: Refusal | null = null,
  ) {}

  /** Check `error` first: with one, this traps. */
  get value(): T {
    const error = this.error;
    if (error) throw new Error("unchecked refusal: " + error.message);
    return this.inner!;
  }
}
