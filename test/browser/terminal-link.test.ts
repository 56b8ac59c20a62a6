import { expect, test } from "bun:test";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { inspect } from "../support/browser.ts";
import { until } from "../support/program.ts";
import { relay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { portOf } from "../support/served.ts";
import { command, enter, shows, terminalSite } from "../support/terminal-page.ts";

test("keys land once through a half-open link, a reload, a restart and a second tab, and old ones wait for a yes", async () => {
  await using hearth = await terminalSite();
  using link = await relay(portOf(hearth.url));
  const page = await hearth.open("desk", `#/terminal/${await hearth.spawn("recorder")}`, link.url);
  const heal = () => {
    link.passes = (bytes) => bytes.length;
    link.cutAll();
  };
  await shows(page, "recording");

  link.passes = (bytes, toServer) => (toServer ? bytes.length : -1);
  await page.keyboard.type("abc");
  await hearth.got("a");
  link.passes = (bytes) => bytes.length;
  await page.reload();
  expect(await hearth.got("c")).toBe("abc");
  await shows(page, "recording");

  link.passes = (bytes, toServer) => (toServer ? bytes.length : -1);
  await page.keyboard.type("de");
  await hearth.got("d");
  await hearth.kill();
  heal();
  await page.keyboard.type("f");
  await hearth.restart();
  expect(await hearth.got("f")).toBe("abcdef");

  const second = await page.context().newPage();
  await second.goto(page.url());
  await shows(second, "recording");
  await second.keyboard.type("g");
  expect(await hearth.got("g")).toBe("abcdefg");
  await second.close();

  const typeLongAgo = async (keys: string) => {
    link.passes = (bytes, toServer) => (toServer ? bytes.length : -1);
    await page.keyboard.type(keys);
    await hearth.got(keys[0]);
    await page.evaluate("{ const { now } = Date; Date.now = () => now() + 60_000 }");
    heal();
    await page.getByText("not sent: 2 characters").waitFor();
  };
  await typeLongAgo("hij");
  await inspect(page, "terminal-held");
  await page.getByRole("button", { name: "Discard" }).click();
  await typeLongAgo("klm");
  await page.getByRole("button", { name: "Send now" }).click();
  expect(await hearth.got("m")).toBe("abcdefghklm");
  expect(await page.evaluate("JSON.stringify(sessionStorage)")).not.toContain("hearth:keys");
});

test("a place that does not answer is told, and its terminal goes on when it is back", async () => {
  const far = scratch();
  const docker = `#!/bin/sh
    [ ! -e ${far}/down ] || { echo "box is not running" >&2; exit 1; }
    shift 4; TMUX_TMPDIR=${far} exec "$@"`;
  writeFileSync(join(far, "docker"), docker, { mode: 0o755 });
  await using ending = new AsyncDisposableStack();
  ending.defer(() => {
    for (const socket of readdirSync(far, { recursive: true, withFileTypes: true }).filter((file) => file.isSocket()))
      Bun.spawnSync(["tmux", "-S", join(socket.parentPath, socket.name), "kill-server"]);
  });
  await using hearth = await terminalSite();
  hearth.env.PATH = `${far}:${hearth.env.PATH}`;
  await hearth.kill();
  await hearth.restart();
  const { id } = await hearth.host.call("fleet.spawn", { cli: "parrot", cwd: hearth.cwd, place: "docker:box" });
  const page = await hearth.open("desk", `#/terminal/${id}`);
  await shows(page, "say>");
  writeFileSync(join(far, "down"), "");
  await hearth.kill();
  await hearth.restart();
  await page.getByText("box is not running").waitFor();
  await inspect(page, "terminal-unreachable");
  await page.keyboard.type("later");
  rmSync(join(far, "down"));
  await shows(page, "say> later");
  await page.getByText("box is not running").waitFor({ state: "detached" });
});

/** Returns the way to take all that local echo has shown since the last time. */
async function watchEcho(page: Page) {
  await page.evaluate(`window.echoed = [];
    new MutationObserver(() => document.querySelector(".term-echo") && echoed.push(document.querySelector(".term-echo").textContent))
      .observe(document.body, { subtree: true, childList: true })`);
  return () => page.evaluate<string[]>("echoed.splice(0)");
}

test("local echo comes on with a slow link, changes no byte, and shows nothing at a password prompt", async () => {
  await using hearth = await terminalSite();
  using link = await relay(portOf(hearth.url));
  const page = await hearth.open("desk", `#/terminal/${await hearth.spawn("parrot")}`, link.url);
  await shows(page, "say>");
  const echoed = await watchEcho(page);
  const write = async (end: string) => {
    const before = hearth.file().length;
    await page.keyboard.press("Enter");
    // Slow enough for each to be timed, and for the first letters to be echoed.
    await page.keyboard.type("abcdefg", { delay: 4 * link.delayMs });
    await page.keyboard.type("hij /k");
    for (const key of ["Backspace", "ArrowLeft", "Tab", "Control+a", "Escape", end]) await page.keyboard.press(key);
    return (await hearth.got(end)).slice(before, -1);
  };
  const bytes = "\rabcdefghij /k\x7f\x1b[D\t\x01\x1b";
  expect(await write("1")).toBe(bytes);
  link.delayMs = 80;
  await echoed();
  expect(await write("2")).toBe(bytes);
  expect((await echoed()).join()).toContain("/k");
  await command(page, "local echo");
  await command(page, "Go into the terminal");
  await page.locator(".xterm.focus").waitFor();
  await echoed();
  expect(await write("3")).toBe(bytes);
  expect(await echoed()).toEqual([]);

  await command(page, "local echo");
  await page.goto(`${link.url}/#/terminal/${await hearth.spawn("shell")}`);
  await page.getByRole("heading", { name: "shell" }).waitFor();
  await shows(page, /[$#]/);
  await page.keyboard.type("read -s", { delay: 4 * link.delayMs });
  await enter(page, " -p 'Say the word ' word; echo $word > word");
  await shows(page, /^Say the word/);
  expect(await echoed()).not.toEqual([]);
  await page.keyboard.type("sesame\n", { delay: 4 * link.delayMs });
  await until(() => hearth.file("word") === "sesame\n");
  expect(await echoed()).toEqual([]);
});
