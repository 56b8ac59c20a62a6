import { expect, test } from "bun:test";
import type { Page } from "playwright-core";
import { inspect, site } from "../support/browser.ts";
import { modelServer } from "../support/model-server.ts";
import { button, field, holds, say, threadOf } from "../support/page-thread.ts";
import { until } from "../support/program.ts";
import { relay } from "../support/relay.ts";
import { portOf } from "../support/served.ts";
import { endTerminals } from "../support/terminals.ts";

const waiting = (page: Page) => page.locator(".composer-waiting li");
const drained = (page: Page) => until(async () => (await waiting(page).count()) === 0);

test("a half-open link neither swallows a message nor doubles it, with a reload or without", async () => {
  using model = modelServer(() => "ok");
  await using hearth = await site({}, [model.url]);
  using link = await relay(portOf(hearth.url));
  const { hash, said, ended } = await threadOf(hearth);
  const page = await hearth.open("phone", hash, link.url);
  await page.clock.install();
  await say(page, "one");
  await ended(1);
  await drained(page);

  // It arrives, and its acknowledgement does not.
  const mend = link.passes;
  link.passes = (bytes, toServer) => (toServer ? bytes.length : -1);
  await say(page, "two");
  await ended(2);
  await say(page, "three");
  await field(page).fill("a draft");
  expect(await waiting(page).allTextContents()).toEqual(["Sendingtwo", "Sendingthree"]);
  link.passes = mend;
  await page.reload();
  await holds(page, "a draft");
  await ended(3);
  await drained(page);

  // It does not arrive, and only the silence shows that.
  let swallowed = false;
  link.passes = () => {
    swallowed = true;
    return -1;
  };
  await say(page, "four");
  await until(() => swallowed);
  link.passes = mend;
  await until(() => page.clock.fastForward(16_000).then(async () => (await said()).length > 3));
  await drained(page);
  expect(await said()).toEqual(["one", "two", "three", "four"]);
});

test("two tabs send what waited for the server once and in order, though its thread is not on the screen", async () => {
  using model = modelServer(() => "ok");
  await using hearth = await site({}, [model.url]);
  const { thread, hash, said } = await threadOf(hearth);
  const first = await hearth.open("desk", hash);
  const second = await first.context().newPage();
  await second.goto(first.url());
  await field(first).fill("shared");
  await holds(second, "shared");
  await hearth.kill();
  for (const page of [first, second]) await page.getByText("Hearth cannot be reached").waitFor();
  const texts = ["1", "2", "regretted", "3", "4", "5"];
  for (const [at, text] of texts.entries()) {
    await say(at % 2 ? second : first, text);
    await waiting(at % 2 ? first : second)
      .nth(at)
      .waitFor();
  }
  await waiting(first).filter({ hasText: "regretted" }).getByRole("button", { name: "Take back" }).click();
  await holds(first, "regretted");
  await holds(second, "regretted");
  await inspect(first, "waiting");
  for (const page of [first, second]) await page.goto(`${hearth.url}/#/threads`);
  await hearth.restart();
  await until(async () => (await said()).includes("5"));
  await hearth.host.call("thread.wait", { thread });
  expect(await said()).toEqual(["1", "2", "3", "4", "5"]);
});

