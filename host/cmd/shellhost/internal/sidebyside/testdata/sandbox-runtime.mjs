// Serves sandbox-runtime's library over JSON lines, as an agent that embeds it would use it.
// It is set up once, which is far faster than its command line.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const { SandboxManager } = await import(`${process.argv[2]}/node_modules/@anthropic-ai/sandbox-runtime/dist/index.js`);
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
});
for await (const request of createInterface({ input: process.stdin })) {
  const { id, params } = JSON.parse(request);
  const child = params.sandboxed
    ? spawn(await SandboxManager.wrapWithSandbox(params.line), { shell: true })
    : spawn("bash", ["-c", params.line]);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const exitCode = await new Promise((resolve) => child.on("close", resolve));
  if (params.sandboxed) SandboxManager.cleanupAfterCommand();
  console.log(JSON.stringify({ id, result: { exitCode, output } }));
}
await SandboxManager.reset();
