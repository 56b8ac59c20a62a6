import { appendNewNotes, noteOn } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import type { Entry } from "../../protocol/entries.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";
import { count, oneLine, someOf } from "../../protocol/text.ts";
import { KEPT } from "../../workspace/checkpoint-prune.ts";
import { type Outcome, reverse } from "../../workspace/checkpoint-restore.ts";
import { byPath, type Change } from "../../workspace/checkpoint-store.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { diffOf, filesIn, MOST_NAMES, outcomeLines } from "./report.ts";
import { type Timeline, type TurnOnBranch, timelineOf, turnsOf } from "./timeline.ts";

const PARTS = { both: "Files and conversation", files: "Files only", conversation: "Conversation only" };
type Part = keyof typeof PARTS;

const GONE = `is gone: checkpoints are kept for ${KEPT.days} days, and the oldest go first when space runs out.`;
const TOPIC = "undo";

interface Request {
  turn?: TurnOnBranch;
  part?: Part;
  force?: boolean;
}

function parse(thread: Thread, text: string, usage: string): Request {
  const request: Request = {};
  for (const word of text.toLowerCase().match(/\S+/g) ?? []) {
    if (/^(?:\d+|@\w+)$/.test(word) && usage.includes("TURN")) {
      const turns = turnsOf(thread.entries);
      request.turn = turns[Number(word) - 1] ?? turns.find(({ first }) => `@${first.id}` === word);
      const has = `the conversation has ${count(turns.length, "turn")}`;
      if (!request.turn) throw badUsage(`There is no turn ${word}: ${has}.`);
    } else if (word === "force" && usage.includes(word)) request.force = true;
    else if (Object.hasOwn(PARTS, word) && usage.includes(word) && !request.part) request.part = word as Part;
    else throw badUsage(`"${oneLine(word, 40)}" is not understood. Use: ${usage}`);
  }
  return request;
}

const titleOf = (message: Entry<"user">): string => `"${oneLine(message.data.text, 60)}"`;

function changesOf({ store }: Checkpoints, records: readonly string[]): Change[] {
  return records.flatMap((record) => store.changes(record) ?? []);
}

/** Loads the timeline, once the calls that a crash cut short have their changes. */
async function settle({ watches }: Checkpoints, thread: Thread): Promise<Timeline> {
  await watches.recover(thread.id, thread.cwd);
  return timelineOf(await thread.history());
}

/** The record is named by where the timeline stands, so a move that was cut short and repeated has one record. */
function moveFiles(
  { store }: Checkpoints,
  thread: Thread,
  { moved }: Timeline,
  changes: Change[],
  force?: boolean,
): { record: string; outcomes: Outcome[] } {
  const record = `${thread.id}-${moved}`;
  return { record, outcomes: reverse(store, changes, { record, thread: thread.id, root: thread.cwd, force }) };
}

/** Tells the model where the files and the conversation that it sees disagree. It gets names, never content. */
async function tellModel(checkpoints: Checkpoints, thread: Thread): Promise<void> {
  const applied = new Set(timelineOf(await thread.history()).applied.map(({ id }) => id));
  const seen = new Set(turnsOf(thread.entries).flatMap((turn) => (turn.hasCheckpoint ? turn.first.id : [])));
  const names = (records: Set<string>): string => someOf(filesIn(changesOf(checkpoints, [...records])), MOST_NAMES);
  const [undone, unseen] = [names(seen.difference(applied)), names(applied.difference(seen))];
  const facts = [
    undone && `The user undid changes that you made to: ${undone}.`,
    unseen && `The user took back part of the conversation, but kept its changes to: ${unseen}.`,
  ].filter(Boolean);
  if (facts.length === 0 && !noteOn(thread.entries, TOPIC)) return;
  const text = `${facts.join(" ") || "The user put your undone changes back."} Read files again before you change them.`;
  await appendNewNotes(thread, [{ topic: TOPIC, text }]);
}

/** Takes back the files of `turns`, and the conversation from `turn` on. */
async function goBack(
  checkpoints: Checkpoints,
  thread: Thread,
  timeline: Timeline,
  { turns, turn, force }: Request & { turns: Entry<"user">[] },
): Promise<string[]> {
  const ids = turns.map(({ id }) => id);
  const gone = turns.findLast(({ id }) => !checkpoints.store.changes(id));
  if (gone) {
    const instead = "Nothing was changed. The conversation alone can still go back.";
    throw new HearthError("checkpoint_gone", `The checkpoint of ${titleOf(gone)} ${GONE} ${instead}`);
  }
  const files =
    ids.length > 0 ? moveFiles(checkpoints, thread, timeline, changesOf(checkpoints, ids), force) : undefined;
  const from = turn && thread.entries.at(-1)?.id;
  await thread.append({ kind: "undo", data: { turns: ids, record: files?.record, from } }, { sync: true });
  if (turn) await thread.rewind(turn.first.parent);
  await tellModel(checkpoints, thread);
  const outcomes = files?.outcomes ?? [];
  const canForce = outcomes.some(({ fate }) => fate === "edited" || fate === "doubtful");
  const hint = canForce ? " To replace what was left alone too, then repeat the command with `force`." : "";
  return [...outcomeLines(outcomes), `/redo takes this back.${hint}`];
}

