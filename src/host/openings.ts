import type { ParamsOf } from "../protocol/methods.ts";
import type { Store } from "../store/store.ts";
import type { Services } from "./services.ts";

type Opening = ParamsOf<"thread.open">;

const keyOf = (thread: string): string => `host:opening:${thread}`;

/** A server stores how each thread was opened, since its clients outlive it. */
export async function keepOpening(
  { role, store }: Services,
  session: { opening: Opening; parent?: unknown },
): Promise<void> {
  if (!role.url || session.parent) return;
  const { opening } = session;
  // What the server itself was started with is the next one's to say.
  const own = Object.entries(opening.options ?? {}).flatMap(([key, value]) => {
    const given = role.options[key];
    const rest = Array.isArray(value) && given ? value.filter((item) => ![given].flat().includes(item)) : value;
    return Bun.deepEquals(value, given) ? [] : [[key, rest]];
  });
  await store.updateState(keyOf(opening.thread ?? ""), () => ({ ...opening, options: Object.fromEntries(own) }));
}

export async function keptOpening({ role, store }: Services, thread: string): Promise<Opening | undefined> {
  return role.url ? store.getState(keyOf(thread)) : undefined;
}

export async function forgetOpening(store: Store, thread: string): Promise<void> {
  if (await store.getState(keyOf(thread))) await store.updateState(keyOf(thread), () => undefined);
}
