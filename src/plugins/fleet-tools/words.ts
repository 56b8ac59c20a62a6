import { count, localTime, oneLine } from "../../protocol/text.ts";
import type { Ask, Inbox, Member, Waited } from "./fleet.ts";

const indented = (text: string): string => text.trimEnd().replace(/^/gm, "    ");

export function memberRows(members: readonly Member[]): string[][] {
  const names = new Map(members.map(({ id, name }) => [id, name]));
  return members.map(({ name, state, cli, place, cwd, parent, mail, detail }) => {
    const notes = [
      names.has(parent ?? "") && `child of ${names.get(parent ?? "")}`,
      mail && count(mail, "letter"),
      detail,
    ];
    return [name, state, cli, place ? `${place} ${cwd}` : cwd, notes.filter(Boolean).join(", ")].map((cell) =>
      oneLine(cell, 200),
    );
  });
}

/** What goes under the list. */
export function listRemark(members: readonly Member[]): string | undefined {
  if (members.length === 0) return 'The fleet is empty. Start a member with: hearth fleet spawn --name NAME "PROMPT"';
  const lost = members.filter(({ restorable }) => restorable).map(({ name }) => name);
  const asks = members.some(({ state }) => state === "blocked");
  const lines = [
    lost.length > 0 && `A reboot ended ${lost.join(", ")}. To go on where they were: hearth fleet restore`,
    asks && "To see what is asked: hearth fleet inbox",
  ];
  return lines.filter(Boolean).join("\n") || undefined;
}

export function waitedLine({ name, state, met, failed, detail }: Waited): string {
  const stands = `is ${!met && state === "working" ? "still " : ""}${state}`;
  const lead = state === "exited" ? "has exited" : failed && state === "idle" ? "has failed" : stands;
  return `${name} ${lead}${detail ? `: ${oneLine(detail, 300)}` : "."}`;
}

/** With all that a yes would run or change. */
export function askText({ text, question }: Ask): string {
  if (question?.kind !== "question" || question.data.form) return text;
  const { args, preview } = question.data;
  return `${text}\n${preview.diff && preview.command === undefined ? preview.diff : JSON.stringify(args)}`;
}

/** What an agent wrote is indented, so that it cannot pass for the heading of another letter or ask. */
export function inboxText({ letters, asks }: Inbox, members: readonly Member[]): string {
  const ask = (asked: Ask): string => {
    const { id, member, title, options } = asked;
    const asker = members.find((each) => each.id === member)?.name ?? member;
    const choices = options.map((option, at) => `  ${at + 1}. ${oneLine(option, 300)}`);
    const how = choices.length > 0 || asked.question ? choices : ["  It can only be answered in its terminal."];
    return [`Ask ${id} from ${asker}: ${oneLine(title, 200)}`, indented(askText(asked)), ...how].join("\n");
  };
  return [
    ...asks.map(ask),
    ...letters.map(({ id, from, time, text }) => `Letter ${id} from ${from}, ${localTime(time)}\n${indented(text)}`),
  ].join("\n\n");
}
