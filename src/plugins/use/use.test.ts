import { expect, test } from "bun:test";
import { attend } from "../../../test/support/host.ts";
import { call, modelServer } from "../../../test/support/model-server.ts";
import { todoPlugin } from "../todo/index.ts";
import { usePlugin } from "./index.ts";

test("use with nothing lists the tools behind it", async () => {
  using server = modelServer([call("use", {}), "ok"]);
  await using user = await attend([usePlugin, todoPlugin], server.url);
  await user.exchange("go");
  expect(user.view.items.find(({ kind }) => kind === "card").result).toMatchObject({
    status: "ok",
    text: expect.stringMatching(/^Call one with args.*\n.*todo/),
  });
});
