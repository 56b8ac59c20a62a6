// What another process needs in order to go on with a thread as its user meant it.
import type { ParamsOf } from "../protocol/methods.ts";
import type { Values } from "../store/settings-file.ts";
import type { Store } from "../store/store.ts";
import type { OpenThread } from "./open-thread.ts";
import type { Services } from "./services.ts";

type Opening = ParamsOf<"thread.open">;

interface Rights {
  restraints: Values;
  allow: string[];
}

/** What a thread was given as it was made, and has wherever it is opened. */
export interface Origin {
  settingsFolder: string;
  spawners: string[];
  /** Of a bounded thread: its options. */
  bounds?: Values;
}

const originKey = (thread: string): string => `host:origin:${thread}`;
const openingKey = (thread: string): string => `host:opening:${thread}`;
const rightsKey = (thread: string): string => `host:rights:${thread}`;

/** A server stores how each thread was opened, since its clients outlive it. */
export async function keepOpening({ role, store }: Services, thread: OpenThread, opening: Opening): Promise<void> {
  if (!role.url || thread.parent) return;
  // What only the server itself was started with is the next one's to say.
  const own = Object.entries(opening.options ?? {}).flatMap(([key, value]) => {
    const [given, asked] = [role.options[key], thread.asked[key]];
    if (Bun.deepEquals(value, given) && asked === undefined) return [];
    const isOwn = (item: unknown): boolean => [asked].flat().includes(item) || ![given].flat().includes(item);
    return [[key, Array.isArray(value) ? value.filter(isOwn) : value]];
  });
  await store.updateState(openingKey(thread.id), () => ({ ...opening, options: Object.fromEntries(own) }));
}

export async function keptOpening({ role, store }: Services, thread: string): Promise<Opening | undefined> {
  return role.url ? store.getState(openingKey(thread)) : undefined;
}

/** Stores the rights of the turn that runs, since whoever goes on with it cannot ask a holder that was killed. */
export async function keepRights({ settings, store }: Services, thread: OpenThread): Promise<void> {
  if (thread.parent) return;
  const rights: Rights = { restraints: settings.restraints({ ...thread.settings }), allow: thread.settings.allow };
  await store.updateState(rightsKey(thread.id), () => rights);
}

/** The options, less any right that the thread's unfinished turn did not have. */
export async function withinRights({ settings, store }: Services, thread: string, options: Values): Promise<Values> {
  const [last] = await store.tail(thread, 1);
  const rights = last?.kind === "end" ? undefined : await store.getState<Rights>(rightsKey(thread));
  if (!rights) return options;
  const allow = options.allow && [options.allow].flat().filter((rule) => rights.allow.includes(rule as string));
  return { ...settings.stacked(options, rights.restraints), ...(allow ? { allow } : {}) };
}

export const originOf = (store: Store, thread: string): Promise<Origin | undefined> =>
  store.getState(originKey(thread));

export async function keepOrigin(store: Store, thread: string, origin: Origin): Promise<void> {
  await store.updateState(originKey(thread), () => origin);
}

export async function forgetOpening(store: Store, thread: string): Promise<void> {
  for (const key of [openingKey(thread), rightsKey(thread), originKey(thread)])
    if (await store.getState(key)) await store.updateState(key, () => undefined);
}
