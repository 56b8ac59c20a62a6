import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { badUsage, HearthError, Stop } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { commandName } from "../../sdk/template.ts";
import type { VerbContext } from "../../sdk/verbs.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { shortId } from "../../store/ids.ts";
import { awaitLock, tryLock } from "../../store/lock.ts";
import { disk } from "../../workspace/disk.ts";
import { changedFiles, copyTree, inside } from "./copy.ts";
import { describePlugin, pinOf } from "./describe.ts";
import { type Listing, readCatalogue, readPlugin } from "./manifest.ts";
import { describeSource, type Fetched, fetchSource, listedSource } from "./sources.ts";
import { type Copy, copyOf, dataOf, type Installed, readState, type Source, type State, stateFile } from "./state.ts";

/** A running Hearth may still be using the copy that an update has replaced. */
const KEEP_REPLACED_MS = 7 * 24 * 3600_000;

const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
const without = <Item extends Copy>(items: Item[], { name }: Copy): Item[] =>
  items.filter((item) => item.name !== name);

/** A plugin's files, and where they came from. */
interface Offer extends Fetched {
  source: Source;
  listing?: Listing;
  marketplace?: string;
  sharesRoot?: boolean;
}

/** Changes what is installed, one process at a time. Files are staged, and count only once the state names them. */
export class Change implements Disposable {
  state: State;
  private readonly scratch: string;

  private constructor(
    private readonly plugin: PluginContext,
    private readonly folder: string,
    private readonly context: VerbContext,
    private readonly lock: Disposable,
  ) {
    this.state = readState(folder);
    this.scratch = join(folder, "staging");
    remove(this.scratch);
    for (const name of ["staging", "copies"]) mkdirSync(join(folder, name), { recursive: true });
  }

  static async begin(plugin: PluginContext, context: VerbContext): Promise<Change> {
    const folder = disk.realPath(plugin.folder);
    const path = join(folder, "lock");
    const free = tryLock(path);
    if (!free) context.dialog.progress({ label: "Waiting for another Hearth that is changing the plugins" });
    const lock = free ?? (await awaitLock(path, context.dialog.signal));
    try {
      return new Change(plugin, folder, context, lock);
    } catch (error) {
      lock[Symbol.dispose]();
      throw error;
    }
  }

  [Symbol.dispose](): void {
    using _ = this.lock;
    remove(this.scratch);
    const used = new Set([...this.state.plugins, ...this.state.marketplaces].map(({ id }) => id));
    for (const id of readdirSync(join(this.folder, "copies"))) {
      const path = copyOf(this.folder, { id });
      if (!used.has(id) && Date.now() - statSync(path).mtimeMs > KEEP_REPLACED_MS) remove(path);
    }
  }

  fetch(source: Source): Promise<Fetched> {
    return fetchSource(source, { scratch: this.scratch, env: this.plugin.env, dialog: this.context.dialog });
  }

  private save(changed: Partial<State>): void {
    this.context.dialog.signal.throwIfAborted();
    const state = { ...this.state, ...changed };
    writeAtomic(stateFile(this.folder), JSON.stringify(state), 0o600);
    this.state = state;
  }

  private stage({ root, outer }: Fetched): { staged: string; gaps: string[] } {
    if (disk.kind(root) !== "folder")
      throw new HearthError("bad_plugin", `Its source has no folder ${basename(root)}.`);
    const staged = join(this.scratch, shortId(8));
    const links = copyTree(root, outer, staged);
    return {
      staged,
      gaps: links.length > 0 ? [`Links that lead outside it or nowhere are left out: ${links.join(", ")}.`] : [],
    };
  }

