import { join } from "node:path";
import { badUsage, toFailure } from "../../../protocol/errors.ts";
import type { PluginContext } from "../../../sdk/plugin.ts";
import type { CliRow, Member } from "../contract.ts";
import type { Driver, Handle, Launch, Link, Report } from "../driver.ts";
import { Finder } from "./find.ts";
import { Folder } from "./folder.ts";
import { commandOf, type Plan, plan } from "./launch.ts";
import { TerminalLink } from "./link.ts";
import { Observer, type Shared } from "./observer.ts";
import { Patterns } from "./patterns.ts";
import { FALLBACK } from "./rows/index.ts";
import { subjectOf } from "./sight.ts";
import { type Amendment, amendmentsIn, namesIn, rowOf } from "./table.ts";
import { Lives, type Terminal } from "./terminals.ts";
import { TIMES } from "./times.ts";
import { newTrack, type Track, turnTo } from "./track.ts";

/** Runs the programs that rows describe, each in a terminal. */
class TerminalDriver implements Driver {
  private readonly shared: Shared;
  private readonly finder: Finder;

  constructor(
    private readonly context: PluginContext,
    times: typeof TIMES,
  ) {
    const { host, env, paths } = context;
    this.shared = { host, env, times, patterns: new Patterns(), lives: new Lives(host) };
    this.finder = new Finder(env, paths.home, this.shared.patterns);
  }

  private folderOf(id: string): Folder {
    return new Folder(join(this.context.folder, "clis", id));
  }

  /** Those of the user's own settings. */
  private async amendments(): Promise<Map<string, Amendment[]>> {
    return amendmentsIn(await this.context.host.call("settings.list", { cwd: this.context.paths.home }));
  }

  async clis(env?: Launch["env"]): Promise<CliRow[]> {
    const finder = this.finder.with(env);
    const amendments = await this.amendments();
    const describe = async (name: string): Promise<CliRow> => {
      const row = rowOf(name, amendments.get(name));
      return { name, title: row.title ?? name, tried: row.tried, path: await finder.find(row) };
    };
    return Promise.all(
      namesIn(amendments).map((name) => describe(name).catch((error) => ({ name, title: toFailure(error).message }))),
    );
  }

  /** Starts the program on the track's conversation, if that can be resumed. */
  private run(planned: Plan, folder: Folder, track: Track): Promise<Terminal> {
    const { row, started, endpoint, inherit } = planned;
    const resumed = track.spoken && row.resume ? track.conversation : undefined;
    const conversation = resumed ?? crypto.randomUUID();
    folder.make();
    const command = commandOf(planned, folder, conversation, !!resumed);
    const named = row.fresh?.some((arg) => arg.includes("{conversation}"));
    if (!resumed) turnTo(track, named ? conversation : undefined);
    if (track.turn.open) Object.assign(track.turn, { open: undefined, cutOff: true, waiting: false, stopping: false });
    Object.assign(track, { up: undefined, told: undefined, sending: undefined });
    if (endpoint) Object.assign(track, { model: endpoint.model, window: endpoint.window });
    folder.write("started", started);
    folder.write("track", track);
    const { id, cwd, place } = started.launch;
    return this.context.host.call("terminal.start", {
      ...command,
      inherit,
      cwd,
      place,
      terminal: id,
    });
  }

  async start({ id, name, cli, cwd, place, options, pass, env }: Launch): Promise<Handle> {
    const planned = await plan(this.context, this.finder, { id, name, cli, cwd, place, options, pass, env });
    try {
      return { terminal: (await this.run(planned, this.folderOf(id), newTrack())).id };
    } catch (error) {
      await this.abandon(id).catch(() => {});
      throw error;
    }
  }

  async abandon(id: string): Promise<void> {
    this.folderOf(id).remove();
    if (await this.shared.lives.now(id)) await this.context.host.call("terminal.close", { terminal: id });
  }

  /** Takes a session of the user's, and tells which row's program runs there. */
  async adopt(session: string): Promise<Handle & Pick<Member, "cli" | "cwd">> {
    const { host, patterns } = this.shared;
    const amendments = await this.amendments();
    const { id: terminal, cwd } = await host.call("terminal.adopt", { session });
    const subject = subjectOf(await host.call("terminal.screen", { terminal }));
    // The user's own rows come first.
    for (const cli of namesIn(amendments).reverse()) {
      const fits = Promise.try(() => patterns.fits(rowOf(cli, amendments.get(cli)).screen.recognise, subject));
      if (await fits.catch(() => false)) return { terminal, cli, cwd };
    }
    return { terminal, cli: FALLBACK, cwd };
  }

  async link(
    { id, name, cli, terminal = id }: Pick<Member, "id" | "name" | "cli"> & Handle,
    tell: (report: Report) => void,
  ): Promise<Link> {
    const folder = this.folderOf(id);
    folder.make();
    const started = folder.read("started");
    const row = rowOf(cli, started?.amendments ?? (await this.amendments()).get(cli));
    const report = (latest: Report): void => tell({ ...latest, away: started?.away });
    const observer = new Observer(
      { id, name, terminal, row, folder, report, here: !!started && !started.launch.place },
      { ...this.shared, env: { ...this.shared.env, ...started?.lasting } },
    );
    const relaunch = async (): Promise<void> => {
      if (!started) throw badUsage("An adopted session is yours to start again.");
      if (observer.terminal?.life === "alive") return;
      const planned = await plan(this.context, this.finder, { ...started.launch, env: started.lasting });
      observer.terminal = await this.run(planned, folder, observer.track);
      await observer.update();
    };
    await observer.start();
    return new TerminalLink(observer, relaunch);
  }
}

export function terminalDriver(context: PluginContext, times = TIMES): TerminalDriver {
  return new TerminalDriver(context, times);
}
