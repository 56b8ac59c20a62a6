import { mkdirSync } from "node:fs";
import { HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { Versions } from "../../sdk/changes.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { shortId } from "../../store/ids.ts";
import type { Env } from "../../store/paths.ts";
import type { Terminal } from "./contract.ts";
import type { Command, Control } from "./control.ts";
import { Kept } from "./kept.ts";
import { becoming, bridge, ENDING, endBridge, inheritable, newWindow, verify } from "./launch.ts";
import { Place } from "./places.ts";
import { Records, type Stored } from "./records.ts";
import { ADOPTED, privateServer, usersServer } from "./servers.ts";
import { Site } from "./site.ts";
import { usersSession } from "./users-tmux.ts";

/** How long a closed terminal is tried to be ended at a place that does not answer. */
const CLOSING_MS = 7 * 24 * 3600_000;

type Where = Pick<Stored, "place" | "own" | "bridge">;

/** All terminals: how they come and go. */
export class Terminals {
  readonly changes = new Versions();
  readonly records: Records;
  private readonly all = new Map<string, Kept>();
  private readonly sites = new Map<string, Site>();
  /** Those that are being started or ended. */
  private readonly busy = new Map<Kept, Promise<unknown>>();
  private readonly env: Env;

  constructor(private readonly context: Pick<PluginContext, "folder" | "env">) {
    this.records = new Records(context.folder);
    this.env = inheritable(context.env);
  }

  /** Finds again those on this machine. The others are unreachable until their place has answered. */
  async load(): Promise<void> {
    for (const stored of this.records.all()) {
      if (stored.closed && Date.now() - stored.closed > CLOSING_MS) {
        this.records.remove(stored.id);
        continue;
      }
      const kept = this.keep(stored);
      kept.site.tenants.add(kept);
      kept.unreachable(`${stored.place ?? "tmux"} has not answered yet.`);
    }
    const opened = [...this.sites.values()].map((site) => ({ site, done: site.open().catch(() => {}) }));
    await Promise.all(opened.map(({ site, done }) => (site.server.place.name ? undefined : done)));
  }

  place(name?: string): Place {
    return new Place(name, this.env);
  }

  list(): Terminal[] {
    return [...this.all.values()].filter(({ stored }) => !stored.closed).map(({ terminal }) => terminal);
  }

  get(id: string): Kept {
    const kept = this.all.get(id);
    if (!kept || kept.stored.closed) throw new HearthError("not_found", `There is no terminal ${oneLine(id)}.`);
    return kept;
  }

  async start(params: ParamsOf<"terminal.start">): Promise<Terminal> {
    const { terminal: id = shortId(8), place: name, inherit = {}, ...launch } = params;
    const old = this.vacant(id);
    const place = this.place(name);
    // tmux sets a SHELL of its own.
    let program = becoming(launch, name ? {} : { SHELL: undefined, ...this.env, ...inheritable(inherit) });
    const cwd = await verify(place, launch);
    const where: Where = { place: name };
    if (name && !(await this.hasTmux(where))) {
      const { file, argv } = await bridge(place, program);
      where.bridge = file;
      program = becoming({ argv, cwd: "/" }, this.env);
    }
    if (this.vacant(id) !== old) throw new HearthError("busy", `The terminal ${id} was started or closed meanwhile.`);
    const stored: Stored = { ...fresh(cwd), ...where, id, ...(old && { created: old.stored.created }) };
    const kept = old ?? this.make(stored);
    return this.whileBusy(kept, async () => {
      if (old) await this.end(old);
      try {
        await this.settle(kept, stored, newWindow(stored.id, program));
      } catch (error) {
        if (where.bridge) await place.run(endBridge(where.bridge, false)).catch(() => {});
        throw error;
      }
    });
  }

  async adopt(name: string): Promise<Terminal> {
    const { id: session, socket, pane, cwd } = await usersSession(this.place(), name);
    const own = { socket, session };
    const isSame = (kept: Kept): boolean => kept.stored.life === "alive" && Bun.deepEquals(kept.stored.own, own);
    if ([...this.all.values(), ...this.busy.keys()].some(isSame))
      throw new HearthError("exists", `The session "${oneLine(name)}" has been adopted already.`);
    const kept = this.make({ ...fresh(cwd), adopted: name, own });
    return this.whileBusy(kept, () =>
      this.settle(kept, kept.stored, [["set-option", "-p", "-t", pane, ADOPTED, kept.id]]),
    );
  }

  /** If its place does not answer, it is ended once that does. */
  async close(id: string): Promise<void> {
    const kept = this.get(id);
    while (this.busy.has(kept)) await this.busy.get(kept)?.catch(() => {});
    if (kept.stored.closed) return;
    kept.stored = { ...kept.stored, closed: Date.now() };
    this.records.save(kept.stored);
    this.changes.advance();
    if (!kept.problem) await this.forget(kept);
    kept.feed.break();
  }

  async release(): Promise<void> {
    await Promise.all([...this.sites.values()].map((site) => site.release()));
    await Promise.allSettled(this.busy.values());
    this.records.close();
  }

  /** The terminal that has the id, if any; and it must have no program. */
  private vacant(id: string): Kept | undefined {
    const kept = this.all.get(id);
    if (kept?.stored.own) throw new HearthError("adopted", "An adopted session is never started again.");
    if (kept?.stored.life === "alive" || kept?.stored.closed || [...this.busy.keys()].some((other) => other.id === id))
      throw new HearthError("busy", `The terminal ${id} is still running.`);
    return kept;
  }

  private hasTmux(where: Where): Promise<boolean> {
    return this.siteOf(where)
      .open()
      .then(
        () => true,
        (error: HearthError) => (error.code === "no_tmux" ? false : Promise.reject(error)),
      );
  }

  private siteOf({ place: far, own, bridge }: Where): Site {
    const { folder, env } = this.context;
    const name = bridge ? undefined : far;
    const key = JSON.stringify(own ?? name ?? "");
    let site = this.sites.get(key);
    if (!site) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      const place = this.place(name);
      site = new Site(own ? usersServer(place, own) : privateServer(place, folder, this.records.identity, env));
      this.sites.set(key, site);
    }
    return site;
  }

  private make(stored: Stored): Kept {
    return new Kept(stored, this.siteOf(stored), (kept, lasting) => {
      if (this.all.get(kept.id) !== kept) return;
      if (kept.stored.closed) return void (this.busy.has(kept) || kept.problem || this.forget(kept));
      this.changes.advance();
      try {
        if (lasting) this.records.save(kept.stored);
      } catch {
        // On a full disk, tmux still knows it.
      }
    });
  }

  private keep(stored: Stored, kept = this.make(stored)): Kept {
    this.all.set(stored.id, kept);
    return kept;
  }

  private async whileBusy(kept: Kept, work: () => Promise<void>): Promise<Terminal> {
    const working = Promise.resolve()
      .then(work)
      .finally(() => this.busy.delete(kept));
    this.busy.set(kept, working);
    await working;
    return kept.terminal;
  }

  /** It is stored before it is in tmux, so that no program runs which the next server would not know of. */
  private settle(kept: Kept, stored: Stored, commands: Command[]): Promise<void> {
    const site = this.siteOf(stored);
    return site.inTurn(async () => {
      let control: Control | undefined;
      try {
        control = await site.open(true);
        if (!control) throw new HearthError("not_found", "That tmux session has just ended.");
        this.records.save(stored);
        Object.assign(kept, { stored, site });
        await site.list(control, commands, kept);
      } catch (error) {
        if (control) {
          // Whether it started is learned with the next listing. Nobody knows of a new one, so that is ended.
          if (!this.all.has(kept.id)) kept.stored = { ...stored, closed: Date.now() };
          site.tenants.add(this.keep(stored, kept));
          kept.unreachable((error as Error).message);
          site.listSoon();
        } else await site.leave();
        throw error;
      }
      this.keep(stored, kept);
      this.records.save(kept.stored);
      this.changes.advance();
    });
  }

  private async forget(kept: Kept): Promise<void> {
    await this.whileBusy(kept, async () => {
      await this.end(kept);
      this.records.remove(kept.id);
      this.all.delete(kept.id);
    }).catch(() => {});
  }

  /** Takes it out of tmux. Of an adopted pane, only Hearth's marks go. */
  private async end(kept: Kept): Promise<void> {
    const { site, stored } = kept;
    await kept.target();
    const leader = kept.pane?.pid;
    if (stored.own) {
      const [options = []] = (await kept.ask((pane) => [["show-options", "-p", "-t", pane]])) ?? [];
      const marks = options.flatMap((option) => /^@hearth-[\w-]+/.exec(option) ?? []);
      for (const mark of marks) await kept.ask((pane) => [["set-option", "-pu", "-t", pane, mark]]);
    } else {
      if (stored.bridge)
        await this.place(stored.place)
          .run(endBridge(stored.bridge, stored.life === "alive"))
          .catch(() => {});
      await kept.ask((pane) => [["kill-window", "-t", pane]]);
      if (leader) await site.server.place.run(`leader=${leader}${ENDING}`);
    }
    await site.inTurn(() => site.leave(kept));
    kept.found(undefined);
  }
}

const fresh = (cwd: string): Stored => ({
  id: shortId(8),
  cwd,
  created: Date.now(),
  life: "alive",
  columns: 0,
  rows: 0,
});
