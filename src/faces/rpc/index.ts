import type { Face, FaceStart } from "../../client/start.ts";
import { overStdio } from "../../client/stdio.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { rpcLine, serveLines } from "../../protocol/rpc.ts";

/** With no model the thread is still there, so a client can show the cause and choose another. */
async function ready(host: Host, { open, version }: FaceStart): Promise<object> {
  const { info, mode } = await host.call("thread.open", open);
  const found = await host.call("thread.connect", { thread: info.id }).then(
    ({ backend, baseUrl, id, window }) => ({ backend, baseUrl, model: id, window }),
    (error: unknown) => ({ error: toFailure(error) }),
  );
  return { version, thread: info.id, cwd: info.cwd, mode, ...found };
}

/** Ends when its input does, once the requests that came before are answered. */
export const runRpc: Face = (host, start) =>
  overStdio(async (write) => {
    const lines = serveLines(host, write);
    write(rpcLine({ method: "ready", params: await ready(host, start) }));
    for await (const bytes of process.stdin) lines.receive(bytes);
    // The last line may have no line feed.
    lines.receive(Buffer.from("\n"));
    await lines.settled();
    lines.end();
  });
