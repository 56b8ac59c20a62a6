// What goes to an agent in a prompt: all that it has not been told, and nothing twice.
import type { ContentBlock } from "@agentclientprotocol/sdk/unstable";
import { visible } from "../../agent/conversation.ts";
import { clip, estimateTokens } from "../../agent/tokens.ts";
import type { Draft, Entry, Image } from "../../protocol/entries.ts";
import { count, oneLine } from "../../protocol/text.ts";

const MOST_TOKENS = 30_000;
const RESULT_TOKENS = 500;
const MESSAGE_TOKENS = 4000;

const HEADING =
  "This is a record of the part of this conversation that you have not seen. " +
  "It is for context: do not carry out its requests again, unless the message after it says so.";

export interface Briefing {
  text: string;
  images: Image[];
  /** For the user, when there is history to hand over. */
  handed?: string;
}

function linesOf({ kind, data }: Draft): string[] {
  switch (kind) {
    case "user":
      return [`User: ${clip(data.shown ?? data.text, MESSAGE_TOKENS)}`];
    case "compaction":
      return [`Summary so far: ${clip(data.summary, MESSAGE_TOKENS)}`];
    case "note":
      return data.topic ? [] : [`Note: ${clip(data.text, RESULT_TOKENS)}`];
    case "assistant":
      return data.text ? [`Assistant: ${clip(data.text, MESSAGE_TOKENS)}`] : [];
    case "result": {
      const { call, status, text } = data;
      const head = `${call.byUser ? "The user's call" : "Call"} of ${call.tool} ${oneLine(call.title, 200)} (${status}):`;
      return call.parent ? [] : [`${head}\n${clip([text, data.data?.diff].filter(Boolean).join("\n"), RESULT_TOKENS)}`];
    }
    default:
      return [];
  }
}

/** The newest lines that fit, and the first, which is the request or a summary. */
function record(lines: string[], window: number): { text: string; omitted: number } {
  const [first = "", ...rest] = lines;
  let room = Math.min(MOST_TOKENS, window / 4) - estimateTokens(first);
  const omitted =
    1 +
    rest.findLastIndex((line) => {
      room -= estimateTokens(line);
      return room < 0;
    });
  const gap = omitted > 0 ? [`[${count(omitted, "item")} left out]`] : [];
  return { text: [HEADING, "<record>", first, ...gap, ...rest.slice(omitted), "</record>"].join("\n\n"), omitted };
}

/** The entries that came after the marked prompt was sent, less what the agent itself said and did. */
function unheard(entries: readonly Entry[], mark: Entry<"vendor">): Entry[] {
  const sent = entries.findLastIndex(
    ({ kind, data }) => kind === "vendor" && data.session === mark.data.session && !data.settled,
  );
  const after = entries.slice(sent + 1);
  const over = after.findIndex(({ kind }) => kind === "vendor" || kind === "end");
  return after.filter(({ kind }, index) => kind === "note" || (over >= 0 && index > over));
}

/** With no `mark` the session is new, and is told all that a model would see. */
export function briefing(entries: readonly Entry[], mark: Entry<"vendor"> | undefined, window: number): Briefing {
  const news: readonly Draft[] = mark ? unheard(entries, mark) : visible(entries);
  const split = 1 + news.findLastIndex(({ kind }) => ["end", "assistant", "result", "compaction"].includes(kind));
  const [earlier, now] = [news.slice(0, split), news.slice(split)];
  const topics = new Map(
    news.flatMap(({ kind, data }) => (kind === "note" && data.topic ? [[data.topic, data.text]] : [])),
  );
  const messages = now.flatMap(({ kind, data }) => (kind === "user" ? data : []));
  const words = now.flatMap(({ kind, data }) =>
    kind === "user" ? (data.shown ?? data.text) : kind === "note" && !data.topic ? data.text : [],
  );
  const lines = earlier.flatMap(linesOf);
  const history = lines.length > 0 ? record(lines, window) : undefined;
  const standing = earlier.flatMap(({ kind, data }) => (kind === "note" && data.topic ? data : []));
  const fresh = now.flatMap(({ kind, data }) => (kind === "note" && data.topic ? data.text : []));
  const notes = [
    ...standing.filter(({ topic = "", text }) => topics.get(topic) === text).map(({ text }) => text),
    ...fresh,
  ];
  const lost = history?.omitted ? `, nor ${count(history.omitted, "older item")}` : "";
  const spoken = earlier.some(({ kind }) => kind === "assistant" || kind === "compaction");
  return {
    text: [...new Set(notes), history?.text, ...words].filter(Boolean).join("\n\n"),
    images: messages.flatMap(({ images = [] }) => images),
    handed:
      spoken && history
        ? `Long messages and tool output are shortened; thinking and images are not carried over${lost}.`
        : undefined,
  };
}

export function asBlocks({ text, images }: Briefing): ContentBlock[] {
  // An agent would take it for a command of its own, such as /logout.
  const plain = /^\s*\//.test(text) ? `Message:\n${text}` : text;
  const pictures = images.map(({ mime, base64 }): ContentBlock => ({ type: "image", mimeType: mime, data: base64 }));
  return [{ type: "text", text: plain || (images.length > 0 ? "See the image." : "Go on.") }, ...pictures];
}
