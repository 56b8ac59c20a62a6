import { resolve } from "node:path";
import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { ToolOutput } from "../../agent/tool.ts";
import { unifiedDiff } from "../../workspace/diff.ts";
import type { Deed } from "./deeds.ts";

const MOST_FILE_BYTES = 2 ** 21;
const MOST_OUTPUT_CHARS = 2 ** 24;

interface Terminal {
  terminal_output?: { data?: string };
  terminal_exit?: { exit_code?: number | null };
}

const isEmpty = (value: unknown): boolean =>
  value === null || value === undefined || (typeof value === "object" && Object.keys(value).length === 0);

/** What an agent has said of one of its calls so far. */
export class Tracked {
  /** It has asked for permission, or has been stored without. */
  taken = false;
  /** It was allowed with no entry. Its title, and so its name, may have changed since. */
  quiet = false;
  /** Set while the call is allowed and runs. */
  running?: { output(text: string): void; end(output?: ToolOutput): void };
  readonly updated = Promise.withResolvers<void>();
  private printed = "";
  private exitCode?: number;

  constructor(readonly call: ToolCallUpdate) {}

  get ended(): boolean {
    return this.call.status === "completed" || this.call.status === "failed";
  }

  /** A request for permission may leave out what an update has said already. */
  merge(update: ToolCallUpdate): void {
    Object.assign(this.call, Object.fromEntries(Object.entries(update).filter(([, value]) => !isEmpty(value))));
    const { terminal_output: output, terminal_exit: exit } = (update._meta ?? {}) as Terminal;
    this.exitCode = exit?.exit_code ?? this.exitCode;
    if (typeof output?.data === "string") {
      if (this.printed.length < MOST_OUTPUT_CHARS) this.printed += output.data;
      this.running?.output(output.data);
    }
    if (this.ended) this.running?.end();
  }

  get output(): ToolOutput {
    const { content, rawOutput, status } = this.call;
    const blocks = content?.flatMap((part) => (part.type === "content" ? part.content : [])) ?? [];
    const shown = blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
    // Editors draw the content as Markdown, so some agents put it in a fence.
    const plain = shown.replace(/^(`{3,})\w*\n([\s\S]*)\n\1$/, "$2");
    const raw = typeof rawOutput === "string" ? rawOutput : isEmpty(rawOutput) ? "" : JSON.stringify(rawOutput);
    const images = blocks.flatMap((block) =>
      block.type === "image" ? { mime: block.mimeType, base64: block.data } : [],
    );
    return {
      text: this.printed || plain || raw,
      failed: status === "failed",
      data: { exitCode: this.exitCode },
      images: images.length > 0 ? images : undefined,
    };
  }
}

/** Before the change it is made against the file itself, since an agent may state only a part, or nothing, of that. */
export async function diffOf({ changes = [], args }: Deed, cwd?: string): Promise<string | undefined> {
  if (changes.length === 0) return undefined;
  const name = String(args.path);
  const file = cwd ? Bun.file(resolve(cwd, name)) : undefined;
  const present = file && file.size <= MOST_FILE_BYTES ? await file.text().catch(() => undefined) : undefined;
  let before = changes.map(({ oldText }) => oldText ?? "").join("\n");
  let after = changes.map(({ newText }) => newText).join("\n");
  if (present !== undefined && changes.every(({ oldText }) => present.includes(oldText ?? ""))) {
    before = present;
    after = changes.reduce(
      (text, { oldText, newText }) =>
        oldText ? text[args.all ? "replaceAll" : "replace"](oldText, () => newText) : newText,
      present,
    );
  }
  return (await unifiedDiff([before ? name : undefined, name], before, after)).text;
}
