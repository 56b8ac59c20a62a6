import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isAlive } from "../../src/store/lock.ts";
import { sit } from "../support/host.ts";
import { call, modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { expectExtends } from "../support/requests.ts";
import { rpcHost } from "../support/rpc.ts";
import { serveProgram } from "../support/served.ts";
import { terminal } from "../support/terminal.ts";

test("/detach waits for the running call, starts a server, and the turn goes on there after the terminal has closed", async () => {
  const slow = call("bash", { command: "echo a >> log; until [ -e go ]; do sleep 0.02; done" });
  const ends = Promise.withResolvers<string>();
  using server = modelServer((body) => (body.messages.some(({ role }) => role === "tool") ? ends.promise : slow));
  const place = project({}, [server.url]);
  await using ui = terminal(place, ["--yes", "--sandbox", "off"]);
  await ui.send("work");
  await ui.sees("Running");
  await ui.send("/detach");
  await ui.sees("waiting: /detach");
  await using other = rpcHost(place);
  const found = async () => (await other.call("host.list", {})).find(({ url }) => url);
  await until(found);
  const { pid } = await found();
  await using _ = {
    [Symbol.asyncDispose]: async () => void (process.kill(pid) && (await until(async () => !(await found())))),
  };
  writeFileSync(join(place.cwd, "go"), "");
  await ui.sees("It goes on. Follow it with hearth --resume");
  const user = await sit(other, { cwd: place.cwd, latest: true, options: {} });
  ends.resolve("finished");
  await user.ended();
  expect(isAlive(pid)).toBe(true);
  expect(user.ends()).toMatchObject([{ status: "done", text: "finished", steps: 2 }]);
  expect(readFileSync(join(place.cwd, "log"), "utf8")).toBe("a\n");
  expectExtends(server.requests.at(-1), server.requests[0]);
});

test("a question that is open is asked again on the server, whose own --yes does not answer it", async () => {
  using server = modelServer([call("write", { path: "a.txt", content: "x" }), "done"]);
  const place = project({}, [server.url]);
  await using served = await serveProgram(place, ["--yes"]);
  await using user = await sit(rpcHost(place), { cwd: place.cwd });
  const { host, thread, view } = user;
  await expect(host.call("thread.detach", { thread })).rejects.toThrow("nothing to detach");
  await user.send("go");
  await until(() => view.questions.length > 0);
  const [before] = view.questions;
  expect(await host.call("thread.detach", { thread })).toEqual({ url: served.url });
  await until(() => view.questions.some(({ id }) => id !== before.id));
  expect(view.statuses.get("holder")?.label).toBe(`in process ${served.pid}`);
  await user.answer("once");
  await user.ended();
  expect([user.ends()[0].status, server.requests.length]).toEqual(["done", 2]);
});

test("spending limits and local-only go with a turn to a server with looser ones", async () => {
  using server = modelServer([call("write", { path: "a.txt", content: "x" })]);
  const place = project({}, [server.url]);
  await using _ = await serveProgram(place, ["--max-cost", "9"]);
  const options = { maxCost: 1, maxDailyCost: 2, localOnly: true };
  await using user = await sit(rpcHost(place), { cwd: place.cwd, options });
  const { host, thread, view } = user;
  await user.send("go");
  await until(() => view.questions.length > 0);
  await host.call("thread.detach", { thread });
  await using other = rpcHost(place);
  expect((await other.call("thread.open", { cwd: place.cwd, thread, attended: false })).settings).toMatchObject(
    options,
  );
});

test("a second terminal shows the turn live, and leaving it interrupts nothing", async () => {
  using server = modelServer([{ text: "the first words", hang: true }]);
  const place = project({}, [server.url]);
  const holder = rpcHost(place);
  await using user = await sit(holder, { cwd: place.cwd });
  await user.send("go");
  await until(() => user.view.draft.text);
  await using ui = terminal(place, ["-c"]);
  await ui.sees("the first words");
  await ui.sees(`in process ${holder.child.pid}`);
  expect((await place.run(["threads", "running"])).stdout).toMatch(`${user.thread} (at work)`);
  await ui.send("steer it");
  await until(() => user.view.inbox.length === 1);
  ui.press("\x04");
  await ui.sees("It goes on.");
  await holder.call("thread.list", {});
  expect(user.view).toMatchObject({ running: true, inbox: [{ text: "steer it" }] });
});

test("a wait outlasts /detach, and the server's --allow and --trust do not reach the turn", async () => {
  using server = modelServer([call("write", { path: "a.txt", content: "x" }), "done"]);
  const place = project({}, [server.url]);
  await using _ = await serveProgram(place, ["--allow", "edit(**)", "--trust"]);
  await using user = await sit(rpcHost(place), { cwd: place.cwd });
  const { host, thread, view } = user;
  await user.send("go");
  await until(() => view.questions.length > 0);
  const [before] = view.questions;
  const waited = host.call("thread.wait", { thread }).then(() => server.requests.length);
  await host.call("thread.detach", { thread });
  const { settings } = await host.call("thread.open", { cwd: place.cwd, thread, attended: true });
  expect(settings).toMatchObject({ allow: [], trust: false });
  await until(() => view.questions.some(({ id }) => id !== before.id));
  await user.answer("once");
  expect(await waited).toBe(2);
});

const PLAN = "1. Write a.txt.\n2. Say so.";

test.each([
  ["an answer", PLAN],
  ["a call", call("ExitPlanMode", { plan: PLAN })],
])("a plan given as %s that waits for approval is put again on the server", async (_, reply) => {
  using server = modelServer([reply, "built"]);
  const place = project({}, [server.url]);
  await using __ = await serveProgram(place);
  await using user = await sit(rpcHost(place), { cwd: place.cwd, options: { mode: "plan" } });
  const { host, thread, view } = user;
  await user.send("Make a.txt");
  await until(() => view.questions.length > 0);
  const [before] = view.questions;
  await host.call("thread.detach", { thread });
  await until(() => user.ends().length > 0 || view.questions.some(({ id }) => id !== before.id));
  expect([view.questions[0]?.data.text, server.requests.length]).toEqual([PLAN, 1]);
  await user.answer("once");
  await user.ended();
  expect([view.mode, user.ends()[0].text, server.requests.length]).toEqual(["build", "built", 2]);
});