test("a message that is refused for good comes back as text, and later ones flow", async () => {
  using model = modelServer(() => "ok");
  await using hearth = await site({}, [model.url]);
  using link = await relay(portOf(hearth.url));
  const [kept, doomed] = [await threadOf(hearth), await threadOf(hearth)];
  const page = await hearth.open("desk", doomed.hash, link.url);
  await field(page).waitFor();
  const mend = link.passes;
  link.passes = () => 0;
  link.cutAll();
  await say(page, "for a thread that is gone");
  await hearth.host.call("thread.delete", { thread: doomed.thread });
  link.passes = mend;
  await page.goto(`${link.url}/${kept.hash}`);
  await page.reload();
  expect(await page.getByLabel("The message that was not sent").inputValue()).toBe("for a thread that is gone");
  await inspect(page, "undelivered");
  await button(page, "Discard").click();

  // Laying out this much text would take the browser long, so the field is kept from being drawn.
  await page.addStyleTag({ content: ".composer-box textarea { display: none }" });
  const hidden = page.locator(".composer-box textarea");
  await hidden.evaluate((element: HTMLTextAreaElement) => {
    element.value = "€".repeat(6_000_000);
    element.dispatchEvent(new InputEvent("input"));
  });
  await button(page, "Send").click();
  await page.getByText("Not sent. The message is over 16 MiB").waitFor();
  expect(await hidden.evaluate(({ value }: HTMLTextAreaElement) => value.length)).toBe(6_000_000);
  await hidden.evaluate((element: HTMLTextAreaElement) => {
    element.value = "shorter";
    element.dispatchEvent(new InputEvent("input"));
  });
  await button(page, "Send").click();
  await kept.ended(1);
  expect(await kept.said()).toEqual(["shorter"]);
});

test("a stored message for a terminal is typed once, though it is sent twice", async () => {
  await using hearth = await site();
  using _ = { [Symbol.dispose]: () => endTerminals(hearth.home) };
  const { id: member } = await hearth.host.call("fleet.spawn", { cli: "shell", cwd: hearth.cwd });
  const page = await hearth.open();
  const messages = ["a", "a", "b"].map((key) => ({ key, to: { member }, text: `echo ${key} >>log` }));
  await page.evaluate(async (all) => {
    const opening = indexedDB.open("hearth-input");
    await new Promise((opened) => opening.addEventListener("success", opened));
    const transaction = opening.result.transaction("outbox", "readwrite");
    for (const message of all) transaction.objectStore("outbox").add(message);
    await new Promise((stored) => transaction.addEventListener("complete", stored));
  }, messages);
  await page.reload();
  const log = () =>
    Bun.file(`${hearth.cwd}/log`)
      .text()
      .catch(() => "");
  await until(async () => (await log()).includes("b"));
  expect(await log()).toBe("a\nb\n");
});

test.each(["Take back", "Interrupt"])(
  "%s gives a message back with its image, though the answer and the page are lost",
  async (name) => {
    using model = modelServer([{ text: "Working", hang: true }], { vision: true });
    await using hearth = await site({}, [model.url]);
    using link = await relay(portOf(hearth.url));
    const { hash, thread, said } = await threadOf(hearth);
    const page = await hearth.open("desk", hash, link.url);
    await say(page, "one");
    await until(() => model.requests.length);
    const images = [{ mime: "image/png", base64: "AAAA" }];
    await hearth.host.call("thread.send", { thread, text: "two", images, delivery: "queue" });
    await waiting(page).getByText("1 image").waitFor();
    const mend = link.passes;
    link.passes = (bytes, toServer) => (toServer ? bytes.length : -1);
    await button(page, name).dblclick();
    await until(async () => (await hearth.host.call("thread.read", { thread })).inbox.length === 0);
    link.passes = mend;
    await page.reload();
    await holds(page, "two");
    await drained(page);
    expect(await page.locator(".composer-images img").count()).toBe(1);
    expect(await said()).toEqual(["one"]);
  },
);

test("signing out asks about what was written, and leaves none of it", async () => {
  await using hearth = await site();
  const { hash } = await threadOf(hearth);
  const page = await hearth.open("desk", hash);
  await field(page).fill("a secret");
  await page.evaluate(`localStorage["hearth:start"] = sessionStorage["hearth:ask:a"] = '{"text":"a secret"}'`);
  await button(page, "Sign out").click();
  await button(page, "Cancel").click();
  await page.reload();
  await holds(page, "a secret");
  await button(page, "Sign out").click();
  await Promise.all([page.waitForEvent("load"), button(page, "Discard and sign out").click()]);
  expect(await page.evaluate("JSON.stringify([localStorage, sessionStorage])")).not.toContain("a secret");
  await page.getByLabel("Token").fill(hearth.token);
  await page.keyboard.press("Enter");
  await field(page).pressSequentially("new");
  await page.reload();
  await holds(page, "new");
});
