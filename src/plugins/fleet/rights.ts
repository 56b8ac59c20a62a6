// What a member may give a child, and answer for it.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import type { Host, ParamsOf, Rights, SettingValue } from "../../protocol/methods.ts";
import { last, surplus, surplusBelow } from "../../protocol/widening.ts";
import type { Values } from "../../store/settings-file.ts";
import { isWithin } from "../../workspace/within.ts";
import type { Ask } from "./contract.ts";
import type { Caller } from "./roster.ts";
import type { Seat } from "./seat.ts";

const RULES = ["allow", "ask", "deny"];
/** What `surplus` judges, and what gives no right. Every other setting stays the spawner's. */
const CHOOSABLE = [
  ...[...RULES, "mode", "yes", "trust", "approvals", "sandbox"],
  ...["think", "maxTokens", "systemPrompt", "style", "codeMode"],
];
/** A child neither owns its spawner's memory folder nor speaks in its style. */
const SPAWNERS_OWN = ["owner", "memory", "style"];

const forbidden = (why: string): HearthError => new HearthError("forbidden", why);

/** A terminal runs unconfined, with all the user's rights. */
export function requireApproval(caller: Caller, byPerson?: boolean): void {
  if (caller?.row.thread && !byPerson)
    throw forbidden("A terminal is not confined, so a person must approve each call to one. Use the fleet tools.");
}

/** No text goes from a local-only member to one that is not. Undefined is the user. */
export const reaches = (from: Caller, to: Caller): boolean =>
  !from?.row.seen.localOnly || !to || !!to.row.seen.localOnly;

export function keepLocal(from: Caller, to: Caller): void {
  if (!reaches(from, to))
    throw new HearthError("local_only", `${from?.row.name} is local-only, and ${to?.row.name} is not.`);
}

async function rightsOf(host: Host, { row }: Seat): Promise<Rights> {
  if (row.guest === "subagent") throw forbidden("A subagent cannot spawn members. Do the work yourself.");
  const rights = row.thread ? await host.call("thread.rights", { thread: row.thread }) : row.rights;
  if (!rights || rights.options.clientTools)
    throw forbidden("Your folder is not on the server's machine, so you cannot spawn members.");
  const options = Object.entries(rights.options).filter(([key]) => !SPAWNERS_OWN.includes(key));
  return { ...rights, options: Object.fromEntries(options) };
}

/** The values of all sources count where they add up, which only lists and objects do. */
function differs(key: string, these: SettingValue[], usual: SettingValue[]): boolean {
  const all = (rows: SettingValue[]): Set<string> =>
    new Set(rows.flatMap((row) => (row.key === key && typeof row.value === "object" ? JSON.stringify(row.value) : [])));
  return !Bun.deepEquals(last(these, key), last(usual, key)) || !Bun.deepEquals(all(these), all(usual));
}

/** The rights of a child that the spawner asks for in the real folder `cwd`, unless they would exceed its own. */
export async function childRights(
  host: Host,
  spawner: Seat,
  cwd: string,
  { options: asked = {}, byPerson }: ParamsOf<"fleet.spawn">,
): Promise<Rights> {
  const own = await rightsOf(host, spawner);
  if (!isWithin(cwd, own.cwd)) throw forbidden(`A child works inside your own folder, ${own.cwd}.`);
  const joined = RULES.filter((key) => asked[key]).map((key) => [key, [own.options[key] ?? [], asked[key]].flat()]);
  const options: Values = { ...own.options, ...asked, ...Object.fromEntries(joined) };
  const list = (options: Values): Promise<SettingValue[]> =>
    host.call("settings.list", { cwd: own.settingsFolder, options, bounded: true });
  const [usual, these] = [await list(own.options), await list(options)];

  const has = (file: string): boolean => existsSync(join(own.settingsFolder, file));
  const below = cwd !== own.cwd && surplusBelow(relative(own.cwd, cwd), usual, has);
  if (below) throw forbidden(`A child in that folder would ${below}. Spawn it in yours, and name the folder to it.`);
  // An agent's limit on tools is in no setting, so the spawner's is never left for another.
  const hasAgent = String(last(usual, "agent") ?? "none").toLowerCase() !== "none";
  // Another model may be elsewhere, or cost more.
  const mayUseModel = byPerson || [last(usual, "taskModels")].flat().includes(last(these, "model"));
  const free = [...CHOOSABLE, ...(hasAgent ? [] : ["agent"]), ...(mayUseModel ? ["model"] : [])];
  const changed = these.find(({ key }) => !free.includes(key) && differs(key, these, usual))?.key;
  const more = surplus(these, usual) ?? (changed && `have another ${changed} setting`);
  if (more) throw forbidden(`A child has no more rights than you, and this one would ${more}.`);
  return { ...own, cwd, options };
}

/** Whether the caller may answer: it spawned the member, and could itself make that call unasked. */
export async function mayAnswer(host: Host, caller: Seat, asker: Seat, { question }: Ask): Promise<boolean> {
  const { row } = asker;
  const { id, thread } = caller.row;
  if (!thread || row.guest || row.parent !== id || !reaches(asker, caller) || question?.kind !== "question")
    return false;
  const { call, args, form, from, lasting, grants, offersAuto } = question.data;
  // With neither a grant nor auto to offer, it was put by a rule, a hook or a crash, and is meant for a person.
  if (form || from || lasting || (grants.length === 0 && !offersAuto)) return false;
  return host.call("thread.may", { thread, tool: call.tool, args, cwd: row.cwd }).catch(() => false);
}
