import { Host } from "@extism/as-pdk";
import { Argument } from "./arguments";
import { encodeBase64 } from "./bytes";
import { Refusal } from "./error";
import { toBlock } from "./host";
import { Json, JsonKind } from "./json";
import { Code } from "./types";

/** The content blocks that the present call has attached. */
let images: Json[] = [];

/**
 * Adds an image to the result of the present call, after its text, even if the tool then fails.
 * The type is one such as "image/png". A tool with nothing else to say answers `ok("")`.
 */
export function attachImage(mimeType: string, data: Uint8Array): void {
  images.push(Json.object().set("type", "image").set("mimeType", mimeType).set("data", encodeBase64(data)));
}

/** What a tool answers. An object becomes `structuredContent`; any other value, text. */
export class ToolResult {
  constructor(
    public value: Json,
    public isError: bool,
  ) {}

  toJson(): Json {
    const value = this.value;
    const json = Json.object().setAny("isError", this.isError);
    if (value.kind == JsonKind.Object) {
      json.set("structuredContent", value);
      if (images.length == 0) return json; // The host fills in the text.
    }
    const text = value.kind == JsonKind.String ? value.text : value.toString();
    if (text == "" && images.length > 0) return json.set("content", images);
    const content: Json[] = [Json.object().set("type", "text").set("text", text)];
    return json.set("content", content.concat(images));
  }
}

/** Answers with anything that `Json.from` takes. */
export function ok<T>(value: T): ToolResult {
  return new ToolResult(Json.from(value), false);
}

/** Answers with an error: a Refusal, or anything else that `Json.from` takes. */
export function fail<T>(error: T): ToolResult {
  return new ToolResult(Json.from(error), true);
}

export class Tool {
  private isReadOnly: bool = false;
  private hints: Json = Json.object();
  private output: Json = new Json();

  constructor(
    public name: string,
    private description: string,
    private args: Argument[],
    private handler: () => ToolResult,
  ) {}

  /** Tells clients that the tool changes nothing, so that they may call it without asking. */
  readOnly(): Tool {
    this.isReadOnly = true;
    return this;
  }

  /** Adds a hint for MCP clients to the tool's `_meta`, such as `anthropic/alwaysLoad`. */
  meta<T>(key: string, value: T): Tool {
    this.hints.set(key, value);
    return this;
  }

  /** Gives the tool an output schema: JSON text with `"type": "object"`. Clients may refuse a result that does not keep to it. */
  outputSchema(text: string): Tool {
    const schema = Json.parse(text);
    if (!schema) throw new Error(`the outputSchema of tool ${this.name} is not JSON`);
    this.output = schema;
    return this;
  }

  toJson(): Json {
    const properties = Json.object();
    const required: string[] = [];
    for (let i = 0; i < this.args.length; i++) {
      properties.set(this.args[i].name, this.args[i].schema);
      if (this.args[i].isRequired) required.push(this.args[i].name);
    }
    const schema = Json.object().set("type", "object").set("properties", properties).setAny("required", required);
    const json = Json.object().set("name", this.name).set("description", this.description).set("inputSchema", schema);
    if (!this.output.isNull) json.set("outputSchema", this.output);
    if (this.hints.keys.length) json.set("_meta", this.hints);
    return this.isReadOnly ? json.set("annotations", Json.object().set("readOnlyHint", true)) : json;
  }

  call(given: Json): ToolResult {
    if (given.kind != JsonKind.Object && !given.isNull) return invalid("the arguments must be an object");
    const names = this.args.map<string>((arg: Argument): string => arg.name);
    for (let i = 0; i < given.keys.length; i++) {
      if (names.includes(given.keys[i])) continue;
      return invalid(`unknown argument "${given.keys[i]}"; this tool takes ${names.length ? names.join(", ") : "none"}`);
    }
    for (let i = 0; i < names.length; i++) {
      const problem = this.args[i].bind(given.get(names[i]));
      if (problem != "") return invalid(problem);
    }
    const result = this.handler();
    if (this.output.isNull || result.isError || result.value.kind == JsonKind.Object) return result;
    return fail(new Refusal(Code.Failed, "the tool has an output schema, but returned no object"));
  }
}

const tools: Tool[] = [];

/** Declares a tool. Call it at the top level. The handler runs once `args` have checked values. */
export function tool(name: string, description: string, args: Argument[], handler: () => ToolResult): Tool {
  const declared = new Tool(name, description, args, handler);
  tools.push(declared);
  return declared;
}

export function list_tools(): i32 {
  return answer(Json.object().set("tools", tools));
}

export function call_tool(): i32 {
  const result = dispatch().toJson();
  images = [];
  return answer(result);
}

function dispatch(): ToolResult {
  const input = Json.parse(Host.inputString());
  if (!input) return invalid("the arguments are unreadable, or nested too deep");
  const request = input.get("request");
  const name = request.get("name").text;
  for (let i = 0; i < tools.length; i++) {
    if (tools[i].name == name) return tools[i].call(request.get("arguments"));
  }
  return invalid(`unknown tool "${name}"`);
}

function invalid(message: string): ToolResult {
  return fail(new Refusal(Code.Invalid, message));
}

function answer(json: Json): i32 {
  Host.outputMemory(toBlock(json.toString()));
  return 0;
}
