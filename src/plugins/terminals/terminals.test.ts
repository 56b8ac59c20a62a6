import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { codeOf } from "../../../test/support/served.ts";
import { endTerminals, keeper, privateTmux, viewer } from "../../../test/support/terminals.ts";
import { checkTmux } from "./installed.ts";

/** Writes all that it is given to the file `got`. */
const recorder = (before = "") => `stty raw -echo; printf '${before}ready'; exec cat >got`;

async function received(cwd: string, ending: string): Promise<string> {
  const read = () => (existsSync(join(cwd, "got")) ? readFileSync(join(cwd, "got"), "utf8") : "");
  await until(() => read().endsWith(ending));
  return read();
}

test("a server with no terminals makes no file", async () => {
  await using t = await keeper();
  expect(await t.list()).toEqual([]);
  expect(existsSync(join(t.home, "terminals"))).toBe(false);
});

test("arguments and the folder arrive as they are, under a data folder too deep for a socket's path", async () => {
  const cwd = join(scratch(), "a #{pane_id} #(b) ~ $c;");
  mkdirSync(cwd);
  await using t = await keeper({ cwd, home: join(scratch(), "deep ".repeat(30)) });
  const words = [";", "a;", "#{pane_id}", "~", "$HOME", "", 'it\'s "so" \\', "one\n# two", "}", "%1", "-t", "é😀"];
  const id = await t.start("", { argv: ["sh", "-c", 'printf "%s\\0" "$PWD" "$@" >out', "sh", ...words] });
  await t.becomes(id, "exited");
  expect(readFileSync(join(cwd, "out"), "utf8").split("\0")).toEqual([cwd, ...words, ""]);
  symlinkSync(Bun.which("pwd") as string, join(cwd, "no; shell"));
  await t.shows(await t.start("", { argv: ["./no; shell"] }), "$c;");
});

test("each terminal has its own environment, and no command line shows it", async () => {
  await using t = await keeper({ env: { HEARTH_TOKEN: "the-servers-token", SHARED: "yes", DROPPED: "no" } });
  const secret = `secret-${crypto.randomUUID()}`;
  const first = await t.start("env >first; echo ready; read _", { env: { KEY: `${secret} '$x\n`, SHELL: "/my/sh" } });
  await t.shows(first, "ready");
  await t.becomes(await t.start("env >second", { env: { DROPPED: null } }), "exited");
  const [one, two] = ["first", "second"].map((name) => readFileSync(join(t.cwd, name), "utf8"));
  for (const line of [`KEY=${secret} '$x\n\n`, "SHELL=/my/sh\n", "SHARED=yes\n", "DROPPED=no\n"])
    expect(one).toContain(line);
  expect(two).not.toMatch(/KEY|DROPPED|SHELL|HEARTH_TOKEN|_hearth|^TMUX(_PANE)?=/m);
  expect(Bun.spawnSync(["ps", "-Aww", "-o", "args="]).stdout.toString()).not.toContain(secret);
  expect(privateTmux(t.home, "show-environment", "-g", ";", "show-messages")).not.toMatch(/secret-|token/);
});

test("an exit is told with its code, all of the last output stays, and input then fails and leaves its key usable", async () => {
  await using t = await keeper();
  const terminal = await t.start("seq 5000; exit 7");
  expect(await t.becomes(terminal, "exited")).toMatchObject({ exitCode: 7, columns: 120, rows: 40 });
  expect(await t.screen(terminal)).toEndWith("4999\n5000");
  const paste = () => t.call("terminal.paste", { terminal, key: "k", text: "again" });
  const type = () => t.type(terminal, "!", { client: "tab", seq: 1 });
  expect([await codeOf(paste()), await codeOf(type()), await codeOf(t.type(terminal, "x"))]).toEqual(
    Array(3).fill("exited"),
  );
  expect(await t.start(recorder(), { terminal })).toBe(terminal);
  await t.shows(terminal, "ready");
  await paste();
  await type();
  expect(await received(t.cwd, "!")).toBe("again!");
  expect(await codeOf(t.start("true", { terminal }))).toBe("busy");
});

