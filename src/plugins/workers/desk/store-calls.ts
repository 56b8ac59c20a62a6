// A worker's reads and writes. Each is held to the threads of its own run.

import * as z from "zod/mini";
import type { Entry } from "../../../protocol/entries.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { type Event, isMessage, type Status } from "../../../protocol/events.ts";
import type { ParamsOf } from "../../../protocol/methods.ts";
import { spentBy } from "../../../sdk/spent-keys.ts";
import { newThread } from "../../../store/new-thread.ts";
import type { SharedOperation } from "../sharing.ts";
import { PASSED_ON } from "../sharing.ts";
import { CHANGEABLE, GOAL, only } from "../travelling.ts";
import type { RemoteRun } from "./remote-run.ts";
import { placedKey } from "./run.ts";
import type { Runs } from "./runs.ts";

const text = z.string();
const number = z.optional(z.int());
const ENTRY = z.object({
  id: text,
  parent: z.nullable(text),
  seq: z.int(),
  time: z.number(),
  kind: text,
  data: z.looseObject({}),
});

interface Scope {
  runs: Runs;
  run: RemoteRun;
  /** The first argument, which has been found to be the run's. */
  thread: string;
}
type Operation = (scope: Scope, args: unknown[]) => Promise<unknown>;

function operation<const Items extends z.ZodMiniType[]>(
  items: Items,
  perform: (scope: Scope, ...args: { [At in keyof Items]: z.output<Items[At]> }) => Promise<unknown>,
): Operation {
  return (scope, args) => {
    // JSON has made null of what was left out.
    const parsed = items.map((item, at) => item.safeParse(args[at] ?? undefined));
    if (parsed.some(({ success }) => !success)) throw badUsage("worker.store: missing or invalid args.");
    return perform(scope, ...(parsed.map(({ data }) => data) as never));
  };
}

async function append({ run, thread }: Scope, entries: Entry[], sync?: boolean, delivers?: string): Promise<void> {
  const { store, publish } = run.threads;
  const entry = entries.at(-1) as Entry;
  const [newest] = await store.tail(thread, 1);
  if (newest?.id === entry.id) return;
  if (entries.some(({ seq }, at) => seq !== (newest?.seq ?? 0) + at + 1))
    throw badUsage("The entry does not follow the thread's newest.");
  await run.hold(thread);
  // The next worker must have the same model. A call that is repeated after the entry was stored does not come this far.
  if (entry.kind === "model" && thread === run.record.thread) await run.save({ model: entry.data.id });
  await store.append(thread, entry, { sync, delivers, earlier: entries.slice(0, -1) });
  const { options } = run.record;
  if (entry.kind === "goal" && options.goal) await run.save({ options: only(options, (key) => !GOAL.includes(key)) });
  for (const each of entries) {
    if (each.kind === "rewind") run.emit({ type: "branch", entries: await run.branch(thread) }, thread);
    else publish({ type: "entry", thread, entry: each });
  }
  if (delivers) await run.announceInbox(thread);
}

