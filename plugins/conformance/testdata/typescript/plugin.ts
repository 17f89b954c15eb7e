// The conformance plugin, written with the TypeScript kit. The suite says what each tool must do.

import * as z from "zod";
import * as sh from "../../../sdk/typescript";

sh.tool(
  {
    name: "echo",
    description: "Return the arguments.",
    input: z.object({
      text: z.string().describe("Any text."),
      count: z.int().min(1).max(100).default(7),
      ratio: z.number().default(0),
      flag: z.boolean().default(false),
      words: z.array(z.string()).default([]),
      stream: z.enum(["stdout", "stderr"]).default("stdout"),
    }),
    readOnly: true,
    meta: { "example.com/rank": 1 },
  },
  (args) => args,
);

const input = z
  .object({
    command: z.string(),
    argv: z.array(z.string()),
    shellId: z.string(),
    stdin: z.string(),
    terminate: z.boolean(),
    timeout: z.int(),
    format: z.enum(["text", "raw", "base64"]),
    status: z.enum(["running", "completed", "error", "terminated"]),
  })
  .partial();

function startRequest({ command, argv, stdin, timeout, format }: z.output<typeof input>): sh.StartRequest {
  return { command, argv, stdinContent: stdin, timeout, format };
}

sh.tool({ name: "start", description: "Start a shell.", input }, (args) => sh.start(startRequest(args)));
sh.tool({ name: "message", description: "Message a shell.", input }, ({ shellId, stdin, terminate, timeout, format }) =>
  sh.message({ shellId, stdin, terminate, timeout, format }),
);
sh.tool({ name: "list", description: "List shells.", input }, ({ status }) => sh.list({ status }));
sh.tool({ name: "run", description: "Run a command to its end.", input }, (args) =>
  summarize(sh.run(startRequest(args))),
);
sh.tool({ name: "resume", description: "Resume a run.", input }, ({ shellId = "" }) => summarize(sh.resume(shellId)));

function summarize({ status, exitCode = -1, stdout, stderr }: sh.Output): object {
  return { status, exitCode, stdout: digest(stdout), stderr: digest(stderr) };
}

// The engine is an interpreter, and the suite hashes many megabytes. So each turn of the loop takes four bytes.
function digest(data: Uint8Array): object {
  const [times, prime, count] = [Math.imul, 0x01000193, data.length >> 2];
  const words = new Int32Array(data.buffer, 0, count);
  let hash = 0x811c9dc5 | 0;
  for (let i = 0; i < count; i++) {
    const word = words[i] as number;
    hash = times(times(hash ^ (word & 255), prime) ^ ((word >> 8) & 255), prime);
    hash = times(times(hash ^ ((word >> 16) & 255), prime) ^ (word >>> 24), prime);
  }
  for (const byte of data.subarray(count * 4)) hash = times(hash ^ byte, prime);
  return { bytes: data.length, fnv: hash >>> 0 };
}

sh.tool({ name: "everything", description: "Send every field." }, () => {
  const options: sh.Options = {
    description: "description",
    timeout: 0,
    waitFor: "waitFor",
    waitForPort: 8080,
    maxOutput: 4096,
    overflow: "keep",
    format: "raw",
    rows: 24,
    cols: 80,
    closeStdin: true,
    showStdIn: true,
    showStdout: false,
  };
  return {
    start: sh.start({
      command: "command",
      argv: ["argv", ""],
      stdinContent: "stdinContent",
      cwd: "cwd",
      env: { NAME: "a=b" },
      tty: true,
      killAfter: 5e9,
      needs: { show: ["a"], env: ["B"] },
      ...options,
    }),
    message: sh.message({
      shellId: "shellId",
      stdin: "stdin",
      newline: false,
      signal: "signal",
      terminate: true,
      shellIds: ["a", "b"],
      grace: 0,
      offset: -5e9,
      stream: "stderr",
      search: "search",
      context: 2,
      ...options,
    }),
    list: sh.list({ status: "running", verbose: true, limit: 3 }),
  };
});

sh.tool({ name: "config", description: "Read a setting." }, () => {
  const greeting = sh.config("greeting");
  if (greeting === undefined) throw new sh.Refusal("failed", "no greeting");
  return greeting;
});

sh.tool({ name: "crash", description: "Crash." }, () => {
  throw new Error("on purpose");
});

sh.tool({ name: "folders", description: "Name the folders." }, () => ({
  workspace: sh.workspace(),
  tmp: sh.tempDir(),
}));

sh.tool({ name: "progress", description: "Report progress." }, () => {
  sh.progress(1, 3, '"één"');
  sh.progress(2.5);
  sh.progress(Number.NaN, Number.POSITIVE_INFINITY, "unknown");
  return "done";
});

sh.tool(
  {
    name: "image",
    description: "Attach a command's output.",
    input: z.object({ command: z.string(), caption: z.string().optional() }),
  },
  ({ command, caption }) => {
    const output = sh.run({ command });
    sh.attachImage("image/png", output.stdout);
    if (output.status !== "completed") throw new sh.Refusal("failed", "it failed");
    return caption;
  },
);

const size = z.object({ width: z.int().describe("In pixels.") });

sh.tool({ name: "chart", description: "Draw a chart.", output: size }, () => {
  sh.attachImage("image/gif", new TextEncoder().encode("GIF89a"));
  sh.attachImage("image/png", new TextEncoder().encode("PNG"));
  return { width: 3 };
});

sh.tool({ name: "clock", description: "Print, and tell the time." }, () => {
  console.log("tick é");
  return { now: Date.now() };
});
