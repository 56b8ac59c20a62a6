import { expect, test } from "bun:test";
import { BOTH, inspect } from "../support/browser.ts";
import { until } from "../support/program.ts";
import { command, enter, placeOf, shows, terminalSite } from "../support/terminal-page.ts";
import { endTerminals } from "../support/terminals.ts";

const COLOURS = String.raw`printf "\033[7minverse\033[m snake_case\n"; for n in 0 1 2 3 4 5 6 7; do printf "\033[3$n""mplain \033[9$n""mbright \033[4$n;39mfill\033[m\n"; done`;
const CLIPBOARD = ["clipboard-read", "clipboard-write"];

test("scrollback survives a reload, output acts on nothing, the size follows the view in use, and a shell gets no mouse", async () => {
  await using hearth = await terminalSite();
  const id = await hearth.spawn("shell");
  const page = await hearth.open("desk", `#/terminal/${id}`);
  await page.context().grantPermissions(CLIPBOARD);
  await page.evaluate("navigator.clipboard.writeText('mine')");
  await shows(page, /[$#]/);
  await enter(page, String.raw`seq -f 'line %g.' 300; ${COLOURS}; printf '\033]52;c;dGhlaXJz\007'`);
  await shows(page, /^plain bright fill/);
  await inspect(page, "terminal");
  await page.reload();
  await shows(page, "line 300.");
  await until(async () => {
    await page.keyboard.press("Shift+PageUp");
    return (await page.locator(".xterm-rows").textContent()).includes("line 1.");
  });
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe("mine");

  await enter(page, "yes flood");
  await shows(page, /^flood/);
  await page.keyboard.press("Control+c");
  await shows(page, /[$#]/);

  const link = (address: string, text: string) => String.raw`\033]8;;${address}\007${text}\033]8;;\007\n`;
  await enter(
    page,
    `clear; printf '${link("file:///notes", "a local file")}${link(`${hearth.url}/api/health`, "the docs")}'`,
  );
  await page.mouse.click(...(await placeOf(page, /^a\slocal/)));
  await page.mouse.click(...(await placeOf(page, /^the\sdocs/)), { delay: 50 });
  expect(await page.getByRole("dialog").getByRole("link").getAttribute("href")).toBe(`${hearth.url}/api/health`);
  expect(page.context().pages()).toHaveLength(1);
  await page.getByRole("button", { name: "Cancel" }).click();

  await enter(page, String.raw`clear; printf '\033[?1000h\033[?1006hwants the mouse\n'; stty raw; cat > got`);
  await until(async () => (await hearth.host.call("terminal.screen", { terminal: id })).command === "cat");
  await page.mouse.click(...(await placeOf(page, /^wants the mouse/)));
  expect(await hearth.got("m")).toBe("\x1b[<0;3;1M\x1b[<0;3;1m");
  const shell = await hearth.spawn("shell", "other");
  await page.getByRole("navigation", { name: "Members" }).getByRole("link", { name: "other" }).click();
  await page.getByRole("heading", { name: "other" }).waitFor();
  await page.locator(".xterm.focus").waitFor();
  await enter(page, String.raw`clear; printf '\033[?1003h\033[?1006hleft on\n'`);
  await page.locator(".enable-mouse-events").waitFor();
  await page.mouse.click(...(await placeOf(page, /^left on/)));
  await page.locator(".enable-mouse-events").waitFor({ state: "detached" });
  await enter(page, "echo clean > prompt");
  await until(() => hearth.file("prompt") === "clean\n");

  await until(async () => (await hearth.columns(shell)) !== 120);
  const wide = await hearth.columns(shell);
  const phone = await hearth.open("phone", `#/terminal/${shell}`);
  await until(async () => (await hearth.columns(shell)) < 60);
  const narrow = await hearth.columns(shell);
  await hearth.host.call("fleet.send", { member: shell, text: "echo has $COLUMNS" });
  await shows(page, `has ${narrow}`);
  expect(await hearth.columns(shell)).toBe(narrow);
  await page.keyboard.press("Enter");
  await until(async () => (await hearth.columns(shell)) === wide);
  await hearth.host.call("fleet.send", { member: shell, text: "echo has $COLUMNS" });
  await shows(phone, `has ${wide}`);
  await inspect(phone, "terminal-watched");
  expect(await hearth.columns(shell)).toBe(wide);
});

test("keys reach the program, each way to paste pastes once and in order, and a paste over the limit blocks nothing", async () => {
  await using hearth = await terminalSite();
  const id = await hearth.spawn("recorder");
  const page = await hearth.open("desk", `#/terminal/${id}`);
  await page.context().grantPermissions(CLIPBOARD);
  await until(async () => (await hearth.columns(id)) !== 120);
  await page.reload();
  await page.mouse.dblclick(...(await placeOf(page, "recording")));
  for (const key of ["Control+c", "Control+c", "Control+k", "Tab", "a", "Control+v", "b", "Control+Shift+v"])
    await page.keyboard.press(key);
  await page.keyboard.insertText("é😀");
  const pasted = "\x1b[200~recording\x1b[201~";
  const sofar = `\x03\x0b\ta${pasted}b${pasted}é😀`;
  expect(await hearth.got("😀")).toBe(sofar);

  await page.evaluate("navigator.clipboard.writeText('x'.repeat(2 ** 20 + 1))");
  await page.keyboard.press("Control+v");
  await page.getByText("A paste may have 1 MiB").waitFor();
  await page.keyboard.press("c");
  await page.evaluate("navigator.clipboard.writeText('one\\ntwo')");
  await command(page, "Paste into");
  expect(await hearth.got("two\x1b[201~")).toBe(`${sofar}c\x1b[200~one\rtwo\x1b[201~`);
  expect(await page.evaluate("document.activeElement.textContent")).toBe("Last answer");
});

test("phone: the key bar, the Paste button, scrolling by touch, and a composed message", async () => {
  await using hearth = await terminalSite();
  const page = await hearth.open("phone", `#/terminal/${await hearth.spawn("recorder")}`);
  await shows(page, "recording");
  const tap = (name: string) => page.getByRole("toolbar").getByRole("button", { name, exact: true }).tap();
  for (const name of ["Escape", "Tab", "Up", "Ctrl+C", "Enter", "Ctrl"]) await tap(name);
  await page.keyboard.type("dd");
  await page.context().grantPermissions(CLIPBOARD);
  await page.evaluate("navigator.clipboard.writeText('copied')");
  await tap("Paste");
  expect(await hearth.got("201~")).toBe("\x1b\t\x1b[A\x03\r\x04d\x1b[200~copied\x1b[201~");

  await hearth.spawn("shell");
  await page.getByRole("navigation", { name: "Members" }).getByRole("link", { name: "shell" }).tap();
  await page.getByRole("heading", { name: "shell" }).waitFor();
  await page.getByLabel("Message", { exact: true }).fill(`seq -f 'line %g.' 100; ${COLOURS}`);
  await page.getByRole("button", { name: "Send" }).tap();
  await shows(page, "line 100.");
  await inspect(page, "terminal");
  const touch = await page.context().newCDPSession(page);
  const finger = (type: "touchStart" | "touchMove", y: number) =>
    touch.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x: 150, y }] });
  expect(await page.locator(".xterm-rows").textContent()).not.toContain("line 65.");
  await finger("touchStart", 150);
  for (const y of [200, 300, 400, 500]) await finger("touchMove", y);
  await shows(page, "line 65.");
});

