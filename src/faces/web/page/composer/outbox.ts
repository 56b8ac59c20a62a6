// Each tab sends what is stored, oldest first and one at a time for each recipient, and the server takes a key once.
// So the order holds and nothing is doubled, without the tabs having to agree on anything.
import { signal } from "@preact/signals";
import { backOff, newKey } from "../../../../client/http.ts";
import { PASSING } from "../../../../client/http-wire.ts";
import { type Failure, HearthError, toFailure } from "../../../../protocol/errors.ts";
import type { Input } from "../../../../protocol/events.ts";
import { toast } from "../parts/toasts.tsx";
import { connection, host } from "../shell/link.ts";
import { onChangeElsewhere, read, result, type Stores, write } from "./database.ts";
import { callOpen } from "./opening.ts";

/** A thread's id, or that of a member of the fleet. */
export type Recipient = { thread: string; member?: undefined } | { member: string; thread?: undefined };

export type Message = Pick<Input, "text" | "images"> & { delivery?: "steer" | "queue" };

export interface Outgoing extends Message {
  id: number;
  key: string;
  to: Recipient;
  /** The server may have it, so it cannot be taken back here. */
  tried?: boolean;
  refused?: Failure;
  /** In place of a message: those that the server holds, and is to give back. They then return as a refused one does. */
  wanted?: Input[];
}

export const TAKEN_BACK: Failure = { code: "taken_back", message: "You took it back." };

/** The server's limit. Far over it, the socket is closed with no answer, which would look like a bad link for ever. */
const MOST_BYTES = 32 * 2 ** 20;
/** These say nothing about the message. */
const TRY_AGAIN = [...PASSING, "unauthorized", "too_many_attempts", "bad_reply", "redirect", "closed"];

export const outbox = signal<Outgoing[]>([]);

export const nameOf = ({ thread, member }: Recipient): string => (thread ? `thread:${thread}` : `member:${member}`);

/** How many of the newest messages are looked through for one that was to be taken back. */
const RECENT_MESSAGES = 10;

const served = new Set<string>();
let running: AbortSignal | undefined;

async function refresh(): Promise<void> {
  outbox.value = await read<Outgoing[]>("outbox", (store) => store.getAll());
  for (const { to } of outbox.value) serve(nameOf(to));
}

async function change<Value>(how: (stores: Stores) => Value | Promise<Value>): Promise<Value> {
  const value = await write("outbox", how);
  await refresh();
  return value;
}

/** False when it has gone, as another tab was first. */
const amend = (id: number, more: Partial<Outgoing>): Promise<boolean> =>
  change(async ({ outbox: store }) => {
    const stored: Outgoing | undefined = await result(store.get(id));
    if (stored && !stored.refused) store.put({ ...stored, ...more });
    return !!stored && !stored.refused;
  });

function transmit({ to, key, text, images, delivery }: Outgoing): Promise<unknown> {
  if (new Blob([JSON.stringify({ text, images })]).size > MOST_BYTES)
    throw new HearthError("too_large", "The message is over 32 MiB. Put it in a file and name the file instead.");
  return to.thread === undefined
    ? host.call("fleet.send", { member: to.member, text, key })
    : callOpen("thread.send", { thread: to.thread, text, images, delivery, key });
}

/** Gives those that are out of the thread, also when the answer to an earlier try was lost. */
async function withdraw(thread: string, wanted: Input[]): Promise<Input[]> {
  const answers = await Promise.all(wanted.map(({ key }) => callOpen("thread.withdraw", { thread, key })));
  if (answers.every((inputs) => inputs.length > 0)) return wanted;
  const last = wanted.length + RECENT_MESSAGES;
  const { inbox, entries } = await host.call("thread.read", { thread, last, kinds: ["user"] });
  const kept = [...inbox, ...entries.flatMap(({ kind, data }) => (kind === "user" ? data : []))];
  return wanted.filter(({ key }) => !kept.some((other) => other.key === key));
}

const together = (inputs: Input[]): Message => ({
  text: inputs.flatMap(({ text }) => text || []).join("\n\n"),
  images: inputs.flatMap(({ images = [] }) => images),
});

/** False when it is to be tried again. */
async function deliver(message: Outgoing): Promise<boolean> {
  // While the server is known to be away, the message stays untried, and so can be taken back.
  if (connection.peek() !== "connected" && !(await host.call("inspector.tabs", {}).catch(() => false))) return false;
  if (!message.tried && !(await amend(message.id, { tried: true }))) return true;
  try {
    if (message.wanted && message.to.thread) {
      const back = await withdraw(message.to.thread, message.wanted);
      if (back.length > 0) return amend(message.id, { ...together(back), refused: TAKEN_BACK }).then(() => true);
      toast("The model has that message already.");
    } else await transmit(message);
  } catch (error) {
    const refused = toFailure(error);
    if (TRY_AGAIN.includes(refused.code)) return false;
    await amend(message.id, { refused });
    return true;
  }
  await change(({ outbox: store }) => void store.delete(message.id));
  return true;
}

async function serve(name: string): Promise<void> {
  if (served.has(name)) return;
  served.add(name);
  for (let failures = 0; running && !running.aborted; ) {
    const next = outbox.peek().find(({ to, refused }) => !refused && nameOf(to) === name);
    if (!next) break;
    if (await deliver(next).catch(() => false)) failures = 0;
    else await backOff(failures++, running);
  }
  served.delete(name);
}

/** Sends what this browser holds, now and later, until it is stopped. */
export function runOutbox(stop: AbortSignal): Promise<void> {
  running = stop;
  return refresh();
}

onChangeElsewhere((topic) => void (topic === "outbox" && refresh()));

/** Resolves once the message is stored in the browser. `also` is done in the same transaction. */
export function post(to: Recipient, message: Message, also?: (stores: Stores) => void): Promise<void> {
  const key = newKey();
  return change((stores) => {
    stores.outbox.add({ ...message, key, to });
    also?.(stores);
  });
}

/** Stored first, so that the messages are not lost with the answer, or with the page. */
export const takeBack = (thread: string, inputs: Input[]): Promise<void> =>
  change(async ({ outbox: store }) => {
    const stored: Outgoing[] = await result(store.getAll());
    // A key that is pressed again must not bring a message back twice.
    const wanted = inputs.filter(
      ({ key }) => !stored.some((other) => other.wanted?.some((input) => input.key === key)),
    );
    if (wanted.length > 0) store.add({ ...together(wanted), key: newKey(), to: { thread }, wanted, tried: true });
  });

/** Takes out a message that is refused or untried. Only one tab gets it, and has `into` run in the same transaction. */
export function takeOut(id: number, into?: (message: Outgoing, stores: Stores) => void): Promise<Outgoing | undefined> {
  return change(async (stores) => {
    const stored: Outgoing | undefined = await result(stores.outbox.get(id));
    if (!stored || (stored.tried && !stored.refused)) return undefined;
    stores.outbox.delete(id);
    into?.(stored, stores);
    return stored;
  });
}
