import { expect, test } from "bun:test";
import { obedient } from "../support/fleet.ts";
import { project, until } from "../support/program.ts";
import { serveProgram } from "../support/served.ts";

test("a server that is killed as it launches a run, and again as it works, makes one member with one prompt", async () => {
  using model = obedient();
  const place = project({}, [model.url]);
  const json = async (...words: string[]) => JSON.parse((await place.run([...words, "--json"])).stdout);
  await using first = await serveProgram(place);
  await json("projects", "link", "shop");
  await json("schedule", "add", "once", "hold", "--in", "0.001", "--cwd", "@shop");
  await first.end("SIGKILL");
  await using second = await serveProgram(place);
  await until(() => model.requests.length > 0);
  await json("fleet", "keep", "once", "--compact-at", "80%");
  await second.end("SIGKILL");
  model.letGo();
  await using _ = await serveProgram(place);
  expect((await place.run(["fleet", "wait", "once-1"])).code).toBe(0);
  const [member, ...others] = await json("fleet", "list");
  expect([member.cwd, others]).toEqual([place.cwd, []]);
  const { stdout } = await place.run(["threads", "export", member.thread, "--format", "jsonl"]);
  expect(stdout.match(/"kind":"user"/g)).toHaveLength(1);
  expect((await json("schedule", "list"))[0].runs).toMatchObject([{ status: "succeeded", name: "once-1" }]);
  expect(await json("fleet", "keep")).toMatchObject([{ name: "once-1", trim: { how: "compact", at: 0.8 } }]);
});
