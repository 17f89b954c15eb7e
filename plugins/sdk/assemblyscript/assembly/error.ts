import { Json } from "./json";

/** A request that was not carried out. A command that ran and failed is no refusal. */
export class Refusal extends Error {
  constructor(
    public code: string,
    message: string,
    /** The shell concerned, or "". */
    public shellId: string = "",
  ) {
    super(message);
    this.name = "Refusal";
  }

  toJson(): Json {
    return Json.object().set("error", this.message).set("code", this.code).setAny("shellId", this.shellId);
  }
}

/** A value or a Refusal. AssemblyScript cannot catch, so errors are returned, never thrown. */
export class Result<T> {
  constructor(
    private held: T | null,
    public error: Refusal | null = null,
  ) {}

  /** Check `error` first: with one, this traps. */
  get value(): T {
    const error = this.error;
    if (error) throw new Error("unchecked refusal: " + error.message);
    return this.held!;
  }
}
