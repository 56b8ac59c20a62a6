import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isolatedEnv, program, project, until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { serveProgram } from "../../../test/support/served.ts";
import { pathWith } from "../../../test/support/verbs.ts";
import { isAlive } from "../../store/lock.ts";
import { findPaths } from "../../store/paths.ts";
import { launchd, systemd } from "./managers.ts";
import { lastingPath, requireInstallable, unitOf } from "./unit.ts";

const ODD = `a b %h $HOME \${X} <&> "q" 'r' \\n`;
const onLinux = test.skipIf(process.platform !== "linux");

function oddUnit() {
  const env = { ...isolatedEnv(join(scratch(), ODD)), OPENAI_API_KEY: "sk-hush", HEARTH_TOKEN: "hush" };
  return unitOf(findPaths(env), env);
}

test("a unit holds no secret, spares the terminals, and takes any path as text", () => {
  const unit = oddUnit();
  const base = dirname(unit.paths.data);
  const [forLinux, forMac] = [systemd.text(unit), launchd.text(unit)];
  expect(forLinux).toContain(`"${base}/a b %%h $$HOME $\${X} <&> \\"q\\" 'r' \\\\n/service.env"`);
  expect(forLinux).toContain(`Environment="HEARTH_HOME=${base}/a b %%h $HOME \${X} <&> \\"q\\" 'r' \\\\n"\n`);
  expect(forLinux).toContain("\nKillMode=process\n");
  expect(forMac).toContain(`<string>${base}/a b %h $HOME \${X} &lt;&amp;&gt; "q" 'r' \\n/service.env</string>`);
  expect(forMac).toContain("<key>AbandonProcessGroup</key><true/>");
  expect(forLinux + forMac).not.toContain("hush");
  expect(() => requireInstallable({ ...unit, variables: { PATH: "/a\nExecStartPre=x" } })).toThrow("control character");
});

test.skipIf(!Bun.which("systemd-analyze"))("systemd's own checker reads the unit without a complaint", () => {
  const file = join(scratch({ "hearth.service": systemd.text(oddUnit()) }), "hearth.service");
  const env = { ...isolatedEnv(scratch()), XDG_RUNTIME_DIR: scratch() };
  const { stderr, exitCode } = Bun.spawnSync(["systemd-analyze", "--user", "--man=no", "verify", file], { env });
  expect([exitCode, stderr.toString().includes("hearth.service")]).toEqual([0, false]);
});

test("the service's command gives the server the keys of service.env, if there is one", () => {
  const { argv } = oddUnit();
  const hearth = `${pathWith({ hearth: 'echo "$1 $MY_KEY"' }).split(":")[0]}/hearth`;
  const run = () => Bun.spawnSync([...argv.slice(0, -1), hearth], { env: {} }).stdout.toString();
  expect(run()).toBe("serve \n");
  mkdirSync(dirname(argv[4]));
  writeFileSync(argv[4], "# keys\r\n\r\nMY_KEY=abc\r\n");
  expect(run()).toBe("serve abc\n");
});

test("the service names a path that an upgrade keeps, not the compiled program", () => {
  const root = scratch({ "pkg/package.json": "{}", "pkg/bin/hearth": "", "pkg/dist/hearth": "", "other/hearth": "" });
  const running = join(root, "pkg/dist/hearth");
  expect(lastingPath({ PATH: join(root, "other") }, running)).toBe(join(root, "pkg/bin/hearth"));
  mkdirSync(join(root, "bin"));
  symlinkSync("../pkg/bin/hearth", join(root, "bin/hearth"));
  expect(lastingPath({ PATH: `${root}/other:${root}/bin` }, running)).toBe(join(root, "bin/hearth"));
});

/** A stand-in for systemctl that runs a server as the service. */
function managed() {
  const place = project();
  const state = scratch();
  const systemctl = `cd ${state}; echo "$*" >>calls; [ ! -f "refuse-$2" ] || { echo "Failed to connect to bus" >&2; exit 1; }
case $2 in
  enable) ${program()} serve --port 0 >/dev/null 2>&1 & echo $! >pid ;;
  disable) [ ! -f pid ] || kill $(cat pid); rm -f pid ;;
  show) echo MainPID=$(cat pid || echo 0) ;;
esac`;
  const env = { PATH: pathWith({ systemctl }) };
  const pid = () => Number(readFileSync(join(state, "pid"), "utf8"));
  return {
    ...{ place, state, pid },
    file: systemd.file(unitOf(findPaths(place.env), place.env), place.env),
    service: (...words: string[]) => place.run(["service", ...words], { env }),
    [Symbol.dispose]: () => existsSync(join(state, "pid")) && process.kill(pid()),
  };
}

onLinux(
  "install shows what it writes, takes over from a server only when told, restarts its own, and is removed",
  async () => {
    using it = managed();
    const dry = await it.service("install", "--dry-run");
    expect([dry.stdout.includes("ExecStart="), existsSync(it.file), existsSync(`${it.state}/calls`)]).toEqual([
      true,
      false,
      false,
    ]);
    await using earlier = await serveProgram(it.place);
    expect((await it.service("install")).stderr).toContain("add --replace");
    expect([isAlive(earlier.pid), existsSync(it.file)]).toEqual([true, false]);
    const { stdout, code } = await it.service("install", "--replace");
    expect([code, stdout.includes(readFileSync(it.file, "utf8"))]).toEqual([0, true]);
    await until(() => !isAlive(earlier.pid));
    const first = it.pid();
    expect(JSON.parse((await it.service("install", "--json")).stdout)).toMatchObject({
      running: true,
      outdated: false,
    });
    expect(it.pid()).not.toBe(first);
    await it.service("remove");
    expect([existsSync(it.file), existsSync(`${it.state}/pid`)]).toEqual([false, false]);
  },
);

onLinux("a manager that refuses leaves no file, and a file of the user's is left alone", async () => {
  using it = managed();
  for (const verb of ["enable", "daemon-reload"]) {
    writeFileSync(join(it.state, `refuse-${verb}`), "");
    const { code, stderr } = await it.service("install");
    expect([code, stderr.includes("Failed to connect to bus"), existsSync(it.file)]).toEqual([1, true, false]);
    rmSync(join(it.state, `refuse-${verb}`));
  }
  writeFileSync(it.file, "mine");
  for (const verb of ["install", "remove"]) expect((await it.service(verb)).stderr).toContain("leaves it alone");
  expect(readFileSync(it.file, "utf8")).toBe("mine");
});
