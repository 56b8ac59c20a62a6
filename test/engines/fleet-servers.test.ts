import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../src/engines/launch.ts";
import { certificate } from "../support/certificate.ts";
import { calling } from "../support/fleet.ts";
import { fleetProgram } from "../support/fleet-program.ts";
import { until } from "../support/program.ts";
import { serveProgram } from "../support/served.ts";

const serversOf = async (f) =>
  JSON.parse((await f.run(["threads", "running", "--json"])).stdout).filter(({ url }) => url);

test("a wait starts no server in place of the user's, says so, and keeps its time limit", async () => {
  await using f = await fleetProgram();
  const waiting = f.start(["fleet", "spawn", "hold", "--wait"]);
  await until(() => f.model.requests.length === 1);
  const limited = f.fleet("spawn", "hang", "--wait", "--timeout", "5");
  await until(() => f.model.requests.length === 2);
  await f.endServer("SIGKILL");
  const { value } = await waiting.stderr.getReader().read();
  expect(Buffer.from(value).toString()).toStartWith("The server has ended. Waiting until you start it again");
  expect(await limited).toMatchObject({ code: 1, stderr: expect.stringContaining("is not back") });
  expect(await serversOf(f)).toEqual([]);
  f.model.letGo();
  await f.startServer();
  expect([await waiting.stdout.text(), await waiting.exited]).toEqual(["HOLD\n", 0]);
});

test("a wait outlasts a server that takes its time to end", async () => {
  await using f = await fleetProgram(["--yes", "--sandbox", "off"]);
  const command = "touch begun; until [ -e go ]; do sleep 0.02; done";
  const waiting = f.fleet("spawn", calling("bash", { command }), "--wait");
  await until(() => existsSync(join(f.cwd, "begun")));
  const ended = f.endServer("SIGTERM");
  await Promise.race([waiting, Bun.sleep(1000)]);
  writeFileSync(join(f.cwd, "go"), "");
  await ended;
  await f.startServer();
  expect(await waiting).toMatchObject({ stdout: "Called.\n", code: 0 });
});

test("a server that a command has started gives way to the user's, with its port and its work", async () => {
  await using f = await fleetProgram();
  await f.endServer("SIGTERM");
  const waiting = f.fleet("spawn", "hold", "--wait");
  await until(() => f.model.requests.length === 1);
  const [standIn] = await serversOf(f);
  await using own = await serveProgram(f, ["--port", new URL(standIn.url).port]);
  expect(await serversOf(f)).toMatchObject([{ pid: own.pid, url: standIn.url }]);
  f.model.letGo();
  expect(await waiting).toMatchObject({ stdout: "HOLD\n", code: 0 });
  await expect(serveProgram(f)).rejects.toThrow("already runs");
});

test("no command stands in for a server that was open to workers, unless the saved settings make it so too", async () => {
  const publicUrl = "https://hearth.test";
  await using f = await fleetProgram(["--public-url", publicUrl]);
  await f.run(["tokens", "add", "gpu", "--worker"]);
  await f.endServer("SIGKILL");
  expect(await f.fleet("list")).toMatchObject({ code: 1, stderr: expect.stringContaining("open to workers") });
  expect(await serversOf(f)).toEqual([]);
  const port = freePort();
  writeFileSync(join(f.home, "settings.json"), JSON.stringify({ publicUrl, port, ...(await certificate()) }));
  expect(await f.json()).toEqual([]);
  expect(await serversOf(f)).toMatchObject([{ url: `https://127.0.0.1:${port}` }]);
});
