// A tool's arguments are declared once, at the top of a file, and keep their values while it runs.

import { Json, JsonKind, isDecimal } from "./json";

export abstract class Argument {
  schema: Json;
  isRequired: bool = false;
  /** Whether the caller gave it. */
  given: bool = false;

  constructor(
    public name: string,
    type: string,
    description: string,
  ) {
    this.schema = Json.object().set("type", type).setAny("description", description);
  }

  /** Takes the value as a model typed it. Returns "", or what is wrong. */
  bind(json: Json): string {
    this.given = json.text != "" || json.items.length > 0;
    this.reset();
    if (!this.given) return this.isRequired ? `argument "${this.name}" is required` : "";
    const wanted = this.read(json);
    return wanted == "" ? "" : `argument "${this.name}" must be ${wanted}`;
  }

  protected abstract reset(): void;
  /** Returns "", or what the value must be. */
  protected abstract read(json: Json): string;
}

export class StringArgument extends Argument {
  value: string = "";
  private choices: string[] = [];

  constructor(
    name: string,
    description: string,
    private fallback: string = "",
  ) {
    super(name, "string", description);
    this.schema.setAny("default", fallback);
  }

  required(): StringArgument {
    this.isRequired = true;
    return this;
  }

  oneOf(choices: string[]): StringArgument {
    this.choices = choices;
    this.schema.set("enum", choices);
    return this;
  }

  protected reset(): void {
    this.value = this.fallback;
  }

  protected read(json: Json): string {
    this.value = json.text;
    if (this.choices.length == 0) return json.items.length ? "a string" : "";
    for (let i = 0; i < this.choices.length; i++) {
      this.value = this.choices[i];
      if (this.value.toLowerCase() == json.text.toLowerCase()) return "";
    }
    return "one of " + this.choices.join(", ");
  }
}

export class StringsArgument extends Argument {
  value: string[] = [];

  constructor(name: string, description: string) {
    super(name, "array", description);
    this.schema.set("items", Json.object().set("type", "string"));
  }

  required(): StringsArgument {
    this.isRequired = true;
    return this;
  }

  protected reset(): void {
    this.value = [];
  }

  protected read(json: Json): string {
    const items: Json[] = json.kind == JsonKind.Array ? json.items : [json];
    this.value = items.map<string>((item: Json): string => item.text);
    return items.every((item: Json): bool => item.kind == JsonKind.String || item.text != "") ? "" : "a list of strings";
  }
}

export class BooleanArgument extends Argument {
  value: bool = false;

  constructor(
    name: string,
    description: string,
    private fallback: bool = false,
  ) {
    super(name, "boolean", description);
    this.schema.setAny("default", fallback);
  }

  required(): BooleanArgument {
    this.isRequired = true;
    return this;
  }

  protected reset(): void {
    this.value = this.fallback;
  }

  protected read(json: Json): string {
    const word = json.text.trim().toLowerCase();
    this.value = word == "true";
    return this.value || word == "false" ? "" : "true or false";
  }
}

class NumericArgument<T> extends Argument {
  value: T = 0;

  constructor(
    name: string,
    description: string,
    private fallback: T = 0,
  ) {
    super(name, isInteger<T>() ? "integer" : "number", description);
    this.schema.setAny("default", fallback);
  }

  required(): NumericArgument<T> {
    this.isRequired = true;
    return this;
  }

  range(minimum: T, maximum: T): NumericArgument<T> {
    this.schema.set("minimum", minimum).set("maximum", maximum);
    return this;
  }

  protected reset(): void {
    this.value = this.fallback;
  }

  protected read(json: Json): string {
    const word = json.text.trim();
    const number = isDecimal(word) ? parseFloat(word) : NaN;
    if (isInteger<T>() && (floor(number) != number || abs(number) > f64.MAX_SAFE_INTEGER)) return "an integer";
    if (!isFinite(number)) return "a number";
    const minimum = this.schema.get("minimum");
    const maximum = this.schema.get("maximum");
    if (number < minimum.number(-Infinity)) return "at least " + minimum.text;
    if (number > maximum.number(Infinity)) return "at most " + maximum.text;
    this.value = <T>number;
    return "";
  }
}

export class IntegerArgument extends NumericArgument<i64> {}

export class NumberArgument extends NumericArgument<f64> {}
