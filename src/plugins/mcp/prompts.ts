import type { Prompt } from "@modelcontextprotocol/client";
import { badUsage } from "../../protocol/errors.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";
import { textOf } from "./results.ts";
import type { Server } from "./server.ts";

export function hintOf({ arguments: fields = [] }: Prompt): string {
  return fields.map(({ name, required }) => (required ? name : `[${name}]`).toUpperCase()).join(" ");
}

/** `name=value` sets that argument. Other words fill the rest in order, and the last takes all that are left. */
function argumentsFrom(typed: string, prompt: Prompt): Record<string, string> {
  const fields = prompt.arguments ?? [];
  const values = new Map<string, string>();
  const loose: string[] = [];
  for (const [, key, quoted, bare = ""] of typed.matchAll(/(?:([\w-]+)=)?(?:"([^"]*)"|(\S+))/g)) {
    const field = fields.find(({ name }) => name.toLowerCase() === key?.toLowerCase());
    if (field) values.set(field.name, quoted ?? bare);
    else loose.push((key ? `${key}=` : "") + (quoted ?? bare));
  }
  const open = fields.filter(({ name }) => !values.has(name));
  for (const field of open) {
    const words = loose.splice(0, field === open.at(-1) ? loose.length : 1);
    if (words.length > 0) values.set(field.name, words.join(" "));
    else if (field.required) throw badUsage(`${prompt.name} takes: ${hintOf(prompt)}`);
  }
  if (loose.length > 0) throw badUsage(`${prompt.name} takes: ${hintOf(prompt) || "nothing"}`);
  return Object.fromEntries(values);
}

/** A server's prompt as a message to send. */
export async function runPrompt(
  server: Server,
  name: string,
  typed: string,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  await server.connect(signal);
  const { prompts } = server;
  const prompt = prompts.find((one) => one.name === name);
  const known = prompts.map((one) => one.name).join(", ") || "none";
  if (!prompt) throw badUsage(`${server.name} has no prompt "${name}". Its prompts are: ${known}.`);
  const params = { name, arguments: argumentsFrom(typed, prompt) };
  const { messages } = await server.request({ signal }, (client, options) => client.getPrompt(params, options));
  const mixed = messages.some(({ role }) => role !== "user");
  return { send: messages.map(({ role, content }) => (mixed ? `${role}: ` : "") + textOf(content)).join("\n\n") };
}
