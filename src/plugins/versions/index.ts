import * as z from "zod/mini";
import type { Thread } from "../../agent/thread.ts";
import { latest, liveBranch } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import type { VersionMark } from "./contract.ts";
import { newestUnder, versionsOf } from "./tree.ts";

const FILES_STAY = "Files were left as they are; /rewind restores them too.";
const CHANGED_FILES_NOTE =
  "The user went to another version of this conversation. Files may differ from what you saw: read before you edit.";

async function goTo(thread: Thread, entry: string | null): Promise<void> {
  const left = thread.entries;
  await thread.rewind(entry);
  const shared = left.findLastIndex(({ id }, at) => thread.entries[at]?.id === id);
  const apart = [...left.slice(shared + 1), ...thread.entries.slice(shared + 1)];
  if (apart.some(({ kind, data }) => kind === "intent" && data.changes))
    await thread.append({ kind: "note", data: { text: CHANGED_FILES_NOTE } });
}

/** Goes back to exactly where the thread stood, which need not be the newest entry of that version. */
async function cancelEdit(thread: Thread, from: string): Promise<string> {
  if (latest(thread.entries, "rewind")?.from !== from) throw badUsage("That edit is over.");
  await thread.rewind(from);
  return "The edit was cancelled.";
}

async function edit(thread: Thread, text: string): Promise<string | CommandOutcome> {
  const from = /^cancel (\S+)$/.exec(text)?.[1];
  if (from) return cancelEdit(thread, from);
  const messages = versionsOf(thread.entries, thread.entries).map(({ message }) => message);
  if (messages.length === 0) return "There is no message to edit yet.";
  if (!text.trim()) {
    const choices = messages.map(({ data }, at) => ({
      label: oneLine(data.text),
      detail: `${at + 1}`,
      command: `/edit ${at + 1}`,
    }));
    return { text: "Edit a message. What followed it is kept as a version.", choices: choices.reverse() };
  }
  // A face that shows only the end of a thread knows a message by its id, and not by its number.
  const number = text.startsWith("@") ? messages.findIndex(({ id }) => `@${id}` === text) + 1 : Number(text);
  const message = messages[number - 1];
  if (!message) throw badUsage(`Give a message's number, from 1 to ${messages.length}.`);
  const cancel = { label: `Editing message ${number}`, command: `/edit cancel ${thread.entries.at(-1)?.id}` };
  await goTo(thread, message.parent);
  const advice = `Send it to start a new version; /versions leads back. ${FILES_STAY}`;
  return { text: advice, draft: message.data.text, cancel };
}

async function switchVersion(thread: Thread, text: string): Promise<string | CommandOutcome> {
  const history = await thread.history();
  // A message that is not stored yet stands for the next one, so that an edit that was given up leads back too.
  const next = {
    kind: "user",
    id: "",
    parent: thread.entries.at(-1)?.id ?? null,
    seq: 0,
    time: 0,
    data: { key: "", text: "" },
  } as const;
  const rows = versionsOf([...history, next], [...thread.entries, next]).flatMap(({ message, all }, at) =>
    all.flatMap((version, index) =>
      all.length > 1 && version !== next
        ? {
            version,
            name: `${at + 1}.${index + 1}`,
            byId: `@${message.id}.${index + 1}`,
            live: version.id === message.id,
          }
        : [],
    ),
  );
  if (rows.length === 0) return "No message has another version. /edit makes one.";
  if (!text.trim()) {
    const choices = rows.map(({ version, name, live }) => ({
      label: oneLine(version.data.text),
      detail: live ? `${name} · now` : name,
      command: `/versions ${name}`,
    }));
    return { text: "Versions, as message.version", choices };
  }
  const chosen = rows.find(({ name, byId }) => [name, byId].includes(text.trim()));
  if (!chosen) throw badUsage(`The versions are ${rows.map(({ name }) => name).join(", ")}.`);
  await goTo(thread, newestUnder(history, chosen.version.id));
  return `Switched to version ${chosen.name}. ${FILES_STAY}`;
}

/** Editing an earlier message starts a new branch, and the old one stays within reach. */
export const versionsPlugin: Plugin = {
  name: "versions",
  setup: ({ host }) => ({
    commands: [
      { name: "edit", hint: "[N]", summary: "Edit an earlier message, as a new version", exclusive: true, run: edit },
      {
        name: "versions",
        hint: "[N.V]",
        summary: "Switch between the versions of edited messages",
        exclusive: true,
        run: switchVersion,
      },
    ],
    methods: {
      "versions.list": {
        summary: "The messages of the live branch that have other versions.",
        params: z.object({ thread: z.string() }),
        reach: "read",
        async run({ thread }: { thread: string }): Promise<VersionMark[]> {
          const { entries } = await host.call("thread.read", { thread });
          return versionsOf(entries, liveBranch(entries)).flatMap(({ message, all }) =>
            all.length > 1 ? { entry: message.id, version: all.indexOf(message) + 1, versions: all.length } : [],
          );
        },
      },
    },
  }),
};
