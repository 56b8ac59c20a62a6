import { cleanText, oneLine } from "../../protocol/text.ts";
import { type Signal, signalsFrom } from "../../sdk/fleet-following.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Digest, DigestItem } from "./contract.ts";

type Seen = { through: number; time: number };

const SEEN = "seen";
const MOST_NOTES = 5;
const ORDER: DigestItem["needs"][] = ["blocked", "restorable", "failed", "limited", "exited", undefined];

const brief = (text?: string): string | undefined => (text ? oneLine(cleanText(text), 300) : undefined);

function add(item: DigestItem, { kind, member, text, time }: Signal): void {
  item.time = time;
  const list = kind === "noted" ? "notes" : kind === "mail" && !member && "mail";
  if (list && text) item[list] = [...item[list], brief(text) ?? ""].slice(-MOST_NOTES);
  if (kind === "finished" || kind === "failed") item[kind]++;
  if (kind === "finished" || kind === "failed" || kind === "limited" || kind === "exited") {
    item.needs = kind === "finished" ? undefined : kind;
    item.text = kind === "exited" ? (item.text ?? brief(text)) : brief(text);
  }
}

export async function digest({ host, storage }: PluginContext, since?: number): Promise<Digest> {
  const seen = since === undefined ? await storage.get<Seen>(SEEN) : undefined;
  const signals = await signalsFrom(host, since === undefined ? { after: seen?.through ?? 0 } : { since });
  const members = await host.call("fleet.list", {});
  const items = new Map<string, DigestItem>();
  const itemOf = (member: string, name: string, time: number): DigestItem => {
    const item = items.get(member || name) ?? { member, name, finished: 0, failed: 0, time, notes: [], mail: [] };
    items.set(member || name, item);
    return item;
  };
  for (const signal of signals) add(itemOf(signal.member, signal.name, signal.time), signal);
  // Nothing can be done about a member that has been stopped.
  for (const item of items.values())
    if (item.member && !members.some(({ id }) => id === item.member)) item.needs = undefined;
  for (const { id, name, since, state, detail, restorable } of members) {
    // Looking at these does not settle them, so they are in every digest.
    const waits = state === "blocked" ? state : restorable ? "restorable" : undefined;
    if (!waits && !items.has(id)) continue;
    const item = itemOf(id, name, since);
    item.state = state;
    if (state === "working") item.needs = undefined;
    if (waits) Object.assign(item, { needs: waits, text: brief(detail) ?? item.text });
  }
  const rank = ({ needs }: DigestItem): number => ORDER.indexOf(needs);
  return {
    since: since ?? seen?.time,
    through: signals.at(-1)?.seq ?? seen?.through ?? 0,
    items: [...items.values()].sort((a, b) => rank(a) - rank(b) || b.time - a.time),
  };
}

/** A page that was left open must not bring back what has been seen since. */
export async function markSeen({ storage }: PluginContext, through: number, time: number): Promise<void> {
  await storage.update<Seen>(SEEN, (seen) => ({ through: Math.max(through, seen?.through ?? 0), time }));
}
