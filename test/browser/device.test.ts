import { expect, test } from "bun:test";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { pageFiles } from "../../src/faces/web/files.ts";
import { fleetPlugin } from "../../src/plugins/fleet/index.ts";
import { pushWith } from "../../src/plugins/push/index.ts";
import { unattendedPlugin } from "../../src/plugins/unattended/index.ts";
import { browser, inspect, launchOptions, SIZES, site } from "../support/browser.ts";
import { calling, obedient, verbsOf } from "../support/fleet.ts";
import { endAll, project, until } from "../support/program.ts";
import { pushService } from "../support/push-service.ts";
import { relay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { portOf, served } from "../support/served.ts";
import { PLUGINS } from "../support/subagents.ts";
import { terminal } from "../support/terminal.ts";

/** A profile that is not private, as only such a one installs and notifies. */
async function profile() {
  const context = await chromium.launchPersistentContext(scratch(), { ...launchOptions(), ...SIZES.phone });
  const [page] = context.pages();
  return { context, page, devtools: await context.newCDPSession(page), [Symbol.asyncDispose]: () => context.close() };
}

const controlled = (page) => until(() => page.evaluate("!!navigator.serviceWorker.controller"));

test("hearth web starts a server and signs a browser in, with no code on a command line", async () => {
  const place = project();
  const opener = join(scratch({ opener: '#!/bin/sh\nprintf %s "$*" > "$0.args"\n' }), "opener");
  chmodSync(opener, 0o755);
  const running = async () => JSON.parse((await place.run(["threads", "running", "--json"])).stdout);
  await using _ = { [Symbol.asyncDispose]: () => endAll(place) };
  const flags = ["--port", "0", "--public-url", "https://hearth.test"];
  await using first = terminal(place, ["web", ...flags], { rows: 50, env: { BROWSER: opener } });
  await first.sees("within five minutes");
  expect(first.screen()).toMatch(/http:\/\/127.0.0.1:\d+\/#\/\?code=.*█ ▄▄▄▄▄ █.*https:\/\/hearth.test\/#\/\?code=/s);
  await until(() => Bun.file(`${opener}.args`).size > 0);
  const given = new URL(readFileSync(`${opener}.args`, "utf8"));
  expect([given.protocol, given.hash, statSync(given).mode & 0o077]).toEqual(["file:", "", 0]);
  await using context = await (await browser()).newContext();
  const page = await context.newPage();
  await page.goto(given.href);
  await page.getByText("Welcome to Hearth").waitFor();
  expect(page.url()).not.toContain("code");
  await page.reload();
  await page.getByText("Welcome to Hearth").waitFor();

  const { stdout } = await place.run(["tokens", "sessions"]);
  expect(stdout).toMatch(/owner +Chrome on/);
  await place.run(["tokens", "end", /^[\da-f]{10}/m.exec(stdout)[0]]);
  await page.getByLabel("Token").waitFor();
  await page.goto(given.href);
  await page.getByText("That link has been used").waitFor();
  await page.getByLabel("Token").fill((await place.run(["web"])).stdout.split("\n")[0]);
  await page.keyboard.press("Enter");
  await page.getByText("Welcome to Hearth").waitFor();
  expect([(await running()).length, (await place.run(["web", "--yes"])).code]).toEqual([1, 2]);

  for (const command of [["fleet", "spawn"], ["web"]]) {
    const [{ pid, url }] = await running();
    process.kill(pid);
    await page.getByText("Hearth cannot be reached").waitFor();
    await until(async () => (await running()).length === 0);
    await place.run(command);
    expect(await running()).toMatchObject([{ url }]);
    await page.reload();
    await page.getByRole("heading", { name: command[0] === "web" ? "Fleet" : "Home" }).waitFor();
  }
});

test("the page signs a phone in by the public URL and out again, and says when there is none", async () => {
  await using alone = await site();
  const lonely = await alone.open("phone");
  await lonely.getByRole("button", { name: "Sign in a phone" }).click();
  await lonely.getByText("hearth web --tailscale").waitFor();
  await inspect(lonely, "no-public-url");

  using proxy = await relay(0);
  await using hearth = await site({}, [], ["--public-url", proxy.url]);
  proxy.port = portOf(hearth.url);
  const desk = await hearth.open();
  await desk.getByRole("button", { name: "Sign in a phone" }).click();
  const link = new URL(await desk.getByRole("textbox", { name: "The link" }).inputValue());
  await inspect(desk, "qr-code");
  expect(link.origin).toBe(proxy.url);
  const phone = await hearth.visit("phone", link.hash, link.origin);
  await phone.getByText("Welcome to Hearth").waitFor();
  await desk.getByText("A browser has signed in.").waitFor();
  await desk.getByRole("dialog").getByRole("button", { name: "Sign out" }).click();
  await phone.getByLabel("Token").waitFor();
});

test("the page can be installed, opens offline, and is never the old one once the server has a new one", async () => {
  const files = await pageFiles();
  /** The same page as another build would have it. */
  const build = (name: string) => {
    const textOf = (file: string) => Buffer.from(Bun.gunzipSync(Buffer.from(files[file].gzip, "base64"))).toString();
    const style = /chunk-\w+\.css/.exec(textOf("index.html"))[0];
    const changed = (file: string) => {
      const text = textOf(file)
        .replaceAll(style, `chunk-${name}.css`)
        .replace(/version:"/g, `$&${name}`);
      return { ...files[file], gzip: Bun.gzipSync(text).toBase64() };
    };
    const own = { "index.html": changed("index.html"), "worker.js": changed("worker.js") };
    return async () => ({ ...files, ...own, [`chunk-${name}.css`]: files[style] });
  };
  const [home, plugins] = [scratch(), [fleetPlugin, unattendedPlugin]];
  let server = await served({ home, plugins, page: build("first") });
  const options = { port: portOf(server.url) };
  const upgrade = async (name: string) => {
    server = await served({ home, plugins, options, page: build(name) });
  };
  await using _ = { [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]() };
  await using phone = await profile();
  const { page } = phone;
  const shows = (name: string) => page.locator(`link[href$="chunk-${name}.css"]`).waitFor({ state: "attached" });
  await page.goto(`${server.url}/#/?code=${await server.host.call("access.invite", {})}`);
  await page.getByText("Welcome to Hearth").waitFor();
  await controlled(page);
  expect(await phone.devtools.send("Page.getInstallabilityErrors")).toEqual({ installabilityErrors: [] });
  expect((await phone.devtools.send("Page.getAppManifest")).errors).toEqual([]);

  await server[Symbol.asyncDispose]();
  await phone.devtools.send("Network.clearBrowserCache");
  await page.reload();
  await page.getByText("Waiting for Hearth").waitFor();
  await inspect(page, "opened-offline");
  await upgrade("second");
  await shows("second");
  await page.getByText("Welcome to Hearth").waitFor();

  await server[Symbol.asyncDispose]();
  await upgrade("third");
  await page.getByRole("button", { name: "Reload" }).click();
  await shows("third");
  await until(async () => /^[^,]* third\w+$/.test(String(await page.evaluate("caches.keys()"))));
  await page.goto("about:blank");
  await server[Symbol.asyncDispose]();
  await upgrade("fourth");
  expect(await (await page.goto(server.url)).text()).toContain("chunk-fourth.css");
});

test("a push reaches the service worker, a tap opens its approval, and a late tap says that it is over", async () => {
  using model = obedient();
  using service = pushService();
  const plugins = [...PLUGINS, fleetPlugin, unattendedPlugin, pushWith(undefined, service.connect)];
  await using server = await served({ engine: model.url, plugins, page: pageFiles });
  const fleet = verbsOf(server.host.call, server.cwd);
  await using phone = await profile();
  const { context, page, devtools } = phone;
  // The browser is never to reach a push service of its own.
  await context.addInitScript((given) => {
    const own = { ...given, toJSON: () => given, unsubscribe: async () => localStorage.removeItem("subscribed") };
    PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? own : null);
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
      localStorage.subscribed = applicationServerKey;
      return own;
    };
  }, service.subscription());
  const registered = new Promise<string>((found) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [one] }) => one && found(one.registrationId),
    ),
  );
  await devtools.send("ServiceWorker.enable");
  await context.grantPermissions(["notifications"]);
  await page.goto(`${server.url}/#/?code=${await fleet.call("access.invite", {})}`);
  await page.getByRole("button", { name: "Notifications" }).click();
  await page.getByRole("button", { name: "Turn on" }).click();
  await page.getByRole("button", { name: "Turn off" }).waitFor();
  await inspect(page, "notifications");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Threads" }).click();

  for (const name of ["one", "two", "three"]) {
    await fleet.spawn(name, { prompt: calling("write", { path: `${name}.md`, content: "A line\n".repeat(20) }) });
    await fleet.wait(name);
  }
  await until(() => service.got.some(({ text }) => text.includes("three needs you")));
  expect(service.got[0].claims.key).toBe(await page.evaluate("localStorage.subscribed"));
  const message = { origin: server.url, registrationId: await registered, data: service.got.at(-1).text };
  const [worker] = context.serviceWorkers();
  const shown = 'registration.getNotifications().then((all) => all.find(({ title }) => title === "three needs you"))';
  // Chromium forgets a notification that is asked for before it is on the screen. The same one again replaces it.
  await until(async () => {
    await devtools.send("ServiceWorker.deliverPushMessage", message);
    return worker.evaluate(`${shown}.then((found) => !!(self.tapped = found))`);
  });
  expect(await worker.evaluate("tapped.body")).toContain("three.md");
  const tap = () =>
    worker.evaluate('dispatchEvent(new NotificationEvent("notificationclick", { notification: tapped }))');
  await tap();
  const sought = page.locator("article:focus");
  await sought.getByText("Allow write?").waitFor();
  expect(await sought.getAttribute("aria-label")).toBe("three");
  await until(async () => (await sought.boundingBox()).y < 400);
  await inspect(page, "tapped");
  await sought.getByRole("button", { name: "Yes, once" }).click();
  await until(() => Bun.file(join(server.cwd, "three.md")).exists());
  await page.goto(server.url);
  await page.getByRole("article", { name: "one" }).waitFor();
  await tap();
  await page.getByText("That question is no longer open").waitFor();
  await inspect(page, "tapped-late");

  await page.getByRole("button", { name: "Notifications" }).click();
  await page.getByRole("button", { name: "Turn off" }).click();
  await page.getByRole("button", { name: "Turn on" }).waitFor();
  const [{ id: session }] = await fleet.call("access.sessions", {});
  expect((await fleet.call("push.state", { caller: { session } })).subscription).toBeUndefined();
  for (const [standIn, words] of [
    ['Object.defineProperty(Notification, "permission", { value: "denied" })', "blocked for this page"],
    ['Object.defineProperty(navigator, "standalone", { value: false })', "Add to Home Screen"],
    ['Object.defineProperty(window, "isSecureContext", { value: false })', "only over HTTPS"],
  ]) {
    await page.keyboard.press("Escape");
    await page.evaluate(`void ${standIn}`);
    await page.getByRole("button", { name: "Notifications" }).click();
    await page.getByText(words).waitFor();
    expect(await page.getByRole("button", { name: "Turn on" }).count()).toBe(0);
  }
});
