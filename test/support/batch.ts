import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { fleetToolsPlugin } from "../../src/plugins/fleet-tools/index.ts";
import { goalPlugin } from "../../src/plugins/goal/index.ts";
import { workersSettings } from "../../src/plugins/workers/settings.ts";
import type { Plugin } from "../../src/sdk/plugin.ts";
import { away } from "./away.ts";
import { obedient } from "./fleet.ts";
import { repository } from "./repositories.ts";
import { scratch } from "./scratch.ts";

export const jsonLines = (...tasks: (object | string)[]) =>
  tasks.map((task) => `${typeof task === "string" ? task : JSON.stringify(task)}\n`).join("");

/** Says of remote threads what the workers' plugin would, and runs them here once a worker has come. */
function standInWorkers() {
  const come = Promise.withResolvers<void>();
  const runs = new Map<string, object>();
  const options: object[] = [];
  const plugin: Plugin = {
    name: "stand-in",
    settings: workersSettings,
    setup: () => ({
      methods: {
        "workers.check": { summary: "Any run would do.", params: z.object({}), run: async () => {} },
        "workers.runs": {
          summary: "Runs.",
          params: z.object({ threads: z.array(z.string()) }),
          run: async ({ threads }) => threads.flatMap((thread) => runs.get(thread) ?? []),
        },
      },
      async turn(turn, next) {
        const { thread } = turn;
        if (!thread.settings.remote) return next(turn);
        const stand = (run: object, label?: string) => {
          runs.set(thread.id, { thread: thread.id, ...run });
          thread.emit({ type: "status", status: { topic: "worker", label } });
        };
        options.push(thread.options);
        stand({ state: "queued", why: "No worker is running." }, "Queued");
        await Promise.race([come.promise, new Promise((ended) => turn.signal.addEventListener("abort", ended))]);
        stand({ state: "running", worker: "gpu1" }, "on gpu1");
        const branch = `hearth/${thread.id}`;
        await next(turn).finally(() => stand({ state: "resting", worker: "gpu1", branch }, branch));
      },
    }),
  };
  return { plugin, options, come: come.resolve };
}

/** A fleet in a repository, with its verbs, goals and schedules. Its model refuses `fail` while it is `broken`. */
export async function batches() {
  const state = { broken: true };
  const model = obedient((line, body) => {
    if (line === "fail" && state.broken) return Response.json({ error: "out of order" }, { status: 400 });
    const goal = /Goal: (finish|give up)/.exec(JSON.stringify(body.messages))?.[1];
    return goal && (goal === "finish" ? "DONE" : "BLOCKED: no key");
  });
  const workers = standInWorkers();
  const it = await away({ model, cwd: repository(), plugins: [fleetToolsPlugin, goalPlugin, workers.plugin] });
  const file = join(scratch(), "jobs.jsonl");
  // As on the command line, in a Hearth beside the server.
  const own = it.hearth();
  const told: string[] = [];
  own.subscribe((event) => {
    if (event.type === "toast") told.push(event.text);
    if (event.type === "activity" && event.activity.phase === "working") told.push(event.activity.label);
  });
  const run = (verb: string, words: string[], more = {}) =>
    own.call("subcommand.run", { id: "run", group: "fleet", verb, words, cwd: it.cwd, attended: false, ...more });
  return {
    ...it,
    ...{ state, workers, file, told, run },
    interrupt: () => own.call("subcommand.interrupt", { id: "run" }),
    /** Without `content`, the file stays as it is. */
    batch(content?: string | Buffer, flags = {}, options = {}) {
      if (content !== undefined) writeFileSync(file, content);
      return run("batch", [file], { flags, options });
    },
  };
}
