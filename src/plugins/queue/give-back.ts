import type { RequestContext } from "../../agent/turn.ts";
import { shortId } from "../../store/ids.ts";
import { MANAGED } from "../../store/settings-table.ts";

const SHARED_CHARS = 80;

/**
 * llama-server keeps a displaced conversation in RAM, but looks there only when a request would discard most of the
 * slot. A short child is mostly the prefix that it shares with its parent, so the parent would be read again. A tiny
 * request that begins as both do takes the child's slot first.
 */
export async function giveSlotBack({ turn: { model }, request, signal }: RequestContext): Promise<void> {
  const { backend, baseUrl, slots = 1 } = model.info;
  // With several slots, Hearth's own llama.cpp is told which to use.
  if (backend !== "llamacpp" || (baseUrl === MANAGED && slots > 1)) return;
  const system = request.system.slice(0, SHARED_CHARS).toWellFormed();
  // Never the same twice, since a wholly cached prompt aborts some builds with a recurrent model.
  const messages = [{ role: "user" as const, text: shortId(8) }];
  // If it fails, only time is lost.
  await Array.fromAsync(model.stream({ system, tools: [], messages, maxTokens: 1, warmUp: true }, signal)).catch(
    () => {},
  );
}