test("a program that is killed has exited, and one that suspends itself goes on", async () => {
  await using t = await keeper();
  const killed = await t.start("kill -s TSTP $$; echo resumed; kill -9 $$");
  expect((await t.becomes(killed, "exited")).exitCode).toBe(137);
  expect(await t.screen(killed)).toContain("resumed");
  const terminal = await t.start("kill -9 $PPID; read _");
  await t.becomes(terminal, "exited");
  expect(await codeOf(t.call("terminal.paste", { terminal, key: "k", text: "hi" }))).toBe("exited");
  expect(await t.screen(killed)).toContain("resumed");
});

test("the screen has the title, the program in the foreground, joined lines and scrollback", async () => {
  await using t = await keeper();
  const terminal = await t.start(`seq 50; printf '\\033]2;a #{title}\\007\\033[31m%0130d' 1; exec cat`);
  await t.shows(terminal, `${"0".repeat(129)}1`);
  await until(async () => (await t.call("terminal.screen", { terminal })).command === "cat");
  expect((await t.call("terminal.screen", { terminal })).title).toBe("a #{title}");
  expect([await t.screen(terminal), await t.screen(terminal, 100)].map((text) => text.split("\n")[0])).toEqual([
    "13",
    "1",
  ]);
  const { version } = await t.call("terminal.activity", { terminal });
  expect(await t.call("terminal.activity", { terminal, after: version, seconds: 0.01 })).toEqual({ version });
});

test("every byte is typed as it is, and once for a client's seq, also after a restart", async () => {
  await using t = await keeper();
  const terminal = await t.start(recorder());
  await t.shows(terminal, "ready");
  const all = Uint8Array.from({ length: 2048 }, (_, byte) => byte % 256);
  privateTmux(t.home, "copy-mode", "-t", `:${terminal}`);
  expect(await t.type(terminal, all, { client: "a", seq: 9 })).toEqual({ mark: 9 });
  await t.restart();
  expect(await t.type(terminal, "twice", { client: "a", seq: 2 })).toEqual({ mark: 9 });
  expect(await codeOf(t.type(terminal, "x".repeat(65_537)))).toBe("too_large");
  await Promise.all([t.type(terminal, "e", { client: "a", seq: 10 }), t.type(terminal, "nd", { client: "b", seq: 1 })]);
  await received(t.cwd, "end");
  expect(readFileSync(join(t.cwd, "got"))).toEqual(Buffer.concat([all, Buffer.from("end")]));
});

test("a paste is bracketed after a restart, cannot end its brackets, and happens once; a refusal jams nothing", async () => {
  await using t = await keeper();
  const terminal = await t.start(recorder("\\033[?2004h"));
  await t.shows(terminal, "ready");
  await t.restart();
  const paste = (key: string, text: string, press: string[] = []) =>
    t.call("terminal.paste", { terminal, key, text, press });
  expect(await codeOf(paste("k", "x".repeat(2 ** 20 + 1)))).toBe("too_large");
  expect(await codeOf(paste("k", "x", ["Return"]))).toBe("usage");
  const long = `-${"😀$~;".repeat(20_000)}`;
  const text = `${long}\r\n# b\x1b[201~\x03\0`;
  await Promise.all([paste("k", text, ["Enter"]), paste("k", text, ["Enter"]), t.type(terminal, ".")]);
  expect(await received(t.cwd, ".")).toBe(`\x1b[200~${long}\r# b\ufffd\ufffd\x1b[201~\r.`);
  expect(privateTmux(t.home, "list-buffers")).toBe("");
  const view = viewer(t.call, terminal);
  await view.read();
  expect(view.emulator.modes.bracketedPasteMode).toBe(true);
});

