import { type Entry, liveBranch, type ThreadInfo } from "./entries.ts";
import type { Input } from "./events.ts";
import { localTime } from "./text.ts";

interface WholeThread {
  info: ThreadInfo;
  entries: readonly Entry[];
  inbox: readonly Input[];
}

/** The thread's description, then every entry as it is stored, then any message that is still waiting. */
export function toJsonl({ info, entries, inbox }: WholeThread): string {
  const lines = [{ kind: "thread", data: info }, ...entries, ...inbox.map((data) => ({ kind: "input", data }))];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** A fence longer than any run of backticks in the text, so that the text cannot close it. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

const quoted = (text: string): string => text.trim().replace(/^/gm, "> ");

function blocksOf({ kind, data }: Entry): (string | undefined)[] {
  switch (kind) {
    case "user":
      return ["## You", data.text, ...(data.images ?? []).map((image) => `(an image, ${image.mime})`)];
    case "assistant":
      return ["## Hearth", data.reasoning && quoted(data.reasoning), data.text.trim()];
    case "result": {
      const heading = `**${data.call.tool}**${data.status === "ok" ? "" : ` (${data.status})`}`;
      const diff = data.data?.diff;
      return [heading, diff ? fenced(diff, "diff") : fenced(`${data.call.title}\n\n${data.text}`.trimStart())];
    }
    case "compaction":
      return ["*The conversation was compacted to this:*", quoted(data.summary)];
    case "notice":
      return [quoted(data.text)];
    case "end":
      return [data.error && quoted(`${data.status}: ${data.error.message}`)];
    default:
      return [];
  }
}

export function toMarkdown({ info, entries, inbox }: WholeThread): string {
  const head = [
    `# ${info.title}`,
    `Thread ${info.id}, started ${localTime(info.created)} in ${info.cwd}`,
    info.parent && `A task of thread ${info.parent}`,
  ];
  const waiting = inbox.flatMap((input) => ["## You (not delivered yet)", input.text]);
  return `${[...head, ...liveBranch(entries).flatMap(blocksOf), ...waiting].filter(Boolean).join("\n\n")}\n`;
}
