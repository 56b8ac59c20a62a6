// The one executable of `npm run release`. Building it runs its smoke test.
import { beforeAll, expect, test } from "bun:test";
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { dependencies, version } from "../../package.json";
import { bareMachine, resultOf, smokeTest } from "../../scripts/smoke.ts";
import { PROJECT_ROOT } from "../support/install.ts";
import { exec } from "../support/install-cache.ts";
import { call, modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";

const NAME = `hearth-${version}-${process.platform}-${process.arch}`;
const release = join(scratch(), NAME);

beforeAll(() => exec(["npm", "run", "--silent", "release", "--", dirname(release)], { cwd: PROJECT_ROOT }));

test("it is one program, with a checksum and the licence of each dependency", async () => {
  const cwd = dirname(release);
  expect(readdirSync(cwd).sort()).toEqual([NAME, `${NAME}.licences.txt`, `${NAME}.sha256`]);
  const check = Bun.which("sha256sum") ? ["sha256sum"] : ["shasum", "-a", "256"];
  expect(await exec([...check, "-c", `${NAME}.sha256`], { cwd })).toBe(`${NAME}: OK\n`);
  const licences = readFileSync(`${release}.licences.txt`, "utf8");
  for (const [name, pinned] of Object.entries(dependencies)) expect(licences).toContain(`== ${name} ${pinned} (`);
  expect(licences).toContain("Apache License");
  expect(licences).not.toContain("== typescript ");
});

test("the smoke test fails for a program that needs Node", async () => {
  const script = `#!/bin/sh\n[ "$1" = --version ] && echo ${version} || node -p '"both checks pass"'\n`;
  const impostor = join(scratch({ hearth: script }), "hearth");
  chmodSync(impostor, 0o755);
  await expect(smokeTest(impostor)).rejects.toThrow(/failed at the demo.*node.*not found/s);
});

test("ripgrep is unpacked on first use, for its owner alone, and again when it is damaged", async () => {
  const machine = bareMachine(release, { "a.txt": "kindling\n" });
  const search = async () => expect(await resultOf(machine, call("search", { pattern: "kind" }))).toContain("kindling");
  const folder = join(machine.env.HEARTH_HOME, "programs");
  await resultOf(machine, call("read", { path: "a.txt" }));
  expect(readdirSync(machine.env.HEARTH_HOME)).not.toContain(basename(folder));

  await Promise.all([search(), search(), search(), search()]);
  expect(readdirSync(folder)).toEqual([expect.stringMatching(/^rg-\w{8}$/)]);
  const ripgrep = join(folder, readdirSync(folder)[0]);
  expect([folder, ripgrep].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o700]);

  const { ctimeMs } = statSync(ripgrep);
  await search();
  expect(statSync(ripgrep).ctimeMs).toBe(ctimeMs);

  const damages = [
    () => truncateSync(ripgrep, 1000),
    () => chmodSync(ripgrep, 0o600),
    () => rmSync(folder, { recursive: true }),
  ];
  for (const damage of damages) {
    damage();
    await search();
  }
});

test("a mod imports hearth-agent from it", async () => {
  const mod = readFileSync(join(PROJECT_ROOT, "examples/mods/echo-model.ts"), "utf8");
  const { run } = bareMachine(release, { "echo.ts": mod });
  expect(await run("--mod", "echo.ts", "-p", "hi")).toBe("You said: hi\n");
});

test("a service would start it by its own path", async () => {
  const { run, hearth, env } = bareMachine(release);
  await Bun.write(join(env.PATH, "systemctl"), "#!/bin/sh\n");
  chmodSync(join(env.PATH, "systemctl"), 0o755);
  expect(await run("service", "install", "--dry-run")).toContain(hearth);
});

test("it starts itself as the server that runs a member of the fleet", async () => {
  using model = modelServer(["Lit."]);
  const { run } = bareMachine(release);
  expect(await run("fleet", "spawn", "light it", "--base-url", model.url, "--wait")).toContain("Lit.");
});
