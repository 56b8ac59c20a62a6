import * as z from "zod/mini";
import { defineTool, type Tool } from "../../agent/tool.ts";
import { type Destination, parseDestination, scopeOf } from "../../policy/network.ts";
import { badUsage } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";

function destinationOf(text: string): Destination {
  const destination = parseDestination(text.trim());
  if (!destination) throw badUsage(`"${oneLine(text, 60)}" is not a host, such as example.com.`);
  return destination;
}

/** All its work is to pass the gate. */
export const networkTool: Tool = defineTool({
  name: "network",
  description: "Ask the user to let sandboxed commands connect to a host, or to localhost:PORT.",
  input: z.object({ host: z.string() }),
  example: { host: "registry.npmjs.org" },
  title: ({ host }) => host,
  effects: ({ host }) => [{ kind: "network", ...destinationOf(host) }],
  run: async ({ host }) => ({ text: `Commands may connect to ${scopeOf(destinationOf(host))}.` }),
});
