import { expect, test } from "bun:test";
import type { Page } from "playwright-core";
import { inspect, SIZES, site } from "../support/browser.ts";
import { call, modelServer } from "../support/model-server.ts";
import { button, field, holds, say, threadOf } from "../support/page-thread.ts";
import { until } from "../support/program.ts";

async function enter(page: Page, text: string) {
  await field(page).fill(text);
  await page.keyboard.press("Enter");
}

/** A plain JPEG, with the note by which a camera says that it is to be turned a quarter. */
async function photo(page: Page, width: number, height: number) {
  const url = await page.evaluate(
    (size) => {
      const canvas = Object.assign(document.createElement("canvas"), size);
      const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
      Object.assign(pen, { fillStyle: "teal" }).fillRect(0, 0, size.width, size.height);
      return canvas.toDataURL("image/jpeg");
    },
    { width, height },
  );
  const plain = Buffer.from(url.split(",")[1], "base64");
  const exif = Buffer.from("ffe100224578696600004d4d002a00000008000101120003000000010006000000000000", "hex");
  return {
    name: "photo.jpg",
    mimeType: "image/jpeg",
    buffer: Buffer.concat([plain.subarray(0, 2), exif, plain.subarray(2)]),
  };
}

test("at a desk: keys send, steer, queue, take back, interrupt, recall and complete", async () => {
  using model = modelServer([{ text: "Thinking it over", hang: true }, "ok"]);
  await using hearth = await site({ "src/my cart.js": "" }, [model.url]);
  const { hash, said, ended, stored } = await threadOf(hearth);
  const page = await hearth.open("desk", hash);
  await field(page).fill("שלום");
  expect(await field(page).evaluate((element) => element.matches(":dir(rtl)"))).toBe(true);
  await field(page).dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("world\n\n");
  await button(page, "Interrupt").waitFor();
  await enter(page, "steered");
  await page.getByText("Next step").waitFor();
  await field(page).fill("queued");
  await page.keyboard.press("Alt+Enter");
  await page.getByText("Queued", { exact: true }).waitFor();
  await field(page).fill("more");
  await inspect(page, "running");
  await page.keyboard.press("Alt+ArrowUp");
  await holds(page, "queued\n\nmore");
  await page.keyboard.press("Escape");
  await ended(1);
  await holds(page, "steered\n\nqueued\n\nmore");
  expect(await said()).toEqual(["שלום\nworld"]);
  expect(await stored("end")).toMatchObject([{ status: "interrupted" }]);

  await field(page).fill("");
  await page.reload();
  await until(() =>
    field(page)
      .press("ArrowUp")
      .then(() => field(page).inputValue()),
  );
  await holds(page, "שלום\nworld");
  await field(page).fill("look at @car");
  await page.getByRole("option", { name: "src/my cart.js" }).waitFor();
  await page.keyboard.press("Tab");
  await holds(page, 'look at @"src/my cart.js" ');
  await enter(page, "!echo by hand");
  await until(async () => (await stored("result")).length);
  expect(await stored("result")).toMatchObject([{ call: { byUser: true }, text: expect.stringContaining("by hand") }]);
});

test("commands complete, and each kind of outcome is shown", async () => {
  using model = modelServer([
    call("write", { path: "a.txt", content: "written\n" }),
    "Done.",
    "An **aside**.",
    "Going on.",
  ]);
  await using hearth = await site({}, [model.url]);
  const { thread, hash, said, ended } = await threadOf(hearth, { yes: true });
  const page = await hearth.open("desk", hash);
  const dialog = page.getByRole("dialog");
  const shows = async (line: string, text: string, picture?: string) => {
    await enter(page, line);
    await dialog.getByText(text).first().waitFor();
    if (picture) await inspect(page, picture);
    await page.keyboard.press("Escape");
  };
  await say(page, "write it");
  await ended(1);
  await shows("/diff", "written");
  await enter(page, "/ask what now?");
  await dialog.locator("strong", { hasText: "aside" }).waitFor();
  await page.keyboard.press("Escape");
  await shows("/context", "tokens are used", "window");
  await shows("/inspect", "a.txt", "inspector");
  await shows("/model", "scripted", "picker");
  await enter(page, "/nonsense");
  await page.getByText("There is no command /nonsense").waitFor();
  await holds(page, "/nonsense");

  await field(page).fill("/con");
  await page.getByRole("option", { name: "/continue" }).waitFor();
  await inspect(page, "completions");
  await page.keyboard.type("tin\n");
  await ended(2);

  await enter(page, "/edit");
  await dialog.getByRole("button", { name: "write it" }).click();
  await holds(page, "write it");
  await page.reload();
  await page.getByText("Editing message 1").waitFor();
  await button(page, "Cancel").click();
  await holds(page, "");
  expect(await said()).toEqual(["write it", "Continue."]);

  await field(page).fill("kept");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("/modelcfg\n");
  await dialog.getByRole("button", { name: "Inference" }).click();
  const temperature = dialog.getByLabel("Temperature", { exact: true });
  await temperature.fill("warm");
  await temperature.press("Enter");
  await dialog.locator(".problem").waitFor();
  await inspect(page, "form");
  await page.setViewportSize(SIZES.phone.viewport);
  await inspect(page, "form");
  await temperature.fill("0.25");
  await temperature.press("Enter");
  await until(async () =>
    JSON.stringify(await hearth.host.call("command.run", { thread, name: "modelcfg", text: "" })).includes(
      '"value":"0.25"',
    ),
  );
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("/rename\n");
  await dialog.getByLabel("Give this thread a title").fill("Notes");
  await page.keyboard.press("Enter");
  await page.getByText("This thread is now “Notes”.").waitFor();
  await holds(page, "kept");
});

