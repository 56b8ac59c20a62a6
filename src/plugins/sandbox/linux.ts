import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Situation } from "../../policy/effects.ts";
import { judgeFile } from "../../policy/files.ts";
import { hearingFor } from "../../policy/judge.ts";
import { disk } from "../../workspace/disk.ts";
import { attempt, statsOf, withinAny } from "../../workspace/look.ts";
import { ripgrepPath } from "../../workspace/ripgrep-program.ts";
import { isWithin } from "../../workspace/within.ts";
import { PROXY_PORT } from "./bridge.ts";
import { type Bubblewrap, Enclosure } from "./enclosure.ts";
import { Keeper, type Removal } from "./keeper.ts";
import { SYSTEM_SECRETS } from "./layout.ts";
import { sorter } from "./marks.ts";
import { Mounts } from "./mounts.ts";
import { GIT_FILTER, gitDisguise } from "./stand-ins.ts";
import { type Mark, Survey } from "./survey.ts";
import type { Confined, Request, Site, Wall } from "./wall.ts";

/** Programs write here without asking where. What they write lasts for one command. */
const HOME_SCRATCH = [".cache", ".npm", ".local/state", ".config/configstore"];

/** The paths at which programs outside listen. A read-only mount would not keep a command from connecting. */
function hostSockets(): string[] {
  const paths = readFileSync("/proc/net/unix", "utf8").match(/(?<=\d )\/.*/g) ?? [];
  return [...new Set(paths)].filter((path) => statsOf(path)?.isSocket()).map((path) => disk.realPath(path));
}

/** Whether a rule names the secret: one for reading it, or one for a command that this one spells out too. */
function opensFor(situation: Situation, command: string): (secret: string) => boolean {
  const hearing = hearingFor("read", situation);
  const words = hearing.allow.flatMap(({ tool, pattern }) => (tool === "bash" && pattern?.split(/\s+/)) || []);
  const spelled = words.filter((word) => command.includes(word)).map((word) => resolve(situation.workspace, word));
  return (secret) =>
    judgeFile("read", secret, hearing).findings.every(({ level }) => level === "guarded" && spelled.includes(secret));
}

/** All but what the survey finds. */
function groundPlan({ situation, layout, namedHome }: Request, site: Site): Mounts {
  const { home, workspace, ownFolders, mode } = situation;
  const mounts = new Mounts();
  for (const path of layout.toolchains) if (!isWithin(path, home) || home === "/") mounts.show(path);
  if (home !== "/" && statsOf(home)) mounts.set(home, { how: "empty" });
  if (namedHome && namedHome !== home) mounts.link(namedHome, home);
  if (!isWithin(home, workspace) && statsOf(home)) {
    for (const name of HOME_SCRATCH) mounts.set(join(home, name), { how: "scratch" });
    for (const [path, text] of layout.settings) mounts.set(path, { how: "--ro-bind", from: site.shelf.file(text) });
  }
  for (const path of layout.around) mounts.show(path);
  for (const path of ["/tmp", "/var/tmp"]) mounts.set(path, { how: "--bind", from: site.temp });
  for (const path of layout.writable) mounts.set(path, { how: mode === "plan" ? "--ro-bind" : "--bind", from: path });
  for (const path of [...ownFolders, site.folder]) {
    if (path !== workspace && statsOf(path)) mounts.cover(path, { how: "empty" });
  }
  mounts.set(site.cache, { how: "--bind", from: site.cache });
  mounts.show(site.shelf.folder);
  return mounts;
}

/** Confines with bubblewrap. */
export class LinuxWall implements Wall {
  private watch?: { key: string; survey: Survey; keeper: Keeper };
  private excusing = 0;
  private removed: Removal[] = [];

  private constructor(
    private readonly tools: Bubblewrap,
    private readonly site: Site,
    private readonly enclosure: Enclosure,
  ) {}

  static async start(tools: Bubblewrap, site: Site): Promise<Wall> {
    return new LinuxWall(tools, site, await Enclosure.start(tools, site.folder));
  }

  get open(): boolean {
    return this.enclosure.open;
  }

