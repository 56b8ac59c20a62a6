import { ndJsonStream } from "@agentclientprotocol/sdk";
import { type Face, refuseResuming } from "../../client/start.ts";
import { MOST_LINE_BYTES, messageLines, overStdio } from "../../client/stdio.ts";
import { hearthAgent } from "./agent.ts";

/** Ends when the editor closes its input. */
export const runAcp: Face = (host, start) => {
  refuseResuming(start, "The editor chooses the thread.");
  return overStdio((write) => {
    const lines = messageLines(write);
    const input = new ReadableStream<Uint8Array>({
      async pull(stream) {
        const { done, value } = await lines.next();
        if (done) stream.close();
        else stream.enqueue(value);
      },
    });
    const stream = ndJsonStream(new WritableStream({ write }), input, { maxMessageBytes: MOST_LINE_BYTES });
    return hearthAgent(host, start.version).connect(stream).closed;
  });
};
