import type { Report } from "../driver.ts";
import type { Fact } from "./facts.ts";

export interface Turn {
  /** `told`: the program said that it began, and will say when it ends. `seen`: only the screen shows it. */
  open?: "told" | "seen";
  /** It answers a message, unlike a compaction or a spinner. */
  counts: boolean;
  /** It is a command of Hearth's own, such as a compaction, whatever the program says of it. */
  aside?: boolean;
  /** It waits for work that it has started in the background. */
  waiting?: boolean;
  /** Hearth has pressed the keys that interrupt it. */
  stopping?: boolean;
  cutOff?: boolean;
  since?: number;
  prompt?: string;
  parts: string[];
  /** As the end of the turn gave it. The parts may hold it too, sooner or later. */
  final?: string;
}

/** A message on its way into the program. */
export interface Sending {
  key: string;
  text: string;
  aside?: boolean;
  stage: "pasting" | "entered";
  /** How often its end was on the screen before. */
  endings: number;
}

/** All that is known of a member. It is stored together with how far its files were read, so no line counts twice. */
export interface Track {
  offsets: { events: number; transcript: number };
  conversation?: string;
  /** The conversation has something in it, and so can be resumed. */
  spoken?: boolean;
  transcript?: string;
  /** Its hooks or its transcript have been heard from. */
  told?: boolean;
  /** It has been ready for input since it was started. */
  up?: boolean;
  turn: Turn;
  /** That of the last answered turn before `turn`. */
  earlier: string;
  turns: number;
  last?: Report["last"];
  endedAt: number;
  sending?: Sending;
  /** The newest keys that were delivered. */
  sent: string[];
  message?: { text: string; time: number };
  /** What it has said since that message. */
  said: string;
  /** How many dialogs have gone, which tells one from the next that looks the same. */
  dialogs: number;
  model?: string;
  used?: number;
  window?: number;
  limited?: Report["limited"];
}

const KEYS_KEPT = 200;
const SAID_KEPT = 256 * 1024;
const CONVERSATION = /^\w[\w.-]{0,199}$/;

export function newTrack(): Track {
  const turn = { counts: false, parts: [] };
  return {
    offsets: { events: 0, transcript: 0 },
    turn,
    earlier: "",
    turns: 0,
    endedAt: 0,
    sent: [],
    said: "",
    dialogs: 0,
  };
}

function textOf({ parts, final }: Turn): string {
  if (!final) return parts.join("\n\n");
  return [...parts.slice(0, parts.findLastIndex((part) => !final.includes(part)) + 1), final].join("\n\n");
}

/** All that it said in its last answered turn. */
export const answerOf = ({ turn, earlier }: Track): string =>
  turn.open || turn.cutOff || !turn.counts ? earlier : textOf(turn);

export function begin(track: Track, how: Pick<Turn, "open" | "counts" | "aside" | "prompt">): void {
  track.earlier = answerOf(track);
  track.turn = { ...how, since: Date.now(), parts: [] };
  if (how.counts) track.limited = undefined;
}

/** The program has taken the message. */
export function delivered(track: Track): void {
  const { sending } = track;
  if (!sending) return;
  track.sending = undefined;
  track.sent = [...track.sent, sending.key].slice(-KEYS_KEPT);
  begin(track, { open: "seen", counts: !sending.aside, aside: sending.aside, prompt: sending.text.slice(0, 200) });
}

export function end(track: Track, how: "ended" | "failed" | "interrupted", text?: string): void {
  const { turn } = track;
  const { stopping } = turn;
  Object.assign(turn, { open: undefined, waiting: false, stopping: false, cutOff: how === "interrupted" });
  turn.final = text ?? turn.final;
  track.endedAt = Date.now();
  // An interrupt through the fleet has been signalled already.
  if (!turn.counts || (turn.cutOff && stopping)) return;
  const id = String(++track.turns);
  if (turn.cutOff) track.last = { id, interrupted: true, text: "" };
  else track.last = how === "failed" ? { id, failed: true, text: text ?? "" } : { id, text: textOf(turn) };
}

/** Goes on with another conversation, or with one that is not known yet. */
export function turnTo(track: Track, conversation: string | undefined): void {
  const { open, counts, aside, prompt, since } = track.turn;
  Object.assign(track, { conversation, spoken: false, transcript: undefined, earlier: "", used: undefined });
  track.turn = { open: open && "seen", counts: counts && !!open, aside, prompt, since, parts: [] };
  track.offsets.transcript = 0;
}

/** A title may have room only for the start of an id. */
export function pin(track: Track, id: string | undefined): void {
  const { conversation } = track;
  if (!id || !CONVERSATION.test(id)) return;
  const isStartOf = (start: string, whole: string): boolean => start.length >= 24 && whole.startsWith(start);
  if (conversation && (conversation === id || isStartOf(id, conversation))) return;
  if (conversation && isStartOf(conversation, id)) track.conversation = id;
  else turnTo(track, id);
}

function hear(track: Track, text: string | undefined): void {
  if (text) track.said = `${track.said}\n${text}`.slice(-SAID_KEPT);
}

function finish(track: Track, how: "ended" | "failed" | "waiting", text?: string): void {
  const { turn } = track;
  // A shell says that it is at its prompt whether or not a command ran.
  if (!turn.open && !text) return;
  if (!turn.aside && text) turn.counts = true;
  if (how !== "failed") hear(track, text);
  if (how === "waiting") Object.assign(turn, { open: "told", waiting: true, final: text });
  else end(track, turn.stopping && !text && turn.parts.length === 0 ? "interrupted" : how, text);
}

function began(track: Track, prompt?: string): void {
  const { turn } = track;
  track.spoken = true;
  if (!turn.open) begin(track, { open: "told", counts: true, prompt: prompt?.slice(0, 200) });
  else Object.assign(turn, { open: "told", counts: !turn.aside, waiting: false, final: undefined });
  if (track.turn.counts) track.limited = undefined;
}

export function apply(track: Track, fact: Fact): void {
  const { is, text, time = Number.POSITIVE_INFINITY } = fact;
  pin(track, fact.conversation);
  if (track.sending?.stage === "entered" && (is === "began" || is === "ended" || is === "failed")) delivered(track);
  if (is === "opened" || is === "began" || is === "ended") track.told = true;
  if (is === "began") began(track, text);
  else if (is === "heard") track.turn.parts = [];
  else if (is === "compacted") track.used = undefined;
  else if (is === "interrupted" && track.turn.open) end(track, is);
  else if (is === "ended" || is === "failed" || is === "waiting") finish(track, is, text);
  // A transcript is written late, so this may be of the turn before the last message.
  else if (is === "said" && text && time >= (track.message?.time ?? 0)) {
    if (track.sending?.stage === "entered") delivered(track);
    if (track.turn.parts.at(-1) !== text) track.turn.parts.push(text);
    hear(track, text);
  }
  track.transcript = fact.transcript ?? track.transcript;
  track.model = fact.model ?? track.model;
  track.used = fact.used ?? track.used;
  track.window = fact.window ?? track.window;
  if (fact.used) track.spoken = true;
}
