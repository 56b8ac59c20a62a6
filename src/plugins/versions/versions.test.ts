import { expect, test } from "bun:test";
import { attend } from "../../../test/support/host.ts";
import { modelServer } from "../../../test/support/model-server.ts";
import { lastText } from "../../../test/support/requests.ts";
import { versionsPlugin } from "./index.ts";

test("an edited message starts a version, and each version comes back with all that followed it", async () => {
  using server = modelServer((body) => `re ${lastText(body).split("\n").at(-1)}`);
  await using user = await attend([versionsPlugin], server.url);
  const shown = () => user.view.items.flatMap((item) => (item.kind === "assistant" ? item.data.text : [])).join();
  for (const text of ["a", "b", "c"]) await user.exchange(text);
  await user.host.call("thread.mode", { thread: user.thread, mode: "plan" });
  expect((await user.command("/edit 2")).draft).toBe("b");
  expect([shown(), user.view.mode]).toEqual(["re a", "plan"]);
  await user.exchange("B");
  expect(server.requests.at(-1).messages).toHaveLength(4);
  expect(await user.host.call("versions.list", { thread: user.thread })).toMatchObject([{ version: 2, versions: 2 }]);
  await user.command("/versions 2.1");
  expect(shown()).toBe("re a,re b,re c");
  const [{ entry }] = await user.host.call("versions.list", { thread: user.thread });
  await user.command(`/versions @${entry}.2`);
  expect(shown()).toBe("re a,re B");
  await expect(user.command(`/edit @${entry}`)).rejects.toThrow("Give a message's number");

  const { cancel } = await user.command("/edit 2");
  await user.command(cancel.command);
  expect(shown()).toBe("re a,re B");
  await expect(user.command(cancel.command)).rejects.toThrow("over");

  await user.command("/edit 1");
  expect(shown()).toBe("");
  await user.command((await user.command("/versions")).choices[0].command);
  expect(shown()).toBe("re a,re B");
});

test("listing the versions of a thread that a server has let go does not open it again", async () => {
  using server = modelServer(() => "Yes.");
  let opened = 0;
  const counting = { name: "counting", setup: () => ({ open: async () => void opened++ }) };
  await using user = await attend([versionsPlugin, counting], server.url);
  const { host, thread, cwd } = user;
  await host.call("host.configure", { url: server.url });
  await host.call("thread.open", { thread, cwd, attended: true, options: {} });
  await user.exchange("a");
  await host.call("thread.close", { thread });
  opened = 0;
  await host.call("versions.list", { thread });
  expect(opened).toBe(0);
  await host.call("thread.window", { thread });
  expect(opened).toBe(1);
});
