import type { Face, FaceStart } from "../../client/start.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { rpcLine, serveLines } from "../../protocol/rpc.ts";

/** A client that has stopped reading must not grow this process for ever. */
const MOST_BACKLOG_BYTES = 64 * 1024 * 1024;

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
export const runRpc: Face = async (host, start) => {
  const { promise: ended, resolve: end } = Promise.withResolvers<number>();
  const { stdin, stdout } = process;
  const write = (line: string): void => void (stdout.writableLength > MOST_BACKLOG_BYTES ? end(1) : stdout.write(line));
  for (const [signal, code] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGHUP: 129 }))
    process.on(signal, () => end(code));
  stdout.on("error", () => end(1));
  const lines = serveLines(host, write);
  const serve = async (): Promise<number> => {
    write(rpcLine({ method: "ready", params: await ready(host, start) }));
    for await (const bytes of stdin) lines.receive(bytes);
    // The last line may have no line feed.
    lines.receive(Buffer.from("\n"));
    await lines.settled();
    await new Promise((flushed) => stdout.write("", flushed));
    return 0;
  };
  return Promise.race([ended, serve()]).finally(() => lines.end());
};
