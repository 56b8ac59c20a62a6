// What a client can count on, whichever way it reaches the host. All but the first run the compiled program.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../src/client/http.ts";
import { createHost } from "../../src/host/host.ts";
import { dial } from "../../src/host/peers/socket.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { undoPlugin } from "../../src/plugins/undo/index.ts";
import { positionAfter } from "../../src/protocol/following.ts";
import { coreMethods, type Host } from "../../src/protocol/methods.ts";
import { sit } from "../support/host.ts";
import { call, modelServer, type Script } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { rpcHost } from "../support/rpc.ts";
import { serveProgram, watch } from "../support/served.ts";

type Place = ReturnType<typeof project>;
/** `first` opens the thread, where that is another process's to do. */
type Way = (place: Place, stack: AsyncDisposableStack) => Promise<{ host: Host; first?: Host }>;

const TOKEN = "a-token-for-the-contract";

const overHttp = async (place: Place, stack: AsyncDisposableStack) => {
  const { url } = stack.use(await serveProgram(place, [], { HEARTH_TOKEN: TOKEN }));
  return connect({ url, token: TOKEN });
};

const WAYS: Record<string, Way> = {
  "in the process": async ({ env }) => ({ host: createHost([filesPlugin, undoPlugin], env) }),
  "standard input and output": async (place) => ({ host: rpcHost(place) }),
  async "the local socket"(place, stack) {
    const [{ socket }] = await stack.use(rpcHost(place)).call("host.list", {});
    return { host: await dial(socket) };
  },
  HTTP: async (place, stack) => ({ host: await overHttp(place, stack) }),
  "HTTP, on to a terminal's Hearth": async (place, stack) => ({
    first: stack.use(rpcHost(place)),
    host: await overHttp(place, stack),
  }),
};

const write = call("write", { path: "a.txt", content: "one" });
const texts = ({ view }, kind: string) => view.items.flatMap((item) => (item.kind === kind ? item.data.text : []));

