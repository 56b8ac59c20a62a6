import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import type * as acp from "@agentclientprotocol/sdk";
import type { Image } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import { fenced } from "../../protocol/export.ts";
import type { FormTab } from "../../protocol/form.ts";
import { imageMime, MOST_IMAGE_BYTES } from "../../protocol/images.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";

export const textBlock = (text: string): acp.ContentBlock => ({ type: "text", text });

export const imageBlock = ({ mime, base64 }: Image): acp.ContentBlock => ({
  type: "image",
  mimeType: mime,
  data: base64,
});

export const textContent = (text: string): acp.ToolCallContent => ({ type: "content", content: textBlock(text) });

/** A file goes by the path that the tools take, with the lines that the link names. */
function nameOf(uri: string, cwd: string): string {
  const url = URL.parse(uri);
  if (url?.protocol !== "file:" || url.host) return uri;
  const path = fileURLToPath(url);
  return (`${path}/`.startsWith(`${cwd}/`) ? relative(cwd, path) || "." : path) + url.hash;
}

function imageOf(base64: string, name: string): Image {
  const bytes = Buffer.from(base64, "base64");
  const mime = imageMime(bytes);
  if (mime && bytes.length <= MOST_IMAGE_BYTES) return { mime, base64: bytes.toBase64() };
  throw badUsage(`${name} is not text, or a PNG, JPEG, GIF or WebP image of at most 5 MiB.`);
}

/** A prompt as one message. A resource is named where it stands in the sentence, and its text follows at the end. */
export function messageOf(blocks: acp.ContentBlock[], cwd: string): { text: string; images: Image[] } {
  const images: Image[] = [];
  const attached: string[] = [];
  let sentence = "";
  const add = (text: string): void => {
    sentence += /\S$/.test(sentence) && /^[^\s,;:?!)]/.test(text) ? ` ${text}` : text;
  };
  for (const block of blocks) {
    if (block.type === "text") add(block.text);
    else if (block.type === "image") images.push(imageOf(block.data, "The attachment"));
    else if (block.type === "resource_link") add(nameOf(block.uri, cwd));
    else if (block.type === "audio") throw badUsage("Hearth takes no audio.");
    else {
      const { resource } = block;
      const name = nameOf(resource.uri, cwd);
      add(name);
      if ("text" in resource) attached.push(`${name}:\n${fenced(resource.text)}`);
      else images.push(imageOf(resource.blob, name));
    }
  }
  return { text: [sentence.trim(), ...attached].join("\n\n"), images };
}

const item = (label: string, detail?: string, command?: string): string =>
  `- ${[label, detail, command && `\`${command}\``].filter(Boolean).join(" · ")}`;

function tabMarkdown({ name, rows }: FormTab): string {
  const items = rows.map(({ label, value, placeholder, disabled, command }) =>
    disabled ? item(label, disabled) : item(label, value ?? placeholder, command),
  );
  return [`**${name}**`, ...items].join("\n");
}

/** What a slash command gave back. A row to choose comes with the command that chooses it. */
export function outcomeMarkdown({ text, markdown, diff, choices = [], form, draft, cancel }: CommandOutcome): string {
  return [
    text?.includes("\n") ? fenced(text) : text,
    markdown,
    diff && fenced(diff, "diff"),
    choices.map(({ label, detail, command }) => item(label, detail, command)).join("\n"),
    ...(form?.tabs.map(tabMarkdown) ?? []),
    draft && fenced(draft),
    cancel && item(cancel.label, undefined, cancel.command),
  ]
    .filter(Boolean)
    .join("\n\n");
}
