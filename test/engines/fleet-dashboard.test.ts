import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { calling } from "../support/fleet.ts";
import { fleetProgram } from "../support/fleet-program.ts";
import { until } from "../support/program.ts";
import { IDLE, KEY, READY, terminal } from "../support/terminal.ts";
import { endTerminals } from "../support/terminals.ts";

const LEAVE = "\x1c";

test("a thread is sent to, opened, left at work, interrupted and stopped", async () => {
  await using f = await fleetProgram();
  await f.fleet("spawn", "--name", "docs", "hello", "--wait");
  await using ui = terminal(f, ["fleet"]);
  await ui.sees("While you were away: 1 turn finished");
  ui.press("w");
  await ui.sees("docs is idle · 1 turn finished");
  ui.press(KEY.escape);
  expect(await ui.sees("s send")).not.toContain("While you were away");
  ui.press("s");
  await ui.sees("Send to docs");
  ui.paste("again");
  await ui.sees("› again");
  ui.press(KEY.enter);
  await ui.sees(/AGAIN[\s\S]*s send/);
  ui.press("a");
  await ui.sees(IDLE);
  await ui.send("hang");
  await ui.sees("HANG");
  ui.press(KEY.ctrl("d"));
  await ui.sees(/● docs +working/);
  ui.press("i");
  await ui.sees(/○ docs +idle/);
  ui.press("x");
  await ui.sees(READY);
  ui.press(KEY.enter);
  await ui.loses("Stop docs?");
  expect(await f.json()).toHaveLength(1);
  ui.press("x");
  await ui.sees(READY);
  ui.press("y");
  await ui.sees("The fleet is empty");
});

test("an ask that was answered elsewhere closes, and a late key answers no other", async () => {
  await using f = await fleetProgram();
  for (const name of ["a", "b"])
    await f.fleet("spawn", "--name", name, calling("write", { path: name, content: "x" }), "--wait");
  await using ui = terminal(f, ["fleet"]);
  await ui.sees("Enter answers");
  ui.press(KEY.enter);
  await ui.sees(READY);
  await f.fleet("stop", "a");
  await ui.sees("That is no longer asked");
  ui.press(`y${KEY.enter}`);
  await ui.loses("That is no longer asked");
  expect([await f.json(), readdirSync(f.cwd)]).toMatchObject([[{ name: "b", state: "blocked" }], []]);
});

test("a terminal is watched, sat in, and restored after a reboot, and what it prints stays text", async () => {
  await using f = await fleetProgram();
  await f.fleet("spawn", "--name", "sh", "--cli", "shell");
  await using ui = terminal(f, ["fleet"]);
  await ui.sees("sh · screen");
  await f.fleet("send", "sh", String.raw`printf '\033]52;c;aGk=\007%s\n' $((6 * 7))`);
  await ui.sees(/^ {2}42$/m);
  ui.press("a");
  await ui.sees("leaves this terminal running");
  ui.press("echo $((6 * 8))\r");
  await ui.sees(/^48$/m);
  ui.press(LEAVE);
  await ui.sees(/Hearth fleet[\s\S]*^ {2}48$/m);
  expect(ui.told.clipboard).toBe("");
  {
    await using alone = terminal(f, ["fleet", "attach", "s"]);
    await alone.sees(/^48$/m);
    alone.press(LEAVE);
    expect(await alone.child.exited).toBe(0);
  }

  await f.endServer("SIGKILL");
  await ui.sees("The server has ended");
  endTerminals(f.home);
  await f.startServer();
  await ui.sees("A reboot ended sh");
  expect((await f.fleet("list")).stdout).toContain("hearth fleet restore");
  ui.press("r");
  await ui.sees(READY);
  ui.press("y");
  await ui.sees(/○ sh +idle/);

  await f.endServer("SIGTERM");
  await ui.sees("Enter starts one");
  ui.press(KEY.enter);
  await ui.loses("The server has ended");
  await until(async () => (await f.json())[0].state === "idle");
});
