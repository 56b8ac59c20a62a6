import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import type { ServeSettings } from "../../plugins/mcp/contract.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Host, ParamsOf, SettingValue } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { last, surplus, surplusBelow } from "../../protocol/widening.ts";

type Options = Record<string, unknown>;

/** What the user started the server with. A caller chooses a folder and an agent, and gains no right by either. */
export class Bounds {
  private constructor(
    private readonly host: Host,
    readonly root: string,
    private readonly flags: Options,
    readonly settings: ServeSettings,
    /** The same for servers that were started with the same flags and variables. */
    readonly launch: string,
    /** Why this server runs no task at all. */
    private readonly closed?: string,
  ) {}

  static async of(host: Host, { cwd, move, options = {} }: ParamsOf<"thread.open">, nested: boolean): Promise<Bounds> {
    const values = await host.call("settings.list", { cwd, options });
    const table = await host.call("settings.describe", {});
    const setting = (key: string): unknown => last(values, key) ?? table.find((row) => row.key === key)?.default;
    const settings = {
      mcpServeTasks: Number(setting("mcpServeTasks")),
      mcpServeReadAll: !!setting("mcpServeReadAll"),
      mcpServeCli: setting("mcpServeCli") as string[],
    };
    const given = values.filter(({ source }) => /^(?:--|HEARTH_)/.test(source));
    const launch = Bun.hash(
      given
        .map(({ key, value }) => JSON.stringify([key, value]))
        .sort()
        .join(),
    ).toString(36);
    const root = realpathSync(cwd);
    // Many clients start their servers in one of these, whatever the user is working on.
    const byChance = !move && (root === "/" || (existsSync(homedir()) && root === realpathSync(homedir())));
    const closed = nested
      ? "This is already a task of `hearth mcp serve`, and a task cannot hand on its work. Do it yourself."
      : byChance
        ? `The server was started in ${root}. The user must name its folder: hearth mcp serve --cwd DIR`
        : undefined;
    return new Bounds(host, root, options, settings, launch, closed);
  }

  holds(path: string): boolean {
    return `${path}/`.startsWith(join(this.root, "/"));
  }

  /** The real path of a folder that the caller names. What lies outside is not even said to exist. */
  folder(named = "."): string {
    const path = resolve(this.root, named);
    const real = existsSync(path) ? realpathSync(path) : undefined;
    if (real && this.holds(real) && statSync(real).isDirectory()) return real;
    throw badUsage(`"${oneLine(named)}" is not a folder inside ${this.root}.`);
  }

  /** The options for a thread there, or the reason why there can be none. */
  async optionsFor(cwd: string, agent?: string): Promise<Options> {
    const { host, root, flags } = this;
    if (this.closed) throw new HearthError("refused", this.closed);
    const usual = await host.call("settings.list", { cwd: root, options: flags });
    // An agent's limit on tools is in no setting, so one that the user has named is never left for another.
    const named = last(usual, "owner") ?? last(usual, "agent");
    const pinned = String(named).toLowerCase() === "none" ? undefined : named;
    if (pinned && agent && agent.toLowerCase() !== String(pinned).toLowerCase())
      throw new HearthError("refused", `This server works only as ${pinned}. Leave out "agent".`);
    // --trust is for the files that the user knew of, not for any that lie further down.
    const there = cwd === root ? flags : { ...flags, trust: false };
    const folderProblem = cwd !== root && (this.belowProblem(cwd, usual) ?? (await this.widens(cwd, there, usual)));
    if (folderProblem) {
      const fix = 'Leave out "folder" and name it in the task.';
      throw new HearthError("refused", `A task in ${relative(root, cwd)} would ${folderProblem}. ${fix}`);
    }
    const options = agent && !pinned ? { ...there, agent } : there;
    const agentProblem = options !== there && (await this.widens(cwd, options, usual));
    if (agentProblem) {
      const fix = `The user can permit that with: hearth mcp serve --agent ${agent}`;
      throw new HearthError("refused", `The agent ${agent} would ${agentProblem}. ${fix}`);
    }
    // The host has the other flags already. A mode is named again, as someone may have changed the thread's since.
    const mode = last(await host.call("settings.list", { cwd, options }), "mode");
    const own = { trust: options.trust, agent: options.agent, mode };
    return Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined));
  }

  /** A member runs in the fleet's server, which has none of these flags. */
  async memberOptions(cwd: string, cli: string): Promise<Options> {
    const forThreads = Object.entries(this.flags).filter(([key]) => !Object.hasOwn(this.settings, key));
    const options: Options = { ...Object.fromEntries(forThreads), ...(await this.optionsFor(cwd)) };
    if (cli !== "hearth" && !this.settings.mcpServeCli.includes(cli)) {
      const fix = `The user can permit that with: hearth mcp serve --mcp-serve-cli ${oneLine(cli, 40)}`;
      throw new HearthError("refused", `A terminal runs unconfined, under none of this server's rules. ${fix}`);
    }
    if (cli !== "hearth" && (options.mode ?? "build") !== "build")
      throw new HearthError("refused", `In ${options.mode} mode, no terminal is started.`);
    return options;
  }

  /** A thread keeps its owner and memory folder, which another server or a terminal may have given it. */
  async requireOwn(kept: Options): Promise<void> {
    const usual = await this.host.call("settings.list", { cwd: this.root, options: this.flags });
    const key = ["owner", "memory"].find((key) => kept[key] !== undefined && kept[key] !== last(usual, key));
    if (key)
      throw new HearthError("refused", `That task works with --${key}, and this server does not. Start a new one.`);
  }

  private async widens(cwd: string, options: Options, usual: SettingValue[]): Promise<string | undefined> {
    return surplus(await this.host.call("settings.list", { cwd, options }), usual);
  }

  private belowProblem(cwd: string, usual: SettingValue[]): string | undefined {
    const { root } = this;
    return surplusBelow(relative(root, cwd), usual, (file) => existsSync(join(root, file)));
  }
}
