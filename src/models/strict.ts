// What hosted APIs insist on, and a history that other models wrote may not keep to.
import { type Message, ModelError, type ModelRequest } from "../agent/model.ts";
import type { ThinkLevel } from "../store/settings-table.ts";

/** Anthropic's alphabet, and the length that OpenAI's Chat Completions allow. */
const PLAIN_ID = /^[\w-]{1,40}$/;
const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"];

/** OpenAI refuses a lower output limit. */
const FEWEST_TOKENS = 16;

const digest = (text: string): string => Bun.hash.wyhash(text).toString(36);

/** Calls get ids and names that every provider takes. Those beside sealed reasoning are the provider's own. */
export function withPlainCalls(messages: Message[]): Message[] {
  let own = false;
  const plain = (id: string): string => (own || PLAIN_ID.test(id) ? id : `call_${digest(id)}`);
  return messages.map((message) => {
    if (message.role === "user") return message;
    if (message.role === "tool") return { ...message, callId: plain(message.callId) };
    own = message.sealed !== undefined;
    const calls = message.calls.map(({ id, name, args }) => ({
      id: plain(id),
      name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
      args,
    }));
    return { ...message, calls };
  });
}

/** The same for all requests that begin alike, which a provider then sends to the machine that has them cached. */
export const cacheKeyOf = ({ system, messages }: ModelRequest): string =>
  `hearth-${digest(system + (messages[0]?.text ?? ""))}`;

/** Of the efforts that a model takes, the nearest. One that cannot stop thinking thinks least. */
export function nearestEffort(level: ThinkLevel, taken: readonly string[] = ["none", ...EFFORTS]): string | undefined {
  if (level === "off" && taken.includes("none")) return "none";
  const distance = (effort: string): number => Math.abs(EFFORTS.indexOf(effort) - EFFORTS.indexOf(level));
  return EFFORTS.filter((effort) => taken.includes(effort)).sort((a, b) => distance(a) - distance(b))[0];
}

export const outputLimit = ({ maxTokens }: ModelRequest, most = Infinity): number | undefined =>
  maxTokens && Math.min(Math.max(maxTokens, FEWEST_TOKENS), most);

export const cannot = (message: string): ModelError => new ModelError("bad_request", message);

export function samplingAmong(names: readonly string[], { sampling = {} }: ModelRequest, api: string): object {
  const other = Object.keys(sampling).find((name) => !names.includes(name));
  if (other) throw cannot(`${api} has no field for ${other}. Unset it in /modelcfg.`);
  return sampling;
}
