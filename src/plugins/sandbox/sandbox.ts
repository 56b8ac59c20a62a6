import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Thread } from "../../agent/thread.ts";
import type { ToolOutput } from "../../agent/tool.ts";
import type { Launch, Turn } from "../../agent/turn.ts";
import type { Situation } from "../../policy/effects.ts";
import { toFailure } from "../../protocol/errors.ts";
import { lane } from "../../protocol/lane.ts";
import { shortId } from "../../store/ids.ts";
import { gitOverrides } from "../../workspace/disk-git.ts";
import type { Supervised } from "../../workspace/processes.ts";
import { Command } from "./command.ts";
import { describeRemovals, reasonsFor } from "./explain.ts";
import { confinedEnv, type Layout, layoutOf } from "./layout.ts";
import { serveProxy, serveService } from "./proxy.ts";
import { Shelf } from "./stand-ins.ts";
import type { Site, Wall } from "./wall.ts";

export type Builder = (site: Site) => Promise<Wall>;

const TICK_MS = 100;

function privateFolder(...names: string[]): string {
  mkdirSync(join(...names), { recursive: true, mode: 0o700 });
  return realpathSync(join(...names));
}

/** The confined commands of one workspace. */
export class Sandbox {
  /** By the password that each has for the proxy, oldest first. */
  private readonly running = new Map<string, Command>();
  private readonly byCall = new Map<string, Command[]>();
  /** Worked out once a turn, and again after a call that a person approved. */
  private seen?: { turn?: Turn; layout: Layout };
  private built?: { site: Site; wall: Wall };
  private readonly inOrder = lane();
  private ticker?: Timer;

  constructor(
    private readonly build: Builder,
    /** Where its caches and what it has moved aside are kept. */
    private readonly store: string,
  ) {}

  /** One start at a time, so that each knows whether others run. */
  start(launch: Launch, next: (launch: Launch) => Promise<Supervised>): Promise<Supervised> {
    return this.inOrder(() => this.launch(launch, next));
  }

  private async erect({ env }: Thread): Promise<{ site: Site; wall: Wall }> {
    if (this.built?.wall.open) return this.built;
    await this.close();
    const cache = privateFolder(this.store, "cache");
    const folder = realpathSync(mkdtempSync(join(env.TMPDIR || tmpdir(), "hearth-sandbox-")));
    const site: Site = {
      folder,
      cache,
      temp: privateFolder(folder, "tmp"),
      shelf: new Shelf(privateFolder(folder, "shelf")),
      quarantine: join(this.store, "quarantine"),
      proxy: (client) => void serveProxy(client, this.running),
      service: (client, address, port) => void serveService(client, address, port, this.likeliest()),
    };
    const wall = await this.build(site).catch((error: unknown) => {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    });
    this.built = { site, wall };
    return this.built;
  }

  /** Whom to lay something to that bears no name. */
  private likeliest(): Command | undefined {
    const commands = [...this.running.values()];
    return commands.findLast(({ attended }) => attended) ?? commands.at(-1);
  }

  private layout(turn: Turn, situation: Situation): Layout {
    if (this.seen?.turn === turn) return this.seen.layout;
    const layout = layoutOf(situation, turn.thread.env, this.running.size > 0 ? this.seen?.layout : undefined);
    this.seen = { turn, layout };
    return layout;
  }

  private async launch(launch: Launch, next: (launch: Launch) => Promise<Supervised>): Promise<Supervised> {
    const { turn, call, env } = launch;
    const { site, wall } = await this.erect(turn.thread);
    const situation = await turn.situation();
    const layout = this.layout(turn, situation);
    const request = { argv: launch.argv, situation, layout, namedHome: env.HOME, online: call?.changes ?? true };
    const confined = await wall.confine({ ...request, alone: this.running.size === 0 });

    const token = shortId(24);
    const command = new Command(launch);
    command.explain = (output, failed) =>
      reasonsFor({ command: launch.argv.join(" "), output, failed }, confined, situation);
    const proxy = `http://hearth:${token}@127.0.0.1:${confined.proxyPort}`;
    const excludes = site.shelf.file(`${layout.git.ignored}\n${confined.ignored}`);
    const variables = {
      ...confinedEnv(env, situation.home, { cache: site.cache, temp: confined.temp, proxy }),
      ...gitOverrides({ ...confined.git, "core.excludesFile": excludes }, env),
      GIT_CONFIG_GLOBAL: site.shelf.file(layout.git.global),
    };
    const onOutput = (chunk: Uint8Array): void => {
      command.heard(chunk);
      launch.onOutput(chunk);
    };
    const started = await next({ ...launch, argv: confined.argv, env: variables, onOutput });
    this.running.set(token, command);
    if (call) this.byCall.getOrInsert(call.ref.id, []).push(command);
    this.ticker ??= setInterval(() => void this.tend(true), TICK_MS).unref();
    let stopped = false;
    const gone = started.gone.then(async () => {
      this.sweep(false, command);
      this.running.delete(token);
      if (!command.attended && !stopped && (await started.exited) !== 0) command.diagnose(true);
      if (this.running.size > 0) return;
      clearInterval(this.ticker);
      this.ticker = undefined;
      void this.tend(true);
    });
    const stop = (): Promise<void> => {
      stopped = true;
      return started.stop().then(() => gone);
    };
    return { exited: started.exited, gone, stop, heldMs: () => command.heldMs() };
  }

  private async tend(patient: boolean, command = this.likeliest()): Promise<void> {
    if (this.running.size > 0) this.sweep(patient, command);
    // A bridge that fails ends the sandbox, and the next command builds another.
    await this.built?.wall.sync?.().catch(() => {});
  }

  private sweep(patient: boolean, command?: Command): void {
    if (!command) return;
    const { thread } = command.launch.turn;
    let text: string;
    try {
      const removals = this.built?.wall.sweep?.(patient) ?? [];
      if (removals.length === 0) return;
      text = describeRemovals(removals, thread.cwd);
    } catch (error) {
      text = `the workspace could not be checked, so its commands were ended: ${toFailure(error).message}`;
      void this.built?.wall.close();
    }
    command.stopped(text);
    thread.emit({ type: "toast", level: "warning", text: `Sandbox: ${text}.` });
  }

  /** Adds to a call's result what the sandbox did to its commands. */
  async finish(call: string, output: ToolOutput): Promise<ToolOutput> {
    const commands = this.byCall.get(call) ?? [];
    this.byCall.delete(call);
    const lines: string[] = [];
    for (const command of commands) {
      if (this.running.size > 0) await this.tend(false, command);
      command.diagnose(!!output.failed);
      lines.push(...(await command.leave()));
    }
    return lines.length > 0 ? { ...output, text: [output.text.trimEnd(), ...lines].join("\n").trimStart() } : output;
  }

  /** Runs a call that a person approved. It may make protected files, and change what the sandbox has read of them. */
  async excuse(work: () => Promise<ToolOutput>): Promise<ToolOutput> {
    const resume = this.running.size > 0 ? this.built?.wall.excuse?.() : undefined;
    try {
      return await work();
    } finally {
      resume?.();
      if (this.seen) this.seen.turn = undefined;
    }
  }

  async close(): Promise<void> {
    const last = this.likeliest();
    await this.built?.wall.close();
    this.sweep(false, last);
    this.built?.wall[Symbol.dispose]?.();
    this.built = undefined;
  }
}
