import { windowUse } from "../../agent/budget.ts";
import { buildRequest, questionAfter } from "../../agent/conversation.ts";
import { generate } from "../../agent/generate.ts";
import { noteOn, preface } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { latest } from "../../protocol/entries.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { CommandOutcome, Host } from "../../protocol/methods.ts";
import { cleanText } from "../../protocol/text.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { setThinking } from "./think.ts";

async function instruct(host: Host, thread: Thread, text: string): Promise<string> {
  if (text.trim()) {
    await host.call("thread.configure", { thread: thread.id, options: { systemPrompt: text.trim() } });
    return "The model gets these instructions with your next message.";
  }
  const parts = [latest(thread.entries, "prompt")?.system, noteOn(thread.entries, "system")?.text].filter(Boolean);
  return (
    parts.join("\n\n") ||
    (thread.settings.systemPrompt ?? "There are no extra instructions. Add some with /system TEXT.")
  );
}

/** Asked at the end of the live conversation, so the engine reads only the question, and nothing is stored. */
async function askAside(turn: Turn, text: string): Promise<CommandOutcome> {
  if (!text.trim()) throw badUsage("Give a question, as in: /ask what did we change?");
  const { thread, model, signal } = turn;
  const entries = [...thread.entries, ...(await preface(turn))];
  entries.push(questionAfter(entries, `A side question; answer it without calling tools: ${text.trim()}`));
  if (windowUse(entries, model.info.window).used >= model.info.window) {
    throw new HearthError("context_overflow", "The window has no room for a side question. Run /compact first.");
  }
  const request = { ...buildRequest(entries, thread.settings), toolChoice: "none" as const };
  thread.emit({ type: "activity", activity: { phase: "waiting" } });
  const reply = await generate({ turn, request, signal, purpose: "aside" });
  return { markdown: cleanText(reply.text).trim() || "The model gave no answer." };
}

/** The slash commands that steer a thread's model. */
export const controlsPlugin: Plugin = {
  name: "controls",
  setup: ({ host }) => ({
    commands: [
      {
        name: "think",
        hint: "[LEVEL]",
        summary: "How much the model thinks",
        run: (thread, text) => setThinking(host, thread, text),
      },
      {
        name: "system",
        hint: "[TEXT]",
        summary: "Show the model's instructions, or add yours",
        run: (thread, text) => instruct(host, thread, text),
      },
      { name: "continue", summary: "Let the model go on", run: async () => ({ send: "Continue." }) },
      { name: "ask", hint: "QUESTION", summary: "A side question that leaves the thread unchanged", work: askAside },
    ],
  }),
};