test("a stored thread is only opened by its first use, attended and with its own settings", async () => {
  using model = modelServer(["Hello.", call("write", { path: "a.txt", content: "" })]);
  await using hearth = await site({}, [model.url]);
  expect((await hearth.run(["--local-only", "-p", "hi"])).code).toBe(0);
  const [{ id: thread }] = await hearth.host.call("thread.list", {});
  const page = await hearth.open("desk", `#/thread/${thread}`);
  await field(page).waitFor();
  expect(await hearth.host.call("permissions.list", { thread }).catch(({ code }) => code)).toBe("not_open");
  await say(page, "write");
  await button(page, "Yes, once").waitFor();
  const open = { cwd: hearth.cwd, attended: true, join: true };
  expect((await hearth.host.call("thread.open", { ...open, thread })).settings.localOnly).toBe(true);
  expect(await button(page, /^Dictate/).count()).toBe(0);
  await enter(page, "/new");
  await until(() => !page.url().includes(thread));
  const next = await hearth.host.call("thread.open", { ...open, thread: page.url().split("/").at(-1) });
  expect(next.settings.localOnly).toBe(true);
});

test("on a phone: Enter is a new line, and photos are scaled, turned upright, kept and sent", async () => {
  using model = modelServer(["I see."], { vision: true });
  using blind = modelServer([]);
  await using hearth = await site({}, [model.url]);
  const { hash, stored, ended } = await threadOf(hearth);
  const page = await hearth.open("phone", hash);
  const thumbnails = page.getByRole("list", { name: "Attached images" }).locator("img");
  const [large, small] = [await photo(page, 4000, 3000), await photo(page, 40, 30)];
  const give = (type: string) =>
    field(page).evaluate(
      (element, [kind, bytes]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "small.jpg", { type: "image/jpeg" }));
        const init = { bubbles: true, clipboardData: data, dataTransfer: data };
        element.dispatchEvent(kind === "paste" ? new ClipboardEvent(kind, init) : new DragEvent(kind, init));
      },
      [type, [...small.buffer]] as const,
    );
  await field(page).tap();
  await page.keyboard.type("what is\nthis?");
  const [camera] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Take a photo").tap()]);
  expect(await camera.element().getAttribute("capture")).toBe("environment");
  await camera.setFiles(large);
  await give("paste");
  await give("drop");
  await page
    .locator("input[multiple]")
    .setInputFiles({ name: "a.png", mimeType: "image/png", buffer: Buffer.from("no") });
  await page.getByText("a.png is not an image").waitFor();
  await button(page, "Remove image 3").tap();
  await page.reload();
  await thumbnails.nth(1).waitFor();
  await inspect(page, "images");
  await thumbnails.first().tap();
  await page.getByRole("dialog").locator("img").waitFor();
  await page.keyboard.press("Escape");
  await button(page, "Send").tap();
  await ended(1);
  const [{ text, images = [] }] = await stored("user");
  const sizes = await page.evaluate(async (sent) => {
    const loaded = sent.map(({ mime, base64 }) => Object.assign(new Image(), { src: `data:${mime};base64,${base64}` }));
    await Promise.all(loaded.map((image) => image.decode()));
    return loaded.map(({ width, height }) => `${width}×${height}`);
  }, images);
  expect([text, sizes]).toEqual(["what is\nthis?", ["1536×2048", "30×40"]]);
  expect(Buffer.from(images[0].base64, "base64").includes("Exif")).toBe(false);

  const other = await threadOf(hearth, { baseUrl: blind.url });
  await page.goto(`${hearth.url}/${other.hash}`);
  await page.reload();
  await give("paste");
  await page.getByRole("alert").getByText("scripted cannot see images").waitFor();
  await button(page, "Send").tap();
  await page.getByText("scripted cannot see images").nth(1).waitFor();
  expect([await thumbnails.count(), await other.said()]).toEqual([1, []]);
});

test("dictation replaces what is interim, appends what is final once, and stops on silence", async () => {
  await using hearth = await site();
  const { hash } = await threadOf(hearth);
  const page = await hearth.open("desk");
  // The browser's own recogniser would send audio to its vendor.
  await page.addInitScript(`window.SpeechRecognition = class {
    start() { window.hear = (...all) => this.onresult({ results: all.map(([transcript, isFinal]) => ({ 0: { transcript }, isFinal })) }); }
    abort() { window.hear = undefined; }
  }`);
  await page.clock.install();
  await page.goto(`${hearth.url}/${hash}`);
  await page.reload();
  await field(page).fill("Please");
  await button(page, "Dictate. Your browser's vendor may get the audio.").click();
  await page.evaluate(`hear(["fix the card"]); hear(["fix the cart"])`);
  await page.getByText("fix the cart", { exact: true }).waitFor();
  await page.evaluate(`hear(["fix the cart", true]); hear(["fix the cart", true], [" and test"])`);
  await holds(page, "Please fix the cart");
  await page.clock.fastForward(9000);
  await holds(page, "Please fix the cart and test");
  expect(await page.evaluate("window.hear")).toBeUndefined();
});
