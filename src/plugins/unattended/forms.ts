import { cleanText, oneLine } from "../../protocol/text.ts";
import { happened, type Message } from "../../sdk/notices/notice.ts";
import type { Webhook } from "./contract.ts";

interface Form {
  /** Hosts for which it is the default. */
  hosts?: RegExp;
  request(message: Message): { headers: Record<string, string>; body: string };
}

/** Discord takes 2,000 characters, and ntfy 4,096 bytes. */
const MOST_BYTES = 1900;

/** One line in which nothing is a mention or a link, also to a service that only imitates one of these forms. */
const inert = (text: string): string =>
  oneLine(cleanText(text), 300)
    .replace(/\p{Cf}/gu, "")
    .replace(/@|:(?=\/\/)/g, "$&\u200b");

function lines({ notices }: Message, escaped = (text: string): string => text): string {
  const all = notices.map((notice) =>
    escaped(`${inert(notice.title ?? notice.name)} ${happened(notice)}${notice.text ? `: ${inert(notice.text)}` : ""}`),
  );
  let bytes = 0;
  const fitting = all.filter((line, at) => {
    bytes += Buffer.byteLength(line) + 1;
    return bytes <= MOST_BYTES || at === 0;
  });
  return [...fitting, ...(fitting.length < all.length ? [`and ${all.length - fitting.length} more`] : [])].join("\n");
}

const json = (value: unknown): ReturnType<Form["request"]> => ({
  headers: { "content-type": "application/json" },
  body: JSON.stringify(value),
});

export const FORMS: Record<Webhook["form"], Form> = {
  json: { request: (message) => json({ ...message, summary: lines(message) }) },
  slack: {
    hosts: /^hooks\.slack\.com$/,
    request(message) {
      const text = lines(message, Bun.escapeHTML).replaceAll("&quot;", '"').replaceAll("&#x27;", "'");
      return json({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false });
    },
  },
  discord: {
    hosts: /(?:^|\.)discord(?:app)?\.com$/,
    request(message) {
      const content = lines(message, (line) => line.replace(/[\\*_~`|<>#[\]]/g, "\\$&"));
      // The flag suppresses previews of links.
      return json({ content, allowed_mentions: { parse: [] }, flags: 4 });
    },
  },
  ntfy: {
    hosts: /^ntfy\./,
    request(message) {
      const priority = message.notices.some(({ kind }) => kind === "blocked") ? "high" : "default";
      return {
        headers: { "content-type": "text/plain; charset=utf-8", title: "Hearth", priority },
        body: lines(message),
      };
    },
  },
};
