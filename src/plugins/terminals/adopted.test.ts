import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { codeOf } from "../../../test/support/served.ts";
import { keeper, privateTmux, viewer } from "../../../test/support/terminals.ts";

/** The user's tmux, whose socket is in the keeper's scratch folder. */
function usersTmux({ env, cwd }: { env: Record<string, string>; cwd: string }) {
  const tmux = (...args: string[]) =>
    Bun.spawnSync(["tmux", "-u", "-f", "/dev/null", ...args], { env, cwd }).stdout.toString();
  return Object.assign(tmux, { [Symbol.dispose]: () => void tmux("kill-server") });
}

test("an adopted session is read and typed into, is found again, and is left as it was", async () => {
  await using t = await keeper();
  using tmux = usersTmux(t);
  expect(await t.call("terminal.sessions", {})).toEqual([]);
  tmux("new-session", "-d", "-s", "my work é", "echo before; exec cat");
  // A size that any attached client could change.
  tmux("resize-window", "-x", "90", "-y", "20", ";", "set-option", "-wu", "window-size");
  await until(async () => (await t.call("terminal.sessions", {}))[0].command === "cat");
  expect(await t.call("terminal.sessions", {})).toEqual([{ session: "my work é", command: "cat", cwd: t.cwd }]);
  const state = () =>
    tmux("list-panes", "-a", ";", "show-environment", ";", "show-options", "-p", ";", "list-buffers").replace(
      /\[history.*?\]/,
      "",
    );
  const before = state();
  await expect(t.call("terminal.adopt", { session: "my" })).rejects.toThrow("There are: my work é");
  const { id: terminal, ...adopted } = await t.call("terminal.adopt", { session: "my work é" });
  expect(adopted).toMatchObject({ adopted: "my work é", life: "alive", columns: 90, rows: 20 });
  expect(await codeOf(t.call("terminal.adopt", { session: "my work é" }))).toBe("exists");
  await t.call("terminal.resize", { terminal, columns: 50, rows: 5 });
  await t.restart();
  const view = viewer(t.call, terminal);
  await view.shows("before");
  await t.call("terminal.paste", { terminal, key: "k", text: "one" });
  await t.type(terminal, "two", { client: "c", seq: 1 });
  await view.shows("onetwo");
  await t.call("terminal.close", { terminal });
  expect(state()).toBe(before);
  expect(tmux("list-clients")).toBe("");
});

test("an adopted session that ends has exited and is not started again, and a later one is not taken for it", async () => {
  await using t = await keeper();
  using tmux = usersTmux(t);
  for (const name of ["a", "b"]) tmux("new-session", "-d", "-s", name, "cat");
  const [a, b] = [await t.call("terminal.adopt", { session: "a" }), await t.call("terminal.adopt", { session: "b" })];
  tmux("set-option", "-g", "detach-on-destroy", "off");
  await t.type(b.id, "\x04");
  await t.becomes(b.id, "exited");
  expect(await codeOf(t.start("true", { terminal: b.id }))).toBe("adopted");
  await t.restart(async () => {
    tmux("kill-server");
    await until(() => tmux("new-session", "-dP", "-s", "a", "cat"));
  });
  await t.becomes(a.id, "lost");
  expect(await codeOf(t.type(a.id, "x"))).toBe("exited");
});

test("a person sits in a terminal from inside their own tmux, and leaves it running", async () => {
  await using t = await keeper();
  using tmux = usersTmux(t);
  writeFileSync(join(t.env.HOME, ".tmux.conf"), "set -g @read yes");
  const [terminal] = [await t.start("echo inside; cat"), await t.start("echo other; cat")];
  expect(privateTmux(t.home, "show-options", "-gq", "@read")).toBe("");
  const { argv, leave } = await t.call("terminal.attach", { terminal });
  tmux("new-session", "-d", "sh", "-c", 'sh -c "$0"; echo "left $?"; cat', argv[2]);
  const shows = (text: string) => until(() => tmux("capture-pane", "-p").includes(text));
  await shows("inside");
  await shows(leave);
  await until(async () => (await t.list())[0].columns === 80);
  tmux("send-keys", "C-b", "x", "Enter");
  await t.shows(terminal, "^Bx");
  tmux("send-keys", "C-\\");
  await shows("left 0");
  expect(await t.list()).toMatchObject([{ life: "alive" }, { life: "alive", columns: 120 }]);
  expect(privateTmux(t.home, "list-sessions", "-F", "#S")).toBe("hearth\n");
});

test("under systemd, tmux is started in a scope of its own, or without one if that is refused", async () => {
  for (const refusal of ["", "exit 1"]) {
    const bin = scratch();
    writeFileSync(join(bin, "systemd-run"), `#!/bin/sh\necho "$1 $2" >${bin}/asked; ${refusal}\nshift 4; exec "$@"`, {
      mode: 0o755,
    });
    await using t = await keeper({ env: { INVOCATION_ID: "1", PATH: `${bin}:${process.env.PATH}` } });
    await t.shows(await t.start("echo up"), "up");
    expect(await Bun.file(join(bin, "asked")).text()).toBe("--user --scope\n");
  }
});
