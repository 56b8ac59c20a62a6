import { expect } from "bun:test";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { type Browser, chromium, type Page } from "playwright-core";
import { connect } from "../../src/client/http.ts";
import { project } from "./program.ts";
import { scratch } from "./scratch.ts";
import { portOf, serveProgram } from "./served.ts";
import { endTerminals } from "./terminals.ts";

export const SIZES = {
  desk: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true, deviceScaleFactor: 2 },
};
export type Size = keyof typeof SIZES;
export const BOTH = Object.keys(SIZES) as Size[];

const TOKEN = "a-token-for-the-browser-tests";
let launched: Promise<Browser> | undefined;

/** Such a browser can look up no name but this machine's. */
export const launchOptions = () => ({
  executablePath: Bun.which("chromium") ?? Bun.which("chromium-browser") ?? "chromium",
  args: [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-quic",
  ],
  env: { PATH: process.env.PATH ?? "", HOME: scratch() },
});

/** One for the whole run. It ends with this process. */
export function browser() {
  launched ??= chromium.launch(launchOptions());
  return launched;
}

/** Outside the test runner, an open browser keeps the process from ending. */
export const closingBrowser = {
  async [Symbol.asyncDispose]() {
    await (await launched)?.close();
    launched = undefined;
  },
};

/** The compiled program as a server in a project, with a client, and pages that are closed with it. */
export async function site(
  files: Parameters<typeof project>[0] = {},
  engines: string[] = [],
  args: string[] = [],
  env: Record<string, string> = {},
) {
  const place = project(files, engines);
  Object.assign(place.env, env, { HEARTH_TOKEN: TOKEN });
  let server = await serveProgram(place, args);
  const { url } = server;
  const host = connect({ url, token: TOKEN });
  const pages: Page[] = [];
  /** Uncaught errors, and breaches of the content security policy. */
  const faults: string[] = [];
  // A service worker would take requests past `page.route`. It has tests of its own.
  const visit = async (size: Size = "desk", hash = "", address = url) => {
    const page = await (await (await browser()).newContext({ ...SIZES[size], serviceWorkers: "block" })).newPage();
    pages.push(page);
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (line) => void (/Content.Security.Policy/i.test(line.text()) && faults.push(line.text())));
    await page.goto(`${address}/${hash}`);
    return page;
  };
  return {
    ...{ ...place, url, host, token: TOKEN, visit },
    /** A page that is signed in. */
    async open(size: Size = "desk", hash = "#/", address = url) {
      const page = await visit(size, `#/?code=${await host.call("access.invite", {})}`, address);
      await page.getByRole("navigation", { name: "Hearth" }).waitFor();
      await page.goto(`${address}/${hash}`);
      return page;
    },
    kill: () => server.end("SIGKILL"),
    async restart() {
      server = await serveProgram(place, [...args, "--port", String(portOf(url))]);
    },
    async [Symbol.asyncDispose]() {
      for (const page of pages) await page.context().close();
      await host.close();
      await server.end("SIGTERM");
      endTerminals(place.home);
      expect(faults).toEqual([]);
    },
  };
}

/**
 * In both themes: axe finds nothing serious, and the page is no wider than the screen.
 * With HEARTH_SCREENSHOTS set to a folder, pictures go there.
 */
export async function inspect(page: Page, name: string) {
  const folder = process.env.HEARTH_SCREENSHOTS;
  await page.evaluate(axe.source);
  // Halfway through a fade, a colour is not the one that is meant.
  await page.addStyleTag({ content: "* { transition: none !important }" });
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor({ state: "attached" });
    if (folder) {
      mkdirSync(folder, { recursive: true });
      await page.screenshot({ path: join(folder, `${name}-${page.viewportSize()?.width}-${colorScheme}.png`) });
    }
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(
      serious.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
    ).toEqual([]);
  }
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(page.viewportSize()?.width);
}
