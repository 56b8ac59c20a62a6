import type { Page } from "playwright-core";
import type { EntryKind, EntryKinds } from "../../src/protocol/entries.ts";
import type { Host } from "../../src/protocol/methods.ts";
import { until } from "./program.ts";

export const field = (page: Page) => page.getByRole("textbox", { name: "Message", exact: true });
export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const holds = (page: Page, text: string) => until(async () => (await field(page).inputValue()) === text);

/** Sends by the button, as on either size, and waits for the text to leave the field. */
export async function say(page: Page, text: string) {
  await field(page).fill(text);
  await button(page, /^(?:Send|Steer)$/).click();
  await until(async () => (await field(page).inputValue()) !== text);
}

/** A new thread of a server, and what it has stored. */
export async function threadOf({ host, cwd }: { host: Host; cwd: string }, options?: Record<string, unknown>) {
  const thread = (await host.call("thread.open", { cwd, attended: true, options })).info.id;
  const stored = async <Kind extends EntryKind>(kind: Kind) =>
    (await host.call("thread.read", { thread, last: 1000, kinds: [kind] })).entries.map(
      ({ data }) => data as EntryKinds[Kind],
    );
  return {
    ...{ thread, stored, hash: `#/thread/${thread}` },
    said: async () => (await stored("user")).map(({ text }) => text),
    ended: (turns: number) => until(async () => (await stored("end")).length >= turns),
  };
}