const OPERATIONS: Record<SharedOperation, Operation> = {
  findThread: operation([], ({ run, thread }) => run.threads.store.findThread(thread)),
  children: operation([number], ({ run, thread }, limit) => run.threads.store.listThreads({ parent: thread, limit })),
  entries: operation([number, number], ({ run, thread }, ...range) => run.threads.store.entries(thread, ...range)),
  tail: operation([z.int(), z.optional(z.array(text))], ({ run, thread }, ...end) =>
    run.threads.store.tail(thread, ...end),
  ),
  branchEnd: operation([z.optional(z.number()), number], ({ run, thread }, count = Infinity, before) =>
    run.threads.store.branchEnd(thread, count, before),
  ),
  landmarks: operation([], ({ run, thread }) => run.threads.store.landmarks(thread)),
  inputs: operation([], async ({ run, thread }) => {
    const inputs = await run.threads.store.inputs(thread);
    return run.record.halted && thread === run.record.thread ? inputs.filter((input) => !isMessage(input)) : inputs;
  }),
  append: operation(
    [z.array(ENTRY).check(z.minLength(1)), z.optional(z.boolean()), z.optional(text)],
    (scope, entries, ...how) => append(scope, entries as Entry[], ...how),
  ),
  addInput: operation(
    [
      z.object({
        key: text,
        text,
        images: z.optional(z.array(z.object({ mime: text, base64: text }))),
        delivery: z.enum(["steer", "queue", "note"]),
      }),
    ],
    async ({ run, thread }, input) => {
      if (run.record.halted && isMessage(input)) await run.save({ halted: false });
      await run.threads.store.addInput(thread, input);
      await run.announceInbox(thread);
    },
  ),
  removeInput: operation([text], async ({ run, thread }, key) => {
    await run.threads.store.removeInput(thread, key);
    await run.announceInbox(thread);
  }),
  // A worker gives a run no right that the next worker would take for the user's.
  configure: operation([z.record(text, z.unknown())], ({ run }, options) =>
    run.choose(only(options, (key) => CHANGEABLE.includes(key) || (key === "approvals" && options[key] === "strict"))),
  ),
  spent: operation([text], async ({ run, thread }, key) =>
    spentBy(key).thread === thread ? run.threads.store.getState(key) : undefined,
  ),
  createChild: operation([text.check(z.regex(/^[a-z\d]{10}$/)), text], async ({ runs, run, thread }, id, title) => {
    const { store } = run.threads;
    if ((await runs.of(id)) === run) return;
    // Its folder on the worker means nothing here, and must open none of this machine's to the page.
    const { cwd } = await store.findThread(thread);
    await store.createThread({ ...newThread(cwd, title), id, parent: thread });
    await runs.context.storage.update(placedKey(id), () => run.record.thread);
    await run.hold(id);
  }),
  closeChild: operation([z.boolean()], async ({ runs, run, thread }, deletes) => {
    if (thread === run.record.thread) throw badUsage("That is the run's own thread.");
    await run.letGo([thread]);
    if (deletes) await runs.context.host.call("thread.delete", { thread });
  }),
};

export async function requireOwn(runs: Runs, run: RemoteRun, thread: unknown): Promise<string> {
  if (typeof thread === "string" && (await runs.of(thread)) === run) return thread;
  throw new HearthError("unknown_thread", "This run has no such thread.");
}

/** A worker says where its own text goes, which is only the last part of the way. */
async function passPlace(runs: Runs, run: RemoteRun, { place }: Status): Promise<void> {
  const { data: away } = z.array(text).safeParse(place?.away);
  if (!away || !place?.connected || Bun.deepEquals(away, run.record.away ?? [])) return;
  await run.save({ away });
  runs.showStatuses(run);
}

export async function storeCall(runs: Runs, run: RemoteRun, given: ParamsOf<"worker.store">): Promise<unknown> {
  const { events, spent = {}, operation: name, args: [thread, ...args] = [] } = given;
  const isOwn = async (thread = ""): Promise<boolean> => (await runs.of(thread)) === run;
  for (const event of events as Event[]) {
    if (!PASSED_ON.includes(event.type) || !(await isOwn(event.thread))) continue;
    if (event.type !== "status" || event.status.topic !== "place") run.threads.publish(event);
    else if (event.thread === run.record.thread) await passPlace(runs, run, event.status);
  }
  for (const [key, value] of Object.entries(spent))
    if (await isOwn(spentBy(key).thread)) await run.threads.store.updateState(key, () => value);
  if (name === undefined) return undefined;
  if (!Object.hasOwn(OPERATIONS, name)) throw badUsage("worker.store: there is no such operation.");
  return OPERATIONS[name as SharedOperation]({ runs, run, thread: await requireOwn(runs, run, thread) }, args);
}
