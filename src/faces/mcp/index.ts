import { Readable, Writable } from "node:stream";
import { isJSONRPCNotification, isJSONRPCRequest } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { type Face, refuseResuming } from "../../client/start.ts";
import { MOST_LINE_BYTES, messageLines, overStdio } from "../../client/stdio.ts";
import { Bounds } from "./bounds.ts";
import { Members } from "./members.ts";
import { Tasks } from "./tasks.ts";
import { hearthServer } from "./tools.ts";

/** Set for all that this server's threads start, so that a server among those knows what it is. */
const INSIDE = "HEARTH_INSIDE_MCP_SERVE";

/** Ends when the client closes its input. */
export const runMcpServer: Face = async (host, start) => {
  refuseResuming(start, "The client starts its own threads.");
  const nested = !!process.env[INSIDE];
  process.env[INSIDE] = "1";
  const bounds = await Bounds.of(host, start.open, nested);
  const [tasks, members] = [new Tasks(host, bounds), new Members(host, bounds)];
  return overStdio(async (write) => {
    const input = Readable.from(messageLines(write, (call) => isJSONRPCRequest(call) || isJSONRPCNotification(call)));
    const output = new Writable({
      write(bytes: Buffer, _, written) {
        write(bytes);
        written();
      },
    });
    const transport = new StdioServerTransport(input, output, { maxBufferSize: MOST_LINE_BYTES });
    serveStdio(() => hearthServer(tasks, members, start.version), { transport });
    await new Promise((closed) => input.once("close", closed));
  });
};