describe.each(Object.keys(WAYS))("%s", (name) => {
  async function begin(script: Script, options = {}) {
    const stack = new AsyncDisposableStack();
    const server = stack.use(modelServer(script));
    const place = project({}, [server.url]);
    const { host, first } = await WAYS[name](place, stack);
    stack.defer(() => host.close());
    const { cwd } = place;
    const thread = (await first?.call("thread.open", { cwd, attended: true, options }))?.info.id;
    // Which makes that one the holder.
    if (thread) await first?.call("thread.mode", { thread, mode: "build" });
    const user = await sit(host, thread ? { cwd, thread } : { cwd, options });
    return { ...user, cwd, server, first, [Symbol.asyncDispose]: () => stack.disposeAsync() };
  }

  test("a turn streams, its entries come once and in order, and a message's key is delivered once", async () => {
    const answer = 'Any text:   "é✓" \\ data: \n\n done';
    await using user = await begin([{ reasoning: "hm", text: answer }, "second"]);
    const { host, thread, events } = user;
    expect(await user.send("hi", { key: "k" })).toEqual({ key: "k" });
    await user.ended();
    await user.send("hi", { key: "k" });
    await host.call("thread.wait", { thread });
    await user.exchange("next");
    expect(texts(user, "user")).toEqual(["hi", "next"]);
    expect(events.flatMap((event) => (event.type === "text" ? event.text : [])).join("")).toBe(`${answer}second`);
    const { entries } = await host.call("thread.read", { thread });
    expect(events.flatMap((event) => (event.type === "entry" ? event.entry : []))).toEqual(entries);
    expect(await host.call("thread.list", {})).toMatchObject([{ id: thread, title: "hi" }]);
    expect(await host.call("thread.search", { text: "second" })).toMatchObject([{ thread: { id: thread } }]);
    const [holder] = (await host.call("host.list", {})).filter(({ threads }) => threads.length > 0);
    expect(holder.url === undefined).toBe(name !== "HTTP");
  });

  test("an approval shows its diff, can be edited, and resolves once", async () => {
    await using user = await begin([write, "done"]);
    await user.send("go");
    await until(() => user.view.questions.length > 0);
    const [{ id: question, data }] = user.view.questions;
    expect(data.preview.diff).toContain("+one");
    const answer = (decision, args?) =>
      user.host.call("thread.answer", { thread: user.thread, question, decision, args });
    await answer("once", { path: "a.txt", content: "two" });
    await expect(answer("no")).rejects.toMatchObject({ code: "not_open" });
    await user.ended();
    expect(readFileSync(join(user.cwd, "a.txt"), "utf8")).toBe("two");
  });

  test("an approval that nobody gives in time is a refusal", async () => {
    await using user = await begin([write, "could not"], { approvalTimeout: 1 });
    await user.exchange("go");
    expect(user.ends()).toMatchObject([{ status: "stopped", refused: 1 }]);
    expect(await Bun.file(join(user.cwd, "a.txt")).exists()).toBe(false);
  });

  test("a client that comes late gets the reply so far and what waits, and can take it back and interrupt", async () => {
    await using user = await begin([{ text: "so far", hang: true }]);
    const { host, thread } = user;
    await user.send("go");
    await until(() => user.view.draft.text === "so far");
    await user.send("later", { delivery: "queue" });
    const late = await watch(host, thread);
    expect(late.view).toMatchObject({ running: true, draft: { text: "so far" }, inbox: [{ text: "later" }] });
    expect(await host.call("thread.withdraw", { thread })).toMatchObject([{ text: "later" }]);
    await host.call("thread.interrupt", { thread });
    await late.ended();
    expect([late.view.inbox, late.ends()[0].data.status]).toEqual([[], "interrupted"]);
  });

  test("following resumes from a position, and gives the branch anew where that position is no longer on it", async () => {
    await using user = await begin(["one", "two"]);
    const { host, thread } = user;
    await user.exchange("1");
    const from = user.events.map(positionAfter).findLast(Boolean);
    await user.exchange("2");
    const resumed = async (position) => {
      const kinds: string[] = [];
      const stop = await host.follow(
        thread,
        (event) => positionAfter(event) && kinds.push(event.entry?.kind ?? event.type),
        position,
      );
      stop();
      return kinds;
    };
    expect(await resumed(from)).toEqual(["user", "assistant", "end"]);
    expect(await resumed({ ...from, entry: "lost" })).toEqual(["branch"]);
    expect(await resumed({ after: 999 })).toEqual(["branch"]);
    await user.command("/undo conversation");
    await until(() => texts(user, "user").length === 1);
    expect(await resumed(from)).toContain("branch");
  });

  test("it has every method, and each mistake has its code", async () => {
    await using user = await begin([]);
    const { host, thread } = user;
    const names = (await host.call("host.methods", {})).map((row) => row.name);
    const everywhere = Object.entries(coreMethods).flatMap(([method, { reach }]) => (reach === "local" ? [] : method));
    expect(names).toEqual(expect.arrayContaining(everywhere));
    const codeOf = (work: Promise<unknown>) => work.then(String, (error) => error.code);
    const codes = await Promise.all(
      [
        host.call("thread.nothing", {}),
        host.call("thread.send", { thread }),
        host.call("thread.send", { thread, text: " " }),
        host.call("thread.send", { thread, text: "x", key: "" }),
        host.call("thread.read", { thread, after: -1 }),
        host.call("thread.send", { thread: "nope", text: "x" }),
        host.call("thread.answer", { thread, question: "none", decision: "once" }),
        host.call("thread.open", { cwd: user.cwd, attended: true, options: { mode: "fast" } }),
        host.follow("nope", () => {}),
      ].map(codeOf),
    );
    expect(codes).toEqual([
      "unknown_method",
      "usage",
      "usage",
      "usage",
      "usage",
      "unknown_thread",
      "not_open",
      "bad_settings",
      "unknown_thread",
    ]);
    expect(await host.call("thread.rename", { thread, title: "still here" })).toBeUndefined();
  });
});
