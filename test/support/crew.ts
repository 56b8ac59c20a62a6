import { join } from "node:path";
import { connect } from "../../src/client/http.ts";
import { freePort } from "../../src/engines/launch.ts";
import { verbsOf } from "./fleet.ts";
import { modelServer } from "./model-server.ts";
import { program, project, until } from "./program.ts";
import { repository, shell } from "./repositories.ts";
import { serveProgram } from "./served.ts";
import { providePackages } from "./temporal.ts";

/** A call, an answer, or a wait for `open(NAME)` before the next step. */
export type Step = [tool: string, args: object] | string | { gate: string };

export const plan = (...steps: Step[]) => `plan ${JSON.stringify(steps)}`;
export const writing = (path: string, content = "x\n"): Step => ["write", { path, content }];

/** Models that take the steps of the newest `plan`, each after `latencyMs`, and share their gates. */
export function planners(latencyMs = 0) {
  const gates = new Map<string, { reached: number; opened: PromiseWithResolvers<void> }>();
  const gate = (name: string) => gates.getOrInsert(name, { reached: 0, opened: Promise.withResolvers() });
  const model = (id?: string, traits = {}) =>
    modelServer(
      async ({ messages }) => {
        const at = messages.findLastIndex(({ role, content }) => role === "user" && /^plan \[/m.test(content));
        const steps: Step[] = JSON.parse(/^plan (.*)/m.exec(messages[at]?.content ?? "")?.[1] ?? "[]");
        let taken = messages
          .slice(at)
          .filter(({ role, content }) => role === "assistant" && content !== "(no reply yet)").length;
        await Bun.sleep(latencyMs);
        for (const step of steps) {
          if (typeof step === "object" && "gate" in step) {
            if (taken > 0) continue;
            gate(step.gate).reached++;
            await gate(step.gate).opened.promise;
          } else if (taken-- === 0) return typeof step === "string" ? step : { calls: [step] };
        }
        return "Done.";
      },
      { slots: 16, id, ...traits },
    );
  return {
    model,
    open: (name: string) => gate(name).opened.resolve(),
    reached: (name: string, times = 1) => until(() => gate(name).reached >= times),
  };
}

interface WorkerOptions {
  flags?: string[];
  model?: string;
  url?: string;
  env?: Record<string, string>;
  settings?: object;
  /** Of its model server. */
  traits?: object;
}

/** The compiled program as a server with a repository, and as workers that each have a home and a model of their own. */
export async function crew(
  address: string,
  { silence = 2, latencyMs = 0, cwd = repository(), flags = [] as string[] } = {},
) {
  const models = planners(latencyMs);
  const place = project();
  await providePackages(join(place.home, "workers"));
  await Bun.write(join(place.home, "settings.json"), JSON.stringify({ temporal: address, workerSilence: silence }));
  const port = freePort();
  const serve = () => serveProgram(place, ["--port", `${port}`, ...flags]);
  let server = await serve();
  const client = connect({ url: server.url, token: (await Bun.file(join(place.home, "access/token")).text()).trim() });
  const ends: (() => unknown)[] = [];
  const hearth = (...args: string[]) => place.run([...args, "--cwd", cwd]);
  const tokenFor = async (name: string) => (await hearth("tokens", "add", name, "--worker")).stdout.trim();
  const verbs = verbsOf(client.call, cwd);

  async function worker(
    name: string,
    { flags = ["--yes"], model: id, url = server.url, env, settings, traits }: WorkerOptions = {},
  ) {
    const model = models.model(id, traits);
    const own = project({}, [model.url]);
    await providePackages(join(own.home, "workers"));
    if (settings) await Bun.write(join(own.home, "settings.json"), JSON.stringify(settings));
    const token = await tokenFor(name);
    const self = {
      ...own,
      name,
      model,
      token,
      said: "",
      child: undefined as Bun.Subprocess,
      async start() {
        const argv = [program(), "worker", "--server", url, "--name", name, ...flags];
        const child = Bun.spawn(argv, {
          cwd: own.cwd,
          env: { ...own.env, HEARTH_TOKEN: token, ...env },
          stderr: "pipe",
        });
        Object.assign(self, { child, said: "" });
        void (async () => {
          for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) self.said += text;
        })();
        await until(() => self.said.includes("is ready") || child.exitCode !== null);
        if (child.exitCode !== null) throw new Error(self.said);
      },
      says: (text: string) => until(() => self.said.includes(text)),
      end(signal: NodeJS.Signals = "SIGKILL") {
        self.child.kill(signal);
        return self.child.exited;
      },
    };
    ends.push(() => self.end().then(model[Symbol.dispose]));
    await self.start();
    return self;
  }

  return {
    ...verbs,
    ...models,
    place: { ...place, cwd },
    port,
    client,
    hearth,
    worker,
    tokenFor,
    url: server.url,
    pid: () => server.pid,
    git: (command: string) => shell(cwd, `git ${command}`),
    queue: (name: string, prompt?: string, options = {}) =>
      verbs.spawn(name, { prompt, options: { remote: true, yes: true, ...options } }),
    runOf: async (name: string) =>
      (await client.call("workers.runs", { threads: [(await verbs.member(name)).thread] }))[0],
    /** The data of a member's entries of one kind. */
    all: async (name: string, wanted: string) =>
      (await verbs.entries(name)).flatMap(({ kind, data }) => (kind === wanted ? [data] : [])),
    endServer: (signal: NodeJS.Signals) => server.end(signal),
    async startServer() {
      server = await serve();
    },
    async [Symbol.asyncDispose]() {
      await client.close();
      await Promise.all([server.end("SIGKILL"), ...ends.map((end) => end())]);
    },
  };
}
