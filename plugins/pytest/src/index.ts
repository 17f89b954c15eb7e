// A shellhost plugin that runs pytest, and reports counts and failures instead of the whole log.

import { sha256 } from "@noble/hashes/sha2.js";
import * as z from "zod";
import { message, type Outcome, Refusal, resumeInto, runInto, type Sink, tool, workspace } from "../../sdk/typescript";
import { type Report, report } from "./report";
import runner from "./runner.py" with { type: "text" };
import { Suite, type View } from "./suite";

// The grant spells this line out, so the plugin can have Python run runner.py and nothing else.
const digest = sha256(new TextEncoder().encode(runner)).toHex();
const bootstrap = `import hashlib, sys; source = sys.stdin.buffer.read(); exec(source) if hashlib.sha256(source).hexdigest() == "${digest}" else sys.exit("not the runner")`;

const view = {
  only: z.string().optional().describe("Report only the failures whose test or file name contains this."),
  maxOutput: z.int().min(0).max(65536).optional().describe("Most bytes of output for each failure. Default 1200."),
};

const earlierRun = z.object({ shellId: z.string().describe("From run."), ...view });

tool(
  {
    name: "run",
    description:
      "Run Python tests with pytest. Returns counts, collection errors, and only the failures with their output. " +
      "If the status is running, call resume with the shellId.",
    input: z.object({
      tests: z
        .array(z.string())
        .optional()
        .describe("Folders, files or ids such as test_a.py::test_b[1]. Default: all."),
      dir: z.string().optional().describe("The folder to run in, for a project below the workspace's root."),
      keyword: z.string().optional().describe("Run only the tests that match, as in pytest -k."),
      markers: z.string().optional().describe("Run only the tests with these marks, as in pytest -m."),
      maxFailures: z.int().min(0).optional().describe("Stop after this many failures; 0 overrides the project's -x."),
      timeoutSeconds: z.int().min(0).optional().describe("Fail the run if it takes longer. Default: no limit."),
      ...view,
    }),
    output: report,
  },
  ({ dir, timeoutSeconds = 0, only, maxOutput, ...request }) => {
    const argv = ["python3", "-I", "-c", bootstrap, workspace(), JSON.stringify(request)];
    const start = { argv, cwd: dir, stdinContent: runner, killAfter: timeoutSeconds * 1000 };
    return follow({ only, maxOutput }, (sink) => runInto(start, sink));
  },
);

tool(
  {
    name: "resume",
    description:
      "Wait on for tests that are still running, and report the whole run. " +
      "On a finished run, shows more of a failure (only, maxOutput) without running it again.",
    input: earlierRun,
    output: report,
    readOnly: true,
  },
  resume,
);

tool(
  {
    name: "stop",
    description: "Stop tests that are still running, and report how far they got.",
    input: earlierRun,
    output: report,
  },
  (args) => {
    message({ shellId: args.shellId, terminate: true, maxOutput: 64 });
    return resume(args);
  },
);

/** Nothing is kept from earlier calls: the host retains the events, and they are read afresh. */
function resume({ shellId, ...rest }: z.output<typeof earlierRun>): Report {
  return follow(rest, (sink) => resumeInto(shellId, sink));
}

function follow(shown: View, read: (sink: Sink) => Outcome): Report {
  const suite = new Suite(shown);
  try {
    return suite.report(read(suite));
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "unfinished" && error.shellId)) throw error;
    return suite.report({ shellId: error.shellId, status: "running" });
  }
}