test("terminals are found again, an exit meanwhile is learned, and after a reboot they are lost and can start again", async () => {
  await using t = await keeper();
  const [stays, goes] = [await t.start("echo first; cat"), await t.start("read _; exit 3")];
  await t.call("terminal.paste", { terminal: stays, key: "old", text: "old" });
  await t.restart(async () => {
    privateTmux(t.home, "send-keys", "-t", `:${goes}`, "Enter");
    await until(() => privateTmux(t.home, "display", "-p", "-t", `:${goes}`, "#{@hearth-code}").trim());
  });
  expect(await t.list()).toMatchObject([{ life: "alive" }, { life: "exited", exitCode: 3 }]);
  await t.restart(() => endTerminals(t.home));
  expect(await t.list()).toMatchObject([{ life: "lost" }, { life: "exited", exitCode: 3 }]);
  expect(await t.screen(stays)).toBe("");
  await t.start(recorder(), { terminal: stays });
  await t.shows(stays, "ready");
  for (const key of ["old", "new"]) await t.call("terminal.paste", { terminal: stays, key, text: key });
  expect(await received(t.cwd, "new")).toBe("new");
  endTerminals(t.home);
  await t.becomes(stays, "lost");
});

test("closing ends the terminal's own processes, spares a daemon and a neighbour, and the last one ends tmux", async () => {
  await using t = await keeper();
  const neighbour = await t.start("cat");
  const daemon = "perl -MPOSIX -e 'setsid; $| = 1; print qq(daemon $$\\n); sleep 60'";
  const terminal = await t.start(`sleep 60 & echo "own $$ $!"; ${daemon} & wait`);
  const [shell, child, spared] = ((await t.shows(terminal, "daemon")).match(/\d+/g) ?? []).map(Number);
  const runs = (pid: number) =>
    /^\s*[^Z\s]/.test(Bun.spawnSync(["ps", "-o", "stat=", "-p", `${pid}`]).stdout.toString());
  const view = viewer(t.call, terminal);
  await view.read();
  const reading = view.read();
  await t.call("terminal.close", { terminal });
  expect([shell, child, spared].map(runs)).toEqual([false, false, true]);
  process.kill(spared);
  expect((await reading).ended).toBe(true);
  expect(await t.list()).toMatchObject([{ id: neighbour, life: "alive" }]);
  await t.call("terminal.close", { terminal: neighbour });
  expect(privateTmux(t.home, "list-sessions")).toBe("");
  await t.shows(await t.start("echo anew"), "anew");
});

test("what cannot start is refused with its cause, and leaves nothing", async () => {
  await using t = await keeper();
  const refusals = {
    no_folder: { cwd: "/no/such" },
    no_program: { argv: ["no-such-program"] },
    too_large: { env: { BIG: "x".repeat(130_000) } },
  };
  for (const [code, more] of Object.entries(refusals)) expect(await codeOf(t.start("true", more))).toBe(code);
  for (const more of [
    { terminal: "a b" },
    { env: { "A;B": "" } },
    { argv: ["a\0"] },
    { place: "ssh:-oProxyCommand=x" },
    { place: "moon:1" },
  ])
    expect(await codeOf(t.start("true", more))).toBe("usage");
  expect(await t.list()).toEqual([]);
});

test("a terminal may be given its id, which only one gets", async () => {
  await using t = await keeper();
  const outcomes = await Promise.all([1, 2].map(() => codeOf(t.start("cat", { terminal: "mine" }))));
  expect(outcomes.sort()).toEqual(["busy", "no error"]);
  expect(await t.list()).toMatchObject([{ id: "mine", life: "alive" }]);
});

test("without tmux, the error and the doctor say what to install", async () => {
  const PATH = scratch();
  await using t = await keeper({ env: { PATH } });
  await expect(t.start("", { argv: ["/bin/sh"] })).rejects.toThrow("Install tmux 3.2 or newer");
  expect(await checkTmux({ PATH })).toMatchObject({ status: "warning", fix: expect.stringContaining("install tmux") });
  expect((await checkTmux(process.env)).status).toBe("ok");
});
