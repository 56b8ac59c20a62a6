import { expect, test } from "bun:test";
import { jsonLines } from "../support/batch.ts";
import { fleetProgram } from "../support/fleet-program.ts";
import { until } from "../support/program.ts";
import { shell } from "../support/repositories.ts";

test("a batch from a pipe is interrupted, outlives a killed server, and ends in a summary", async () => {
  await using f = await fleetProgram();
  shell(f.cwd, "git init -q; git commit -q --allow-empty -m first");
  const stdin = new Blob([jsonLines({ prompt: "hold" }, { promt: "x" }, { prompt: "two", name: "second" })]);
  const first = f.start(["fleet", "batch", "-"], { stdin });
  await until(() => f.model.requests.length === 1);
  first.kill("SIGINT");
  expect(await first.exited).toBe(130);
  expect(await first.stderr.text()).toMatch(/^Line 2: Unknown key.*running go on.*the other 1\./s);

  const second = f.start(["fleet", "batch", "-"], { stdin });
  const said: Uint8Array[] = [];
  const reading = second.stderr.pipeTo(new WritableStream({ write: (bytes) => void said.push(bytes) }));
  await until(() => Buffer.concat(said).includes("\n0/2 1 running, 1 queued\n"));
  await f.endServer("SIGKILL");
  await f.startServer();
  f.model.letGo();
  expect(await second.stdout.text()).toMatch(
    /^LINE +NAME +OUTCOME +THREAD +CAUSE\n1 +task-1 +finished +\w+\n2 +refused +Unknown.*\n3 +second +finished.*\n\n3 tasks: 2 finished, 1 refused/,
  );
  await reading;
  expect([await second.exited, await f.json()]).toEqual([1, []]);
  expect(JSON.parse((await f.run(["threads", "--json"])).stdout)).toHaveLength(2);
  expect(await f.fleet("spawn", "--remote", "--label", "big", "--worktree", "hi")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Leave out --worktree"),
  });
});
