import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { site } from "./browser.ts";
import { standInRow } from "./clis.ts";
import { until } from "./program.ts";
import { terminalsOf } from "./terminals.ts";

/** Writes every byte that it gets to the file `got`, and has asked for bracketed paste and focus reports. */
const RECORDER = String.raw`stty raw -echo; printf '\033[?2004h\033[?1004hrecording'; exec cat > got`;
/** The same, and echoes them. */
const PARROT = "stty raw -echo; printf 'say> '; exec tee got";

const rowOf = (script: string) => ({ programs: ["sh"], args: ["-c", script], screen: { ready: "." } });

/** A site whose fleet can run `agent`, `recorder` and `parrot` beside `shell`. */
export async function terminalSite(...given: Parameters<typeof site>) {
  const hearth = await site(...given);
  const { host, cwd } = hearth;
  const clis = { agent: standInRow(), recorder: rowOf(RECORDER), parrot: rowOf(PARROT) };
  await host.call("settings.set", { cwd, key: "clis", value: clis });
  const terminals = terminalsOf(host.call, cwd);
  const file = (name = "got") => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : "");
  return {
    ...hearth,
    terminals,
    file,
    spawn: async (cli: string, name = cli) => (await host.call("fleet.spawn", { name, cli, cwd })).id,
    /** All that the recorder has got, once that ends so. */
    got: (end: string) => until(() => file().endsWith(end)).then(() => file()),
    columns: async (id: string) => (await terminals.list()).find((terminal) => terminal.id === id)?.columns,
  };
}

export const shows = (page: Page, text: string | RegExp) =>
  page.locator(".xterm-rows > div").filter({ hasText: text }).first().waitFor();

export async function enter(page: Page, line: string) {
  await page.keyboard.insertText(line);
  await page.keyboard.press("Enter");
}

/** The middle of the first characters of the last row that has the text. */
export async function placeOf(page: Page, text: string | RegExp) {
  await shows(page, text);
  const box = await page.locator(".xterm-rows > div").filter({ hasText: text }).last().boundingBox();
  if (!box) throw new Error(`${text} is no longer shown`);
  return [box.x + 20, box.y + box.height / 2] as const;
}

export async function command(page: Page, title: string) {
  await page.keyboard.press("Control+Backslash");
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "Find a command" }).fill(title);
  await page.keyboard.press("Enter");
}
