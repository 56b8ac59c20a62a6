// Terminals under a server that is killed, on a real sshd, and in a stand-in for a container.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createConnection, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createHost } from "../../src/host/host.ts";
import { terminalsPlugin } from "../../src/plugins/terminals/index.ts";
import { driven, QUICK, standInRow } from "../support/clis.ts";
import { project, until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { codeOf, serveProgram } from "../support/served.ts";
import { endTerminals, keeper, privateTmux, terminalsOf, viewer } from "../support/terminals.ts";

const run = (...argv: string[]) => Bun.spawnSync(argv).stdout.toString();
const commandLines = () => run("ps", "-Aww", "-o", "args=");
const runs = (pid: number) => /^\s*[^Z\s]/.test(run("ps", "-o", "stat=", "-p", `${pid}`));
const textOf = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");
const script = (path: string, text: string) => writeFileSync(path, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
/** Floods its terminal, and notes in a file how far it has got. */
const FLOOD = "n=0; while :; do seq 5000; n=$((n + 1)); echo $n >count; done";

/** A round is 28 KB, and the rounds are to be far more than all buffers on the way hold. */
async function goesOn(folder: string, rounds: number) {
  const count = () => Number(textOf(join(folder, "count")));
  await until(count);
  const goal = count() + rounds;
  await until(() => count() > goal);
}

async function killable() {
  const place = project();
  let server = await serveProgram(place);
  const host = createHost([terminalsPlugin], place.env);
  return {
    ...terminalsOf(host.call, place.cwd),
    home: place.home,
    signal: (signal: NodeJS.Signals) => process.kill(server.pid, signal),
    async restart(signal: NodeJS.Signals, meanwhile?: () => unknown) {
      await server.end(signal);
      await meanwhile?.();
      server = await serveProgram(place);
    },
    async [Symbol.asyncDispose]() {
      await host.close();
      await server.end("SIGKILL");
      endTerminals(place.home);
    },
  };
}

test("a paste and its Enter take effect once, wherever the server is killed in them", async () => {
  await using t = await killable();
  const terminal = await t.start("stty raw -echo; printf '\\033[?2004hready'; exec cat >got");
  await t.shows(terminal, "ready");
  const got = () => textOf(join(t.cwd, "got"));
  const moments = [
    ...[0, 3, 10, 25, 50, 90].map((ms) => () => Bun.sleep(ms)),
    (key: string) => until(() => got().endsWith(`${key}\x1b[201~`) || got().endsWith(`${key}\x1b[201~\r`)),
    (key: string) => until(() => got().endsWith(`${key}\x1b[201~\r`)),
  ];
  const text = "x".repeat(200_000);
  const outcomes: string[] = [];
  for (const [index, moment] of moments.entries()) {
    const paste = () => t.call("terminal.paste", { terminal, key: `${index}`, text: text + index, press: ["Enter"] });
    const first = codeOf(paste());
    await moment(`${index}`);
    await t.restart("SIGKILL", async () => outcomes.push(await first));
    await paste();
  }
  await t.type(terminal, ".");
  await until(() => got().endsWith("."));
  expect(got().replaceAll(text, "X")).toBe(`${moments.map((_, index) => `\x1b[200~X${index}\x1b[201~\r`).join("")}.`);
  expect(outcomes).toContain("disconnected");
  expect(privateTmux(t.home, "list-buffers")).toBe("");
}, 60_000);

test("a busy program goes on while its server is dead, and no client is left in tmux", async () => {
  await using t = await killable();
  const terminal = await t.start(FLOOD);
  for (const signal of ["SIGKILL", "SIGTERM"] as const) {
    await t.shows(terminal, "00");
    if (signal === "SIGKILL") {
      // So that it dies with output unread.
      t.signal("SIGSTOP");
      await Bun.sleep(500);
    }
    await t.restart(signal, async () => {
      await until(() => privateTmux(t.home, "list-clients") === "");
      await goesOn(t.cwd, 60);
    });
    expect(await t.list()).toMatchObject([{ id: terminal, life: "alive" }]);
  }
}, 60_000);

test("output that tmux gave up sending to a stalled server comes as a reset", async () => {
  await using t = await killable();
  const terminal = await t.start("read _; seq 25000; echo done; cat");
  const view = viewer(t.call, terminal);
  await view.read();
  t.signal("SIGSTOP");
  const flood = Bun.spawn([
    "sh",
    "-c",
    "exec seq 300000 >$0",
    privateTmux(t.home, "display", "-p", "-t", `:${terminal}`, "#{pane_tty}").trim(),
  ]);
  // Longer than tmux keeps output for a client.
  await Bun.sleep(2500);
  t.signal("SIGCONT");
  await flood.exited;
  await t.type(terminal, "\r");
  await view.shows("done");
  expect(view.resets).toBeGreaterThan(1);
  expect(view.text()).toEndWith("24999\n25000\ndone");
}, 60_000);

/** A home at another place, whose login finds `only-here`, and with `tmux` false all programs but that. */
function farHome(tmux: boolean) {
  const [home, bin, temporary] = [scratch({ "work/far.txt": "far away\n" }), scratch(), scratch()];
  script(join(bin, "only-here"), 'echo "in $PWD with $KEY and [$1] as $$"; echo $$ >pid; exec cat');
  for (const name of ["sh", "cat", "mktemp", "rm", "sleep"]) symlinkSync(Bun.which(name) as string, join(bin, name));
  const profile = `echo Welcome; PATH=${bin}${tmux ? `:${process.env.PATH}` : ""}; export PATH\n`;
  for (const name of [".profile", ".zprofile"]) writeFileSync(join(home, name), profile);
  const variables = `HOME=${home} TMUX_TMPDIR=${temporary} TMPDIR=${temporary}`;
  const sockets = join(temporary, `tmux-${process.getuid?.()}`);
  const farTmux = (...args: string[]) =>
    (existsSync(sockets) ? readdirSync(sockets) : [])
      .map((name) => run("tmux", "-N", "-S", join(sockets, name), ...args))
      .join("");
  return {
    home,
    variables,
    work: join(home, "work"),
    staged: () => readdirSync(temporary).filter((name) => !name.startsWith("tmux-")),
    tmux: farTmux,
    reboot: () => void farTmux("kill-server"),
  };
}

/** sshd behind a link that can be cut, and an `ssh` that has its own configuration. */
async function sshHost(tmux = true) {
  const far = farHome(tmux);
  const folder = scratch();
  const at = (name: string) => join(folder, name);
  for (const key of ["host", "user", "stranger"]) run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", at(key));
  const probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = probe;
  probe.stop(true);
  const settings = [`ListenAddress 127.0.0.1:${port}`, `HostKey ${at("host")}`, `AuthorizedKeysFile ${at("user.pub")}`];
  writeFileSync(
    at("sshd"),
    [...settings, "StrictModes no", "PidFile none", "PermitUserRC no", `SetEnv ${far.variables}`].join("\n"),
  );
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });
  const sshd = Bun.spawn(["/usr/sbin/sshd", "-D", "-f", at("sshd"), "-E", at("log")]);
  await until(() => sshd.exitCode !== null || textOf(at("log")).includes("listening"));
  expect(textOf(at("log"))).toContain("listening");

  const pairs: [Socket, Socket][] = [];
  let up = true;
  const link = createServer({ noDelay: true }, (near) => {
    if (!up) return void near.destroy();
    const other = createConnection({ port, host: "127.0.0.1", noDelay: true });
    for (const socket of [near, other]) socket.on("error", () => {});
    pairs.push([near, other]);
    near.pipe(other).pipe(near);
  });
  await new Promise<void>((listening) => link.listen(0, "127.0.0.1", listening));
  writeFileSync(at("known"), `box ${textOf(at("host.pub"))}`);
  const config = `Host locked\nIdentityFile ${at("stranger")}\nHost box\nIdentityFile ${at("user")}
    Host *\nHostName 127.0.0.1\nPort ${(link.address() as { port: number }).port}\nHostKeyAlias box\nKexAlgorithms curve25519-sha256
    UserKnownHostsFile ${at("known")}\nIdentitiesOnly yes\nIdentityAgent none\n`;
  writeFileSync(at("config"), config);
  const bin = scratch();
  script(join(bin, "ssh"), `exec ${Bun.which("ssh")} -F ${at("config")} "$@"`);
  return {
    ...far,
    place: "ssh:box",
    env: { PATH: `${bin}:${process.env.PATH}`, LOCAL_ONLY: "1" },
    /** The far end is told nothing, as when a laptop is closed. */
    cut() {
      up = false;
      for (const [near, other] of pairs) {
        near.unpipe(other);
        other.unpipe(near).pause();
        near.destroy();
      }
    },
    mend: () => {
      up = true;
    },
    [Symbol.dispose]() {
      far.reboot();
      for (const socket of pairs.flat()) socket.destroy();
      link.close();
      sshd.kill();
    },
  };
}

/** A `docker` that knows `exec` in one container, which is this machine with another environment. */
function container(tmux = true) {
  const far = farHome(tmux);
  const bin = scratch();
  script(
    join(bin, "docker"),
    `[ "$1 $2" = "exec -i" ] || exit 125
    until [ "$1" = -- ]; do shift; done
    [ "$2" = box ] || { echo "Error response from daemon: No such container: $2" >&2; exit 1; }
    shift 2; exec env -i ${far.variables} PATH=/usr/bin:/bin "$@"`,
  );
  return {
    ...far,
    place: "docker:box",
    env: { PATH: `${bin}:${process.env.PATH}`, LOCAL_ONLY: "1" },
    [Symbol.dispose]: far.reboot,
  };
}

const PLACES = [
  ["over SSH", () => sshHost()],
  ["over SSH with no tmux there", () => sshHost(false)],
  ["in a container", () => container()],
  ["in a container with no tmux", () => container(false)],
] as const;

test.each(PLACES)(
  "a terminal runs %s, with its login's PATH and folder, and its secrets on no command line",
  async (_, make) => {
    using far = await make();
    const { place, env } = far;
    await using t = await keeper({ env });
    const KEY = `secret-${crypto.randomUUID()}`;
    const terminal = await t.start("", { argv: ["only-here", "a 'b'; $c \\"], cwd: "~/work", env: { KEY }, place });
    expect(await t.shows(terminal, " as ")).toContain(`in ${far.work} with ${KEY} and [a 'b'; $c \\]`);
    expect(commandLines()).not.toContain(KEY);
    await t.restart();
    expect(await t.becomes(terminal, "alive")).toMatchObject({ place, cwd: far.work });
    const view = viewer(t.call, terminal);
    await view.read();
    await t.call("terminal.paste", { terminal, key: "k", text: "hello é", press: ["Enter"] });
    await view.shows("hello é\nhello é");

    const argv = ["sh", "-c", 'cat ~/work/far.txt; echo "$LOCAL_ONLY" >&2; exit 4'];
    expect(await t.call("terminal.run", { argv, place })).toEqual({
      code: 4,
      stdout: "far away\n",
      stderr: "\n",
    });
    mkdirSync(join(t.env.HOME, "local"));
    await expect(t.start("true", { place, cwd: "~/local" })).rejects.toThrow(`There is no folder ~/local at ${place}.`);
    const brief = await t.start("exit 5", { place, cwd: "~" });
    expect((await t.becomes(brief, "exited")).exitCode).toBe(5);

    const pid = Number(textOf(join(far.work, "pid")));
    expect(runs(pid)).toBe(true);
    for (const id of [terminal, brief]) await t.call("terminal.close", { terminal: id });
    expect([runs(pid), far.staged()]).toEqual([false, []]);
  },
  60_000,
);

test("work goes on behind a dropped link, and what was closed meanwhile ends once it is back", async () => {
  using far = await sshHost();
  await using t = await keeper({ env: far.env });
  const there = { place: far.place, cwd: "work" };
  const [busy, quiet, here] = [
    await t.start(FLOOD, there),
    await t.start("", { ...there, argv: ["only-here"] }),
    await t.start("cat"),
  ];
  await until(() => textOf(join(far.work, "pid")));
  far.cut();
  expect((await t.becomes(busy, "unreachable")).problem).toStartWith("Cannot reach ssh:box");
  expect(await codeOf(t.type(busy, "x"))).toBe("unreachable");
  await t.type(here, "still here");
  await t.shows(here, "still here");
  await t.call("terminal.close", { terminal: quiet });
  await goesOn(far.work, 600);
  await t.restart();
  expect((await t.list()).map(({ life }) => life)).toEqual(["unreachable", "alive"]);
  far.mend();
  await t.becomes(busy, "alive");
  // The one that keeps the programs going, and the new one.
  expect(far.tmux("list-clients", "-F", "#{m:*no-output*,#{client_flags}}")).toBe("1\n0\n");
  await until(() => !runs(Number(textOf(join(far.work, "pid")))));
  far.reboot();
  await t.becomes(busy, "lost");
}, 90_000);

test("a person sits in a terminal on another host", async () => {
  using far = await sshHost();
  await using t = await keeper({ env: far.env });
  const terminal = await t.start("echo inside; cat", { place: far.place, cwd: "~" });
  const seat = await t.start("", { argv: (await t.call("terminal.attach", { terminal })).argv });
  await t.shows(seat, "inside");
  await t.type(seat, "\x1c");
  expect((await t.becomes(seat, "exited")).exitCode).toBe(0);
  expect((await t.list())[0].life).toBe("alive");
}, 60_000);

test("a host that wants a password, one that is down and a missing container are refused with the cause", async () => {
  using far = await sshHost();
  await using t = await keeper({ env: far.env });
  await expect(t.start("true", { place: "ssh:locked" })).rejects.toThrow(
    /^Cannot reach ssh:locked: .*Permission denied/,
  );
  far.cut();
  await expect(t.start("true", { place: "ssh:box" })).rejects.toThrow(/^Cannot reach ssh:box: .*[Cc]onnection/);
  expect(await t.list()).toEqual([]);
  await using other = await keeper({ env: container().env });
  await expect(other.start("true", { place: "docker:gone" })).rejects.toThrow("No such container: gone");
}, 60_000);

test("a place that stays silent holds up no other terminal, and is given up", async () => {
  const bin = scratch();
  script(join(bin, "ssh"), "exec sleep 600");
  await using t = await keeper({ env: { PATH: `${bin}:${process.env.PATH}` } });
  const silent = codeOf(t.start("true", { place: "ssh:silent" }));
  await t.shows(await t.start("echo here"), "here");
  expect(Bun.peek.status(silent)).toBe("pending");
  expect(await silent).toBe("timeout");
}, 60_000);

test("over SSH a member is followed by its screen, and one whose host is gone is not idle", async () => {
  using far = await sshHost();
  const clis = { agent: standInRow(), absent: { ...standInRow(), programs: ["no-such-cli"] } };
  await using t = await driven({ env: far.env, clis, times: { ...QUICK, calm: 300, strange: 1000 } });
  const there = { place: far.place, cwd: far.work };
  await expect(t.spawn("absent", there)).rejects.toThrow("absent was not found at ssh:box");
  const [agent, shell] = [await t.spawn("agent", there), await t.spawn("shell", there)];
  expect(await agent.exchange("say hello")).toContain("HELLO");
  expect(await shell.exchange("sleep 1; cat far.txt")).toContain("far away");
  await agent.send("ask");
  expect((await agent.becomes("blocked")).asks).toMatchObject([{ options: ["Sure", "Never"] }]);
  far.cut();
  expect((await shell.becomes("blocked")).detail).toContain("ssh:box");
  far.mend();
  expect(await shell.exchange("echo $((6 * 7))")).toContain("\n42\n");
}, 60_000);