  async confine(request: Request): Promise<Confined> {
    const { site, enclosure } = this;
    const { situation, layout, argv } = request;
    if (request.online) await enclosure.connect(site);
    // The compiled program keeps its ripgrep in the data folder, which is hidden.
    const ripgrep = Bun.isStandaloneExecutable ? [] : [await ripgrepPath()];
    const { survey, keeper } = this.watching(request);
    const marks = survey.marks();
    const marked = (...wanted: Mark[]): string[] =>
      marks.flatMap(([path, mark]) => (wanted.includes(mark) ? path : []));
    const mounts = groundPlan(request, site);
    const hide = (path: string): void => {
      const stats = statsOf(path);
      if (stats?.isDirectory()) mounts.cover(path, { how: "empty" });
      else if (stats && !stats.isSymbolicLink())
        mounts.cover(path, { how: "--ro-bind", from: site.shelf.standIn(path) });
    };

    // Only what was there before any running command is bound by its path: the rest could turn into a link meanwhile.
    const settled = (path: string): boolean => keeper.knows(path);
    // Hearth's own programs run unconfined, and may be installed in the workspace.
    const guarded = [...marked("protected").filter(settled), process.execPath, ...ripgrep];
    for (const path of marked("repository").filter(settled)) mounts.pin(path);
    for (const path of marked("protected", "secret", "hidden", "sealed").filter(settled)) mounts.pin(dirname(path));
    for (const real of guarded.map((path) => disk.realPath(path))) {
      if (mounts.access(real) !== "write" || !statsOf(real)) continue;
      mounts.pin(dirname(real));
      mounts.show(real);
    }
    for (const path of [...marked("hidden", "sealed"), ...SYSTEM_SECRETS]) hide(path);
    for (const path of layout.toolchains) if (isWithin(path, situation.home)) mounts.show(path);
    for (const path of hostSockets()) hide(path);

    const opens = opensFor(situation, argv.join(" "));
    const named = marked("secret").filter((path) => !opens(path));
    const secrets = [...new Set(named.map((path) => disk.realPath(path)))].filter((path) => statsOf(path)?.isFile());
    const { ignored, infos } = gitDisguise(secrets, situation.workspace, site.shelf, (path) => !!mounts.access(path));
    for (const [info, from] of infos) {
      if (mounts.access(info) === "write") attempt(() => mkdirSync(info));
      if (statsOf(info)?.isDirectory()) mounts.cover(info, { how: "--ro-bind", from });
    }
    for (const path of secrets) hide(path);
    return {
      argv: enclosure.wrap([...mounts.args(this.tools.seals), "--chdir", situation.workspace], argv),
      temp: "/tmp",
      proxyPort: PROXY_PORT,
      ignored,
      git: infos.length > 0 ? GIT_FILTER : {},
      secrets,
      hides: (path) => !withinAny(path, ["/proc", "/dev"]) && !mounts.access(disk.realPath(path)) && !!statsOf(path),
    };
  }

  private watching({ situation, layout, alone }: Request): { survey: Survey; keeper: Keeper } {
    const places = [...layout.writable, ...layout.around];
    const roots = places.filter((path) => !places.some((other) => other !== path && isWithin(path, other)));
    const { ask, deny } = situation.rules;
    const alsoProtected = [...layout.git.trusted, ...(situation.scripts ?? [])];
    const key = JSON.stringify([roots, ask, deny, alsoProtected]);
    const fresh = this.watch?.key !== key;
    if (!this.watch || fresh) {
      if (!alone) this.removed = this.sweep(false);
      this.watch?.survey.close();
      const sort = sorter({ ...situation, ownFolders: [...situation.ownFolders, this.site.folder] }, alsoProtected);
      const survey = new Survey(roots, sort);
      this.watch = { key, survey, keeper: new Keeper(survey, layout.writable, this.site.quarantine) };
    }
    if (alone || fresh) this.watch.keeper.accept();
    return this.watch;
  }

  sync(): Promise<void> {
    return this.enclosure.sync();
  }

  sweep(patient: boolean): Removal[] {
    return [...this.removed.splice(0), ...((this.excusing === 0 && this.watch?.keeper.sweep(patient)) || [])];
  }

  excuse(): () => void {
    this.removed = this.sweep(false);
    const earlier = this.watch?.keeper.strangers();
    this.excusing++;
    return () => {
      this.excusing--;
      this.watch?.keeper.accept(earlier);
    };
  }

  close(): Promise<void> {
    return this.enclosure.close();
  }

  [Symbol.dispose](): void {
    this.watch?.survey.close();
    this.watch = undefined;
  }
}
