// How soon `hearth serve` answers, and how it carries many threads to many readers. No peer has such a server.

import { createConnection, type Socket } from "node:net";
import { connect } from "../src/client/http.ts";
import { mockServer } from "./mock.ts";
import { workplace } from "./peers.ts";
import { needsProc, treeUse } from "./process-tree.ts";
import { quantile, range, type Suite, scenario, within } from "./scenario.ts";
import { serve, TOKEN } from "./server.ts";

const [THREADS, READERS_A_THREAD, TOKENS_A_SECOND, SECONDS] = [200, 2, 50, 20];
const TOKENS = TOKENS_A_SECOND * SECONDS;
const WINDOW = 131_072;

function freePort(): number {
  using listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  return listener.port;
}

const start = scenario({
  name: "start",
  runs: 15,
  only: ["hearth"],
  metrics: { health: { label: "From launch to the first health reply, ms", target: { atMost: 150 } } },
  async measure(harness) {
    using model = mockServer(() => ({ text: [] }));
    const place = workplace(harness, model);
    const port = freePort();
    const started = performance.now();
    await using _ = serve(place, port);
    const isUp = (): Promise<boolean> =>
      fetch(`http://127.0.0.1:${port}/api/health`, { proxy: false }).then(
        ({ ok }) => ok,
        () => false,
      );
    await within(10_000, "health reply", isUp);
    return { health: performance.now() - started };
  },
});

/** Once every thread has asked, gives each its tokens at a steady pace. A token is the time at which it was written. */
function pacedModel() {
  const frame = (delta: object, finish_reason?: string): string =>
    `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  const replies: ReadableStreamDirectController[] = [];
  const over = Promise.withResolvers<void>();
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    routes: {
      "/props": Response.json({ default_generation_settings: { n_ctx: WINDOW }, total_slots: THREADS }),
      "/v1/models": Response.json({ data: [{ id: "local", owned_by: "llamacpp" }] }),
      "/v1/chat/completions": () => {
        const pull = async (reply: ReadableStreamDirectController): Promise<void> => {
          replies.push(reply);
          await over.promise;
          reply.write(`${frame({}, "stop")}data: [DONE]\n\n`);
          await reply.end();
        };
        const headers = { "content-type": "text/event-stream" };
        return new Response(new ReadableStream({ type: "direct", pull }), { headers });
      },
    },
    fetch: () => new Response("not found", { status: 404 }),
  });
  return {
    endpoint: { url: server.url.origin, model: "local", window: WINDOW },
    async stream(): Promise<number> {
      await within(60_000, "request from every thread", () => replies.length === THREADS);
      const started = performance.now();
      for (let sent = 0; sent < THREADS * TOKENS; await Bun.sleep(1)) {
        const due = Math.min(THREADS * TOKENS, ((performance.now() - started) / 1000) * THREADS * TOKENS_A_SECOND);
        for (; sent < due; sent++) {
          const reply = replies[sent % THREADS];
          reply?.write(frame({ content: ` t${Math.round(performance.now() * 10)},` }));
          reply?.flush();
        }
      }
      over.resolve();
      return performance.now() - started;
    },
    [Symbol.dispose]: () => void server.stop(true),
  };
}

/** A bare socket, so that the readers leave the cores to the server. It notes the age of each token in a text event. */
function reader(url: URL, thread: string, ages: number[]): { socket: Socket; ready: boolean; ended: boolean } {
  const socket = createConnection(Number(url.port), url.hostname).setEncoding("latin1");
  socket.write(
    `GET /api/threads/${thread}/events HTTP/1.1\r\nHost: ${url.host}\r\nAuthorization: Bearer ${TOKEN}\r\n\r\n`,
  );
  const state = { socket, ready: false, ended: false };
  let partial = "";
  socket.on("data", (piece: string) => {
    const now = performance.now();
    const lines = (partial + piece).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines) {
      if (line.includes('"type":"text"'))
        for (const [, time] of line.matchAll(/t(\d+),/g)) ages.push(now - Number(time) / 10);
      else if (line === "event: ready") state.ready = true;
      else if (line.includes('"kind":"end"')) state.ended = true;
    }
  });
  return state;
}

const load = scenario({
  name: "load",
  runs: 3,
  only: ["hearth"],
  metrics: {
    median: { label: `${THREADS} threads to ${THREADS * READERS_A_THREAD} readers: median delivery, ms`, digits: 1 },
    p99: { label: "99th percentile, ms", digits: 1, target: { atMost: 50 } },
    memory: { label: "Peak memory, MiB", target: { atMost: 300 } },
    cpu: { label: "CPU while streaming, % of a core" },
  },
  async measure(harness) {
    using model = pacedModel();
    const place = workplace(harness, model.endpoint);
    await using server = serve(place);
    const url = new URL(await server.announced());
    const client = connect({ url: url.href, token: TOKEN });
    const options = { baseUrl: model.endpoint.url };
    const threads: string[] = [];
    for (const _ of range(THREADS))
      threads.push((await client.call("thread.open", { cwd: place.cwd, attended: false, options })).info.id);
    const ages: number[] = [];
    const readers = threads.flatMap((thread) => range(READERS_A_THREAD).map(() => reader(url, thread, ages)));
    await within(30_000, "ready streams", () => readers.every(({ ready }) => ready));
    for (const thread of threads) await client.call("thread.send", { thread, text: "hello" });
    const before = treeUse(server.child.pid);
    const ms = await model.stream();
    await within(30_000, "end of every turn", () => readers.every(({ ended }) => ended));
    const { cpuMs, peakMiB } = treeUse(server.child.pid);
    for (const { socket } of readers) socket.destroy();
    if (ages.length !== readers.length * TOKENS)
      throw new Error(`${ages.length} tokens arrived, of ${readers.length * TOKENS}`);
    const cpu = (100 * (cpuMs - before.cpuMs)) / ms;
    return { median: quantile(ages, 0.5), p99: quantile(ages, 0.99), memory: peakMiB, cpu };
  },
});

const WAITS = 50;

const waiting = scenario({
  name: "wait",
  runs: 3,
  only: ["hearth"],
  metrics: {
    median: { label: "From a member's reply to the return of fleet.wait: median, ms", digits: 1 },
    worst: { label: `The slowest of ${WAITS}, ms`, digits: 1, target: { atMost: 50 } },
  },
  async measure(harness) {
    let replied = 0;
    using model = mockServer(() => {
      replied = performance.now();
      return { text: ["Done."] };
    });
    const place = workplace(harness, model);
    await using server = serve(place);
    const client = connect({ url: await server.announced(), token: TOKEN });
    await client.call("fleet.spawn", { name: "a", cwd: place.cwd, options: { baseUrl: model.url } });
    const delays: number[] = [];
    for (const _ of range(WAITS)) {
      await client.call("fleet.send", { member: "a", text: "hello" });
      const [{ met, failed } = {}] = await client.call("fleet.wait", { members: ["a"], seconds: 30 });
      if (!met || failed) throw new Error("the member did not finish");
      delays.push(performance.now() - replied);
    }
    await client.close();
    return { median: quantile(delays, 0.5), worst: Math.max(...delays) };
  },
});

export const serverSuite: Suite = { prepare: async () => needsProc(), scenarios: [start, load, waiting] };