  /** Adds a marketplace, or replaces its copy. That changes no plugin. */
  async register(source: Source, fetched: Fetched, known?: string): Promise<Copy> {
    const listed = (await readCatalogue(fetched.root)).name;
    const name = known ?? listed;
    const before = this.state.marketplaces.find((other) => other.name === name);
    const place = (from: Source): string => describeSource(from).replace(/(?:\.git)?(?:#.*)?$/, "");
    if (before && place(before.source) !== place(source))
      throw badUsage(`The marketplace ${name} is already there, from ${place(before.source)}. Remove that first.`);
    const { staged, gaps } = this.stage(fetched);
    for (const gap of gaps) this.context.dialog.warn(gap);
    const copy = { name, source, commit: fetched.commit, id: `${name}-${shortId(6)}` };
    renameSync(staged, copyOf(this.folder, copy));
    this.save({ marketplaces: [...without(this.state.marketplaces, copy), copy] });
    if (before) remove(copyOf(this.folder, before));
    return copy;
  }

  /** Installs the plugin that a marketplace lists under a name. */
  async installListed(marketplace: Copy, name: string): Promise<string> {
    const outer = copyOf(this.folder, marketplace);
    const { plugins, pluginRoot } = await readCatalogue(outer);
    const listing = plugins.find((entry) => entry.name === name);
    if (!listing) throw new HearthError("bad_plugin", `${marketplace.name} no longer lists ${name}.`);
    const listed = { listing, marketplace: marketplace.name };
    const path = listing.source;
    if (typeof path !== "string" || path.includes(":")) {
      const source = listedSource(path, marketplace.source);
      return this.install({ ...listed, source, ...(await this.fetch(source)) });
    }
    const root = inside(outer, /^[./]/.test(path) ? path : `${pluginRoot}/${path}`);
    const { source, commit } = marketplace;
    return this.install({ ...listed, source, commit, root, outer, sharesRoot: root === outer });
  }

  /** Shows the very copy that would be installed, and installs it on a yes. It gives a line about what was done. */
  async install(offer: Offer, known?: string): Promise<string> {
    const { source, commit, listing, marketplace, sharesRoot = false } = offer;
    const { staged, gaps } = this.stage(offer);
    const fallback = commandName(basename(describeSource(source).replace(/(?:\.git)?(?:#.*)?$/, "")));
    const read = await readPlugin(staged, { listing, sharesRoot, fallback });
    const name = known ?? read.name;
    const id = `${name}-${shortId(6)}`;
    const plugin: Installed = { ...read, name, id, source, commit, marketplace, gaps: [...read.gaps, ...gaps] };
    const before = this.state.plugins.find((other) => other.name === name);
    const old = before && copyOf(this.folder, before);
    const changes = old ? changedFiles(old, staged) : [];
    const facts = (of: Installed): string => JSON.stringify([of.source, of.marketplace, of.parts]);
    if (before && changes.length === 0 && facts(before) === facts(plugin)) return `${name} is up to date.`;

    await this.confirm(before ? "Update" : "Install", name, describePlugin(plugin, before, changes));
    mkdirSync(dataOf(this.folder, plugin), { recursive: true });
    renameSync(staged, copyOf(this.folder, plugin));
    if (old && existsSync(old)) utimesSync(old, new Date(), new Date());
    this.save({
      plugins: this.state.plugins.map((other) => (other === before ? plugin : other)).concat(before ? [] : plugin),
    });
    return `${before ? "Updated" : "Installed"} ${[name, plugin.version].filter(Boolean).join(" ")} (${pinOf(plugin)}).`;
  }

  private async confirm(action: string, name: string, text: string): Promise<void> {
    const { dialog, yes } = this.context;
    if (yes || !dialog.choose) {
      dialog.warn(`${text}\n`);
      if (yes) return;
      throw new Stop(
        "refused",
        `Nobody can be asked, so ${name} was left as it is. To agree to the above, pass --yes.`,
      );
    }
    const agreed = `Yes, ${action.toLowerCase()} it`;
    const answer = await dialog.choose({ title: `${action} ${name}?`, text, options: ["No, leave it", agreed] });
    if (answer !== agreed) throw new Stop("refused", `Nothing was changed for ${name}.`);
  }

  removePlugin(plugin: Installed): void {
    this.save({ plugins: without(this.state.plugins, plugin) });
    const kept = this.state.marketplaces.map(({ id }) => id);
    for (const id of readdirSync(join(this.folder, "copies")))
      if (id.replace(/-\w+$/, "") === plugin.name && !kept.includes(id)) remove(copyOf(this.folder, { id }));
    remove(dataOf(this.folder, plugin));
  }

  removeMarketplace(marketplace: Copy): void {
    const users = this.state.plugins.filter((plugin) => plugin.marketplace === marketplace.name);
    if (users.length > 0)
      throw badUsage(`First remove what is installed from it: ${users.map(({ name }) => name).join(", ")}.`);
    this.save({ marketplaces: without(this.state.marketplaces, marketplace) });
    remove(copyOf(this.folder, marketplace));
  }
}
