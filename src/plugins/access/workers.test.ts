import { expect, test } from "bun:test";
import * as z from "zod/mini";
import { isolatedEnv } from "../../../test/support/program.ts";
import { codeOf, served, typed } from "../../../test/support/served.ts";
import { SIGNED_OUT } from "../../client/tunnel-frames.ts";
import { createHost } from "../../host/host.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { accessPlugin } from "./index.ts";

const echo = { summary: "Echo.", params: z.looseObject({}), reach: "read", run: async (params) => params } as const;
const standIn: Plugin = { name: "stand-in", setup: () => ({ methods: { "worker.x": echo, "workers.x": echo } }) };
const FORBIDDEN = [403, "forbidden"];

const tokens = (host, cwd: string, verb: string, words: string[], more = {}) =>
  host.call("subcommand.run", { id: "t", group: "tokens", verb, words, cwd, attended: false, ...more });

async function withWorker() {
  const server = await served({ plugins: [standIn] });
  const { text } = await tokens(server.host, server.cwd, "add", ["GPU1"], { flags: { worker: true } });
  return { ...server, worker: text as string };
}

test("a worker's token calls worker.* under its own name, and no other token does", async () => {
  await using server = await withWorker();
  const sent = { n: 1, caller: { name: "gpu2", session: "s" } };
  expect(await server.client({ token: server.worker }).call("worker.x", sent)).toEqual({
    n: 1,
    caller: { name: "gpu1" },
  });
  for (const token of [server.token, await server.addToken("full"), await server.addToken("wall", true)]) {
    await expect(server.client({ token }).call("worker.x", sent)).rejects.toThrow("tokens add NAME --worker");
    expect(await server.client({ token }).call("workers.x", sent)).toEqual(sent);
  }
});

test("a worker's token opens nothing else", async () => {
  await using server = await withWorker();
  const headers = { authorization: `Bearer ${server.worker}` };
  const thread = (await server.host.call("thread.open", { cwd: server.cwd, attended: false })).info.id;
  const others = (await server.host.call("host.methods", {})).filter(({ name }) => name !== "worker.x");
  expect(others.map(({ name }) => name)).toContainValues(["workers.x", "access.invite", "thread.read"]);
  for (const { name } of others)
    expect(await typed(server.fetch(`/api/${name}`, { method: "POST", headers }))).toEqual(FORBIDDEN);
  for (const path of ["events", `threads/${thread}/events`, "openapi.json"])
    expect(await typed(server.fetch(`/api/${path}`, { headers }))).toEqual(FORBIDDEN);
  const body = JSON.stringify({ secret: server.worker });
  expect(await typed(server.fetch("/sign-in", { method: "POST", body }))).toEqual(FORBIDDEN);
  expect(await server.host.call("access.sessions", {})).toEqual([]);
  const socket = new WebSocket(`${server.url.replace("http", "ws")}/socket`, { headers, protocol: server.worker });
  expect(await new Promise((closed) => socket.addEventListener("close", ({ code }) => closed(code)))).toBe(SIGNED_OUT);
});

test("the list shows the kind, and a revocation by another Hearth holds at the next call", async () => {
  await using server = await withWorker();
  const { rows, data } = await server.tokens("list", []);
  expect(rows[1].slice(0, 2)).toEqual(["gpu1", "worker"]);
  expect(data[1]).toEqual({ name: "gpu1", readOnly: false, worker: true, created: expect.any(Number) });
  const both = { flags: { worker: true }, options: { readOnly: true } };
  expect(await codeOf(tokens(server.host, server.cwd, "add", ["both"], both))).toBe("usage");

  const call = (token: string) => codeOf(server.client({ token }).call("worker.x", {}));
  expect(await call(server.worker)).toBe("no error");
  const other = createHost([accessPlugin], isolatedEnv(server.home, []));
  await tokens(other, server.cwd, "revoke", ["gpu1"]);
  const renewed = await tokens(other, server.cwd, "add", ["gpu1"], { flags: { worker: true } });
  await other.close();
  expect([await call(server.worker), await call(renewed.text)]).toEqual(["unauthorized", "no error"]);
});
