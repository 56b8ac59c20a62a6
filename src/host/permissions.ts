import { resolve } from "node:path";
import type { Situation } from "../policy/effects.ts";
import { forCopy } from "../policy/rules.ts";
import { latest, MODES } from "../protocol/entries.ts";
import { badUsage } from "../protocol/errors.ts";
import type { Permission } from "../protocol/methods.ts";
import type { Settings } from "../store/settings-table.ts";
import { disk } from "../workspace/disk.ts";
import { isWithin } from "../workspace/within.ts";
import type { OpenThread } from "./open-thread.ts";
import type { Services } from "./services.ts";

const KINDS = ["deny", "ask", "allow"] as const;

const listOf = (value: string | string[] = []): string[] => [value].flat();

/** What a thread may do unasked: the settings' rules, and what the user has granted for the thread or its folder. */
export class Permissions {
  private places?: Pick<Situation, "home" | "ownFolders" | "temp">;
  /** Every call asks for them, and a branch only grows, so only its new entries are looked through. */
  private grants?: { entries: readonly unknown[]; length: number; rules: string[] };
  /** A child that turns `auto` off for itself. Any other follows its parent. */
  private readonly staysStrict: boolean;

  constructor(
    private readonly thread: OpenThread,
    private readonly services: Services,
    private readonly parent?: Permissions,
  ) {
    this.staysStrict = thread.settings.approvals === "strict" && !!parent?.situation().auto;
  }

  private get granted(): string[] {
    const { entries } = this.thread;
    const known = this.grants?.entries === entries ? this.grants : { length: 0, rules: [] };
    const rules = latest(entries.slice(known.length), "grants")?.rules ?? known.rules;
    this.grants = { entries, length: entries.length, rules };
    return rules;
  }

  /** Gives one turn its situation. The plugins are asked once a turn what they run. */
  forTurn(): () => Promise<Situation> {
    const { contributions } = this.services.registry;
    let found: Promise<string[][]> | undefined;
    return async () => {
      found ??= Promise.all(contributions.map((plugin) => plugin.findUnconfined?.(this.thread) ?? []));
      const commands = (await found).flat();
      const situation = this.situation();
      if (commands.length === 0) return situation;
      return { ...situation, scripts: (await import("../policy/shell/scripts.ts")).scriptsOf(commands, situation) };
    };
  }

  situation(): Situation {
    const { thread } = this;
    const { paths, env, registry } = this.services;
    this.places ??= {
      home: disk.realPath(paths.home),
      ownFolders: [paths.config, paths.data].map((folder) => disk.realPath(folder)),
      temp: env.TMPDIR && disk.realPath(resolve(env.TMPDIR)),
    };
    const { allow, ask, deny, yes, approvals, trust, localOnly } = thread.settings;
    const confines = async (): Promise<boolean> =>
      (await Promise.all(registry.contributions.map((plugin) => plugin.confines?.(thread)))).includes(true);
    const rules = { allow: [...allow, ...this.granted], ask, deny };
    const own: Situation = {
      ...this.places,
      workspace: thread.cwd,
      mode: thread.mode,
      yes,
      auto: approvals === "auto",
      confines,
      trusted: trust,
      localOnly,
      rules,
      disk,
    };
    if (this.parent) return this.within(this.parent.situation(), own);
    if (isWithin(thread.cwd, thread.settingsFolder)) return own;
    return this.within({ ...own, workspace: thread.settingsFolder }, own);
  }

  /** What allows comes from the parent alone, as it is now. What forbids comes from both. */
  private within(above: Situation, own: Situation): Situation {
    const copied = (rules: readonly string[]): string[] =>
      above.workspace === own.workspace ? [] : forCopy(rules, above);
    const both = (kind: "ask" | "deny"): string[] => [
      ...new Set([...above.rules[kind], ...copied(above.rules[kind]), ...own.rules[kind]]),
    ];
    return {
      ...own,
      mode: MODES.indexOf(above.mode) > MODES.indexOf(own.mode) ? above.mode : own.mode,
      yes: above.yes && own.yes,
      auto: above.auto && !this.staysStrict,
      trusted: above.trusted,
      localOnly: above.localOnly || own.localOnly,
      rules: { allow: above.rules.allow, ask: both("ask"), deny: both("deny") },
    };
  }

  private async saveForFolder<Value>(key: string, change: (value: Value | undefined) => Value): Promise<void> {
    await this.services.settings.setForFolder(this.thread.settingsFolder, key, change);
    await this.thread.configure();
  }

  private async setGranted(rules: string[]): Promise<void> {
    await this.thread.hold(() => this.thread.append({ kind: "grants", data: { rules } }));
  }

  grant(rules: readonly string[], scope: "thread" | "always"): Promise<void> {
    const joined = (earlier?: string[]): string[] => [...new Set([...listOf(earlier), ...rules])];
    return scope === "thread" ? this.setGranted(joined(this.granted)) : this.saveForFolder("allow", joined);
  }

  /** For the folder from now on, and for this thread whatever its flags said. */
  async setApprovals(approvals: Settings["approvals"]): Promise<void> {
    if (!this.thread.guestFolder) await this.saveForFolder("approvals", () => approvals);
    await this.thread.configure({ approvals });
  }

  async list(): Promise<Permission[]> {
    const { settingsFolder, options, bounded, guestFolder } = this.thread;
    const { values } = await this.services.settings.load(settingsFolder, options, bounded);
    const fromSettings = KINDS.flatMap((kind) =>
      values
        .filter(({ key }) => key === kind)
        .flatMap(({ value, source, forFolder }) =>
          (value as string[]).map((rule) => ({
            kind,
            rule,
            source,
            revocable: kind === "allow" && !!forFolder && !guestFolder,
          })),
        ),
    );
    const forThread = this.granted.map(
      (rule): Permission => ({ kind: "allow", rule, source: "this thread", revocable: true }),
    );
    const source = values.findLast(({ key }) => key === "approvals")?.source ?? "";
    const auto: Permission[] =
      this.thread.settings.approvals === "auto" ? [{ kind: "allow", rule: "auto", source, revocable: true }] : [];
    return [...fromSettings, ...forThread, ...auto];
  }

  async revoke(rule: string): Promise<void> {
    const found = (await this.list()).filter((permission) => permission.kind === "allow" && permission.rule === rule);
    if (found.length === 0) throw badUsage(`Nothing allows ${rule}.`);
    if (rule === "auto") return this.setApprovals("strict");
    const without = (rules?: string[]): string[] => listOf(rules).filter((other) => other !== rule);
    if (found.some(({ source, revocable }) => revocable && source !== "this thread"))
      await this.saveForFolder("allow", without);
    if (this.granted.includes(rule)) await this.setGranted(without(this.granted));
    const fixed = found.find(({ revocable }) => !revocable);
    if (fixed) throw badUsage(`${rule} is set by ${fixed.source}. Remove it there.`);
  }
}
