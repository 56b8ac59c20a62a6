import { expect, test } from "bun:test";
import { modelServer } from "../../../test/support/model-server.ts";
import { served, watch } from "../../../test/support/served.ts";

test("a turn runs through the client, and its stream is the store's", async () => {
  using model = modelServer(["Hello there."]);
  await using server = await served({ engine: model.url });
  const client = server.client();
  const thread = (await client.call("thread.open", { cwd: server.cwd, attended: true })).info.id;
  const all: string[] = [];
  client.subscribe(({ type }) => all.push(type));
  const seen = await watch(client, thread);
  await client.call("thread.send", { thread, text: "hi" });
  await seen.ended();
  expect(seen.entries()).toEqual((await client.call("thread.read", { thread })).entries);
  expect(seen.events.flatMap((event) => (event.type === "text" ? event.text : [])).join("")).toBe("Hello there.");
  expect(all).toContain("text");
  expect(client.states).toEqual(["connected"]);
});
