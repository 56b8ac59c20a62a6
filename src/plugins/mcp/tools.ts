import type { CallToolResult, Tool as Listed } from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import type { Tool } from "../../agent/tool.ts";
import type { Args } from "../../protocol/entries.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Work } from "./connection.ts";
import { effectsOf, ruleSafe } from "./gateway.ts";
import { outputOf } from "./results.ts";
import { exampleFor, inputFor, tame } from "./schema.ts";
import type { Catalogue, Server } from "./server.ts";

type Offer = Pick<Listed, "name" | "description" | "inputSchema"> & { call(args: Args): Work<CallToolResult> };

const RESOURCE_TOOLS: Offer[] = [
  {
    name: "list_resources",
    description: "List the server's resources and URI templates.",
    inputSchema: { type: "object" },
    call: () => async (client, options) => {
      const { resources } = await client.listResources(undefined, options);
      // Templates are optional, and a server without them may refuse the request.
      const { resourceTemplates } = await client
        .listResourceTemplates(undefined, options)
        .catch(() => ({ resourceTemplates: [] }));
      const rows = [...resourceTemplates.map((one) => ({ ...one, uri: one.uriTemplate })), ...resources];
      const text = rows.map(({ uri, name, description }) => `${uri} ${oneLine(description ?? name)}`).join("\n");
      return { content: [{ type: "text", text }], structuredContent: { resources, resourceTemplates } };
    },
  },
  {
    name: "read_resource",
    description: "Read one of the server's resources.",
    inputSchema: { type: "object", properties: { uri: { type: "string" } }, required: ["uri"] },
    call: (args) => async (client, options) => {
      const { contents } = await client.readResource({ uri: String(args.uri) }, options);
      return { content: contents.map((resource) => ({ type: "resource", resource })) };
    },
  },
];

const prefixOf = ({ name }: Server): string => `mcp__${name}`;

/** A tool that does nothing but say something, to a look-up as to a call. */
export function signpost(name: string, description: string, answer = description): Tool {
  return {
    name,
    description,
    input: z.looseObject({}),
    example: {},
    title: () => "",
    effects: () => [],
    run: async () => ({ text: answer, failed: true }),
  };
}

export function group(name: string, description: string): Tool {
  return signpost(name, description, `${name} is a group of tools. To list them, call use {"tool":"${name}"}`);
}

function toolFor(server: Server, name: string, offer: Offer): Tool {
  const schema = tame(offer.inputSchema);
  return {
    name,
    description: offer.description ?? "",
    schema,
    get input() {
      return inputFor(schema);
    },
    example: exampleFor(schema),
    title: (args) => (Object.keys(args).length > 0 ? JSON.stringify(args) : ""),
    effects: (args) => effectsOf(prefixOf(server), offer.name, args),
    async preview() {
      if (server.failure) throw server.failure;
      return {};
    },
    async run(args, context) {
      const result = await server.request(context, offer.call(args));
      await server.catchUp(context.signal);
      return outputOf(result, context.budget);
    },
  };
}

function build(server: Server, { instructions, resources, tools }: Catalogue): Tool[] {
  const offers = tools.map(
    (listed): Offer => ({
      ...listed,
      description: listed.description ?? listed.title,
      call: (args) => (client, options) => client.callTool({ name: listed.name, arguments: args }, options),
    }),
  );
  const byName = new Map<string, Tool>();
  for (const offer of [...offers, ...(resources ? RESOURCE_TOOLS : [])]) {
    let name = `${prefixOf(server)}__${ruleSafe(offer.name)}`;
    while (byName.has(name)) name += "_2";
    byName.set(name, toolFor(server, name, offer));
  }
  return [group(prefixOf(server), instructions ?? `The MCP server ${server.name}.`), ...byName.values()];
}

const built = new WeakMap<Catalogue, Tool[]>();

/** The server's group, then its tools. */
export function toolsOf(server: Server): Tool[] {
  const { catalogue } = server;
  if (!catalogue) return [{ ...group(prefixOf(server), `The MCP server ${server.name}.`), unopened: true }];
  return built.getOrInsertComputed(catalogue, () => build(server, catalogue));
}