test.each(BOTH)("%s: an agent's ask, its last answer, an interrupt, a reboot, an exit and a stop", async (size) => {
  await using hearth = await terminalSite();
  const member = await hearth.spawn("agent");
  const send = (text: string) => hearth.host.call("fleet.send", { member, text });
  const page = await hearth.open(size, `#/terminal/${member}`);
  const press = (name: string) => page.getByRole("main").getByRole("button", { name, exact: true }).click();
  await shows(page, "[[]]");
  await send("ask");
  await page.getByText("needs you").waitFor();
  await inspect(page, "terminal-ask");
  await press("Never");
  await until(() => hearth.file("keys").endsWith("2"));
  await hearth.terminals.type(member, "1");
  await shows(page, "picked 2,1");

  await send("hold");
  await shows(page, "(busy)");
  await press("Interrupt");
  await page.getByRole("main").getByText("idle", { exact: true }).waitFor();
  await press("Last answer");
  await send("say it is **done**");
  await page.locator("strong", { hasText: "DONE" }).waitFor();
  await inspect(page, "terminal-answer");
  await page.context().grantPermissions(CLIPBOARD);
  await press("Copy as Markdown");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe("IT IS **DONE**");
  await press("Last answer");

  await hearth.kill();
  endTerminals(hearth.home);
  await hearth.restart();
  await page.getByText("This terminal was lost").waitFor();
  await inspect(page, "terminal-lost");
  await press("Restore");
  await page.getByText("This terminal was lost").waitFor({ state: "detached" });
  await send("die");
  await page.getByText("exited with code 9").waitFor();
  await shows(page, "you: die");
  await press("Stop");
  await page.getByRole("dialog").getByRole("button", { name: "Cancel" }).click();
  expect(await hearth.host.call("fleet.list", {})).toHaveLength(1);
  await press("Stop");
  await page.getByRole("dialog").locator(".danger").click();
  await page.getByText("Nothing is running").waitFor();
  await page.goBack();
  await page.getByText("There is no such terminal").waitFor();
});
