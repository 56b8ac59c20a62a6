import { isAbsolute } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { disk } from "../../workspace/disk.ts";
import { linkedSecrets, lookAhead, Root } from "./confinement.ts";
import type { Workspace } from "./contract.ts";

const RECENT_THREADS = 500;

/** Which folders are served. A request names one of them; it cannot make one. */
export class Workspaces {
  constructor(
    private readonly context: PluginContext,
    private readonly ending: AbortSignal,
  ) {}

  private async ofMembers(): Promise<string[]> {
    const members = await this.context.host.call("fleet.list", {});
    return members.filter(({ place }) => !place).map(({ cwd }) => cwd);
  }

  async list(): Promise<Workspace[]> {
    const { host } = this.context;
    const [projects, members, threads] = await Promise.all([
      host.call("projects.list", {}),
      this.ofMembers(),
      host.call("thread.list", { limit: RECENT_THREADS }),
    ]);
    const names = new Map(projects.map(({ path, name }) => [path, name]));
    const paths = new Set([...members, ...names.keys(), ...threads.map(({ cwd }) => cwd)]);
    return [...paths].map((path) => ({ path, name: names.get(path) }));
  }

  private async isServed(real: string): Promise<boolean> {
    const { host } = this.context;
    return (
      (await host.call("thread.list", { cwd: real, limit: 1 })).length > 0 ||
      (await this.ofMembers()).includes(real) ||
      (await host.call("projects.list", {})).some(({ path }) => path === real)
    );
  }

  async open(cwd: string): Promise<Root> {
    const exists = isAbsolute(cwd) && (await lookAhead([cwd], this.context.env)).length > 0;
    const real = exists && disk.realPath(cwd);
    if (real && (await this.isServed(real)))
      return new Root(real, this.context, this.ending, await linkedSecrets(real, this.context.env));
    const why = "is gone, or is neither a project nor the folder of a thread or terminal on this machine";
    throw new HearthError("not_found", `${cwd} ${why}.`);
  }
}
