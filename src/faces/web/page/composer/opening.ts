import { signal } from "@preact/signals";
import type { ThreadInfo } from "../../../../protocol/entries.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import type { MethodName, Opened, ParamsOf, ResultOf } from "../../../../protocol/methods.ts";
import { host } from "../shell/link.ts";

/** What the threads that this page has opened said of themselves. */
export const opened = signal<Record<string, Opened>>({});

const opening = new Map<string, Promise<Opened>>();

export const infoOf = async (thread: string): Promise<ThreadInfo> =>
  (await host.call("thread.read", { thread, last: 1, kinds: [] })).info;

/** With `join` and no options, the thread keeps its settings, and stays with a process that has it. */
export function openThread(thread: string): Promise<Opened> {
  const open = async (): Promise<Opened> => {
    const { cwd } = await infoOf(thread);
    const now = await host.call("thread.open", { thread, cwd, attended: true, join: true });
    opened.value = { ...opened.value, [thread]: now };
    return now;
  };
  const work = opening.get(thread) ?? open().finally(() => opening.delete(thread));
  opening.set(thread, work);
  return work;
}

/** Calls a method of a thread that may be only in the store. */
export async function callOpen<Name extends MethodName>(
  name: Name,
  params: ParamsOf<Name> & { thread: string },
): Promise<ResultOf<Name>> {
  try {
    return await host.call(name, params);
  } catch (error) {
    if (toFailure(error).code !== "not_open") throw error;
    await openThread(params.thread);
    return host.call(name, params);
  }
}
