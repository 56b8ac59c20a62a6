import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { obedient } from "./fleet.ts";
import { endAll, program, project } from "./program.ts";
import { serveProgram } from "./served.ts";
import { endTerminals } from "./terminals.ts";

/** The compiled program as a server, and `hearth fleet` beside it. */
export async function fleetProgram(flags: string[] = [], model = obedient()) {
  const place = project({}, [model.url]);
  let server = await serveProgram(place, flags);
  const fleet = (...args: string[]) => place.run(["fleet", ...args]);
  return {
    ...place,
    model,
    fleet,
    json: async (...args: string[]) => JSON.parse((await fleet(...args, "--json")).stdout),
    /** The official client on `hearth mcp serve`. A tool's error comes back as its text. */
    async mcp(flags: string[], env = {}) {
      const client = new Client({ name: "test", version: "1" });
      const start = { command: program(), args: ["mcp", "serve", ...flags], cwd: place.cwd };
      await client.connect(new StdioClientTransport({ ...start, env: { ...place.env, ...env } }));
      const use = async (name: string, args = {}) => {
        const { isError, content, structuredContent } = await client.callTool({ name, arguments: args });
        return isError ? content[0].text : structuredContent;
      };
      return { client, use, [Symbol.asyncDispose]: () => client.close() };
    },
    pid: () => server.pid,
    endServer: (signal: NodeJS.Signals) => server.end(signal),
    async startServer() {
      server = await serveProgram(place, flags);
    },
    async [Symbol.asyncDispose]() {
      await server.end("SIGTERM");
      await endAll(place);
      model[Symbol.dispose]();
      endTerminals(place.home);
    },
  };
}
