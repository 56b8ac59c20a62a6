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

/** Returns the way to say that the client has left. A turn here that asks it something is then interrupted. */
function watchQuestions(host: Host): () => void {
  const threadOf = new Map<string, string>();
  let left = false;
  const interrupt = async (thread: string): Promise<void> => {
    const others = (await host.call("host.list", {})).filter(({ pid }) => pid !== process.pid);
    const elsewhere = others.some(({ threads }) => threads.some((held) => held.thread === thread));
    if (!elsewhere) await host.call("thread.interrupt", { thread });
  };
  const check = (): void => {
    if (left) for (const thread of new Set(threadOf.values())) interrupt(thread).catch(() => {});
  };
  host.subscribe((event) => {
    if (event.type !== "entry") return;
    const { id, kind, data } = event.entry;
    if (kind === "answer") threadOf.delete(data.question);
    if (kind !== "question" && kind !== "choice") return;
    threadOf.set(id, event.thread);
    check();
  });
  return () => {
    left = true;
    check();
  };
}

/** Ends when its input does, once the requests that came before are answered. */
export const runRpc: Face = (host, start) =>
  overStdio(async (write) => {
    const lines = serveLines(host, write);
    const leave = watchQuestions(host);
    write(rpcLine({ method: "ready", params: await ready(host, start) }));
    for await (const bytes of process.stdin) lines.receive(bytes);
    // The last line may have no line feed.
    lines.receive(Buffer.from("\n"));
    // An answer among the last lines comes first.
    setImmediate(leave);
    await lines.settled();
    lines.end();
  });