async function rewindTo(
  checkpoints: Checkpoints,
  thread: Thread,
  turn: TurnOnBranch,
  request: Request,
): Promise<CommandOutcome> {
  const { part = "both", force } = request;
  const timeline = await settle(checkpoints, thread);
  const turns = part === "conversation" ? [] : timeline.applied.filter(({ seq }) => seq >= turn.first.seq);
  const where = `before turn ${turn.number}, ${titleOf(turn.first)}`;
  if (part === "files" && turns.length === 0) return { text: `No changes to files are left to undo since ${where}.` };
  const lines = await goBack(checkpoints, thread, timeline, {
    turns,
    force,
    turn: part === "files" ? undefined : turn,
  });
  const text = [`${PARTS[part]}: back to ${where}.`, ...lines].join("\n");
  return { text, draft: part === "files" ? undefined : turn.text };
}

export async function undo(checkpoints: Checkpoints, thread: Thread, text: string): Promise<CommandOutcome> {
  const request = parse(thread, text, "/undo [files|conversation|both] [force]");
  const last = turnsOf(thread.entries).at(-1);
  if (last && request.part !== "files") return rewindTo(checkpoints, thread, last, request);
  const timeline = await settle(checkpoints, thread);
  // A turn whose commands changed nothing is passed over.
  const target = timeline.applied.findLast(({ id }) => {
    const changes = checkpoints.store.changes(id);
    return !changes || byPath(changes).size > 0;
  });
  if (!target || request.part === "conversation") return { text: "There is nothing to undo." };
  const lines = await goBack(checkpoints, thread, timeline, { turns: [target], force: request.force });
  return { text: [`${PARTS.files}: back to before ${titleOf(target)}.`, ...lines].join("\n") };
}

export async function rewind(checkpoints: Checkpoints, thread: Thread, text: string): Promise<CommandOutcome> {
  const request = parse(thread, text, "/rewind [TURN] [files|conversation|both] [force]");
  const { turn, part, force } = request;
  if (turn && part) return rewindTo(checkpoints, thread, turn, request);
  const command = (...words: unknown[]): string => ["/rewind", ...words, force && "force"].filter(Boolean).join(" ");
  if (turn) {
    const choices = Object.entries(PARTS).map(([each, label]) => ({ label, command: command(turn.number, each) }));
    return { text: `What should go back to before turn ${turn.number}, ${titleOf(turn.first)}?`, choices };
  }
  await settle(checkpoints, thread);
  const choices = turnsOf(thread.entries).map(({ number, first }) => ({
    label: `${number}. ${oneLine(first.data.text, 70)}`,
    detail: someOf(filesIn(changesOf(checkpoints, [first.id])), 3),
    command: command(number, part),
  }));
  return choices.length > 0
    ? { text: "Go back to before which turn?", choices: choices.reverse() }
    : { text: "There is nothing to rewind." };
}

export async function redo(checkpoints: Checkpoints, thread: Thread, text: string): Promise<CommandOutcome> {
  const { part } = parse(thread, text, "/redo [files]");
  const timeline = await settle(checkpoints, thread);
  const recent = timeline.undone.findLast(({ seq }) => seq > timeline.spoke);
  const withFiles = timeline.undone.findLast(({ data }) => data.record);
  const target = recent ?? (part && withFiles);
  if (!target) {
    const older = " The conversation has gone on since the last undo; /redo files brings back the files that it took.";
    return { text: `There is nothing to redo.${withFiles ? older : ""}` };
  }
  if (recent?.data.from && part) throw badUsage("The last undo took the conversation back too. Use /redo.");
  const { record } = target.data;
  const from = recent?.data.from;
  const changes = record ? checkpoints.store.changes(record) : [];
  if (!changes && !from) throw new HearthError("checkpoint_gone", `The checkpoint of that undo ${GONE}`);
  const lines = !changes
    ? [`The checkpoint of the files ${GONE}`]
    : record
      ? outcomeLines(moveFiles(checkpoints, thread, timeline, changes).outcomes)
      : [];
  if (from) await thread.rewind(from);
  await thread.append({ kind: "redo", data: { undo: target.id } }, { sync: true });
  await tellModel(checkpoints, thread);
  const what = PARTS[!from ? "files" : record && changes ? "both" : "conversation"];
  return { text: [`${what}: redone.`, ...lines].join("\n") };
}

export async function diff(checkpoints: Checkpoints, thread: Thread, text: string): Promise<CommandOutcome> {
  const { turn } = parse(thread, text, "/diff [TURN]");
  const candidates = turn ? [turn] : turnsOf(thread.entries).reverse();
  for (const { number, first } of candidates.filter(({ hasCheckpoint }) => hasCheckpoint)) {
    await checkpoints.watches.peek(first.id);
    const changes = checkpoints.store.changes(first.id);
    if (!changes) throw new HearthError("checkpoint_gone", `The checkpoint of turn ${number} ${GONE}`);
    const files = filesIn(changes);
    if (files.length === 0) continue;
    const isUndone = !timelineOf(await thread.history()).applied.some(({ id }) => id === first.id);
    const heading = `Turn ${number}, ${titleOf(first)}${isUndone ? " (undone)" : ""}`;
    return { text: `${heading}, changed ${someOf(files, MOST_NAMES)}`, diff: await diffOf(checkpoints.store, changes) };
  }
  return { text: turn ? `Turn ${turn.number} changed no files.` : "No turn has changed a file." };
}
