import * as z from "zod/mini";
import { notify, type Thread } from "../../agent/thread.ts";
import { defineTool, type Tool } from "../../agent/tool.ts";
import { badUsage } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { MEMORY_TOOL, partsOf, type Seat } from "./seat.ts";

const MOST_CHARS = 8000;

function read(seat: Seat, name: string): string {
  const parts = partsOf(seat);
  const plain = (text: string): string =>
    text
      .toLowerCase()
      .replace(/\.md$/, "")
      .replace(/^memory$/, "index");
  const part = parts.find((each) => plain(each.name) === plain(name));
  const text = part ? part.read() || "It is empty." : seat.memory.recall?.(name);
  if (text) return text;
  const names = parts.map((each) => each.name).join(", ");
  throw badUsage(
    `No memory is named "${oneLine(name)}". Read ${names}${seat.isOwner ? "" : ", or a [name] from the index"}.`,
  );
}

export function memoryTool(seatOf: (thread: Thread) => Promise<Seat | undefined>): Tool {
  const text = z.optional(z.string().check(z.maxLength(MOST_CHARS)));
  return defineTool({
    name: MEMORY_TOOL,
    description:
      "Your own memory across threads: read one by name, or save a fact, a correction or a handoff. general: for all projects.",
    input: z.object({ read: text, save: text, correction: text, handoff: text, general: z.optional(z.boolean()) }),
    example: { save: "The tests need Postgres on port 5433." },
    aliases: {
      args: {
        read: ["name", "file", "path"],
        save: ["memory", "fact", "text", "content"],
        correction: ["soul", "correct"],
        handoff: ["now"],
        general: ["global"],
      },
    },
    title: ({ general, ...texts }) =>
      `${general ? "for all projects, " : ""}${Object.entries(texts)
        .flatMap(([key, said]) => (said ? `${key}: ${said}` : []))
        .join("; ")}`,
    effects: ({ save, correction, handoff }) => (save || correction || handoff ? [{ kind: "other" }] : []),
    async run({ read: name, general, ...texts }, { thread, signal }) {
      const seat = (await seatOf(thread)) as Seat;
      const [memories = [], corrections = [], [doing] = []] = [texts.save, texts.correction, texts.handoff].map(
        (said) => (said?.trim() ? [said.trim()] : []),
      );
      if (!doing && memories.length + corrections.length === 0)
        return { text: read(seat, name?.trim() || seat.memory.parts[1]?.name || "") };
      const handoff = doing ? { Doing: doing } : undefined;
      const { saved, failures } = await seat.memory.save({ memories, corrections, handoff, general }, signal);
      // The model may keep quiet about it.
      for (const failure of failures) await notify(thread, "warning", failure);
      const places = saved.map((line) => line.split(": ")[0]).join(", ");
      const outcome =
        [places && `Saved: ${places}.`, ...failures].filter(Boolean).join(" ") || "You know that already.";
      return { text: outcome, failed: failures.length > 0, data: { summary: places || undefined } };
    },
  });
}
