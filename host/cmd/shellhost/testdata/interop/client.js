// Drives a host with the TypeScript SDK. The argument is its URL, or the command to launch.
// Once it has listed the tools, the SDK validates every result against its tool's outputSchema.
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const target = process.argv[2];
const transport = target.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(target), {
      requestInit: { headers: { Authorization: `Bearer ${process.env.SHELLHOST_TOKEN}` } },
    })
  : new StdioClientTransport({ command: target, args: ["serve", "--sandbox=false"], env: process.env, stderr: "ignore" });
const client = new Client({ name: "interop", version: "1" });
await client.connect(transport);

const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name).sort(), ["listShells", "shellMessage", "shellStart"]);
assert.ok(tools.every((tool) => tool.outputSchema));

async function call(name, args, options) {
  const result = await client.callTool({ name, arguments: args }, undefined, options);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  assert.equal(result.isError ?? false, "code" in result.structuredContent);
  return result.structuredContent;
}

// Each shape of reply.
assert.equal((await call("shellStart", { command: "echo é; exit 3" })).stdout, "é\n");
assert.equal((await call("shellStart", { command: "kill -KILL $$" })).signal, "SIGKILL");
const long = await call("shellStart", { command: "seq 20000" });
assert.equal(long.omitted.length, 1);
assert.equal((await call("shellMessage", { shellId: long.shellId, search: "^1234$" })).matches[0].line, 1234);
assert.equal((await call("shellMessage", { shellId: long.shellId, offset: 0, maxOutput: 64 })).nextOffset, 64);
const { shellId } = await call("shellStart", { command: "cat", timeout: 0 });
assert.equal((await call("shellMessage", { shellId, stdin: "hi", waitFor: "hi\n" })).stdout, "hi\n");
assert.equal((await call("shellMessage", { shellId, terminate: true })).status, "terminated");
assert.ok((await call("listShells", { verbose: true })).processes.some((entry) => entry.stdout === "hi\n"));
assert.equal((await call("shellStart", { argv: ["no-such-program"] })).code, "spawn_failed");
assert.equal((await call("shellMessage", { shellId: "none" })).code, "not_found");
assert.equal((await call("listShells", { status: "asleep" })).code, "invalid");

// The first progress notification cancels the call, which ends its shell.
const abort = new AbortController();
await assert.rejects(
  call("shellStart", { command: "sleep 600", timeout: 600000 }, { signal: abort.signal, onprogress: () => abort.abort("progress") }),
  /progress/,
);
while ((await call("listShells", { status: "running" })).count > 0) await pause(20);

await client.close();
