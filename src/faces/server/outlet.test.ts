import { heapStats } from "bun:jsc";
import { expect, spyOn, test } from "bun:test";
import { createConnection } from "node:net";
import { needsProc, treeUse } from "../../../bench/process-tree.ts";
import { project, until } from "../../../test/support/program.ts";
import { portOf, served, serveProgram, watch } from "../../../test/support/served.ts";
import type { Thread } from "../../agent/thread.ts";
import { connect } from "../../client/http.ts";
import type { Plugin } from "../../sdk/plugin.ts";

const MIB = 1024 * 1024;
const BLOCK = "x".repeat(MIB / 8);

/** A socket that takes the first bytes of a stream and no more. */
async function stall(url: string, token: string, path: string) {
  const socket = createConnection(portOf(url), "127.0.0.1").setEncoding("latin1");
  socket.write(`GET /api/${path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\n\r\n`);
  await new Promise((readable) => socket.on("error", () => {}).once("readable", readable));
  return socket;
}

/** A server with one thread, which the test writes to directly. */
async function withThread(limits = {}) {
  let thread: Thread;
  const grab: Plugin = {
    name: "grab",
    setup: () => ({
      async open(opened) {
        thread = opened;
      },
    }),
  };
  const server = await served({ plugins: [grab], limits });
  const { id } = (await server.host.call("thread.open", { cwd: server.cwd, attended: false })).info;
  const store = async (blocks: number, text = BLOCK) => {
    for (let index = 0; index < blocks; index++)
      await thread.hold(() => thread.append({ kind: "notice", data: { level: "info", text } }));
  };
  const stalled = (path = `threads/${id}/events`) => stall(server.url, server.token, path);
  return { ...server, id, store, stalled, thread };
}

function heldMiB() {
  Bun.gc(true);
  return heapStats().heapSize / MIB;
}

test.skipIf(!!needsProc())("a long replay grows the program little, whether it is read or not", async () => {
  const writer = await withThread();
  await writer.store(5000, "x".repeat(6000));
  const { id, home, token } = writer;
  const { entries } = await writer.host.call("thread.read", { thread: id });
  await writer[Symbol.asyncDispose]();
  await using server = await serveProgram(project(), [], { HEARTH_HOME: home });
  const before = treeUse(server.pid).peakMiB;
  const sockets = await Promise.all(Array.from({ length: 16 }, () => stall(server.url, token, `threads/${id}/events`)));
  const client = connect({ url: server.url, token });
  expect((await watch(client, id)).entries()).toEqual(entries);
  await client.close();
  // Whole, the replays would be 500 MiB.
  expect(treeUse(server.pid).peakMiB - before).toBeLessThan(150);
  for (const socket of sockets) socket.destroy();
});

test("few but large entries are replayed in parts", async () => {
  await using server = await withThread();
  await server.store(40);
  const client = server.client();
  const seen = await watch(client, server.id);
  expect(seen.entries()).toEqual((await server.host.call("thread.read", { thread: server.id })).entries);
  expect(client.states).toEqual(["connected"]);
});

test("a stalled reader holds up no other, misses only streamed text, and gets each entry once", async () => {
  await using server = await withThread();
  const [slow, all] = [await server.stalled(), await server.stalled("events")];
  let received = 0;
  await server.client().follow(server.id, (event) => void (event.type === "output" && received++));
  const before = heldMiB();
  for (let sent = 1; sent <= 600; sent++) {
    server.thread.emit({ type: "output", call: "c", text: BLOCK });
    if (sent % 100 === 0) await server.store(1);
    while (received < sent) await new Promise(setImmediate);
  }
  expect(heldMiB() - before).toBeLessThan(32);

  const readUntil = async (socket, end: string) => {
    let text = "";
    for await (const piece of socket) {
      text += piece.replace(/x{100,}/g, "");
      if (text.includes(end)) break;
    }
    return text;
  };
  const text = await readUntil(slow, "id: 6:");
  expect(text.match(/^id: \d+/gm)).toEqual([1, 2, 3, 4, 5, 6].map((seq) => `id: ${seq}`));
  expect(text.match(/"type":"output"/g).length).toBeLessThan(200);
  expect(await readUntil(all, "\r\n0\r\n\r\n")).toEndWith("\r\n0\r\n\r\n");
});

test("a reader that stays stalled loses its stream", async () => {
  await using server = await withThread({ streams: 1, stallMs: 100, heartbeatMs: 20 });
  await server.store(100);
  const socket = await server.stalled();
  await until(async () => (await server.fetch("/api/events")).ok);
  let bytes = 0;
  for await (const piece of socket) {
    bytes += piece.length;
    if (piece.endsWith("0\r\n\r\n")) break;
  }
  expect(bytes).toBeLessThan(100 * BLOCK.length);
});

test("a past of many entries is read in pages, and a rewind in it leaves the live branch", async () => {
  await using server = await withThread();
  await server.store(650, "small");
  const stored = async () => (await server.host.call("thread.read", { thread: server.id })).entries;
  const follow = spyOn(server.host, "follow");
  expect((await watch(server.client(), server.id)).entries()).toEqual(await stored());
  expect(follow.mock.calls.map(([, , from]) => from.after)).toEqual([600]);

  const events = [];
  await server.client().follow(server.id, (event) => events.push(event), { after: 10, entry: "lost" });
  expect(events[0]).toEqual({ type: "branch", thread: server.id, entries: await stored() });

  await server.thread.hold(() => server.thread.rewind(server.thread.entries[99].id));
  await server.store(300, "later");
  const [remote, local] = [await watch(server.client(), server.id), await watch(server.host, server.id)];
  expect(remote.view.items).toHaveLength(400);
  expect(remote.view.items).toEqual(local.view.items);
});
