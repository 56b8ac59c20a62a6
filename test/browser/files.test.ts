import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { BOTH, inspect, SIZES, site } from "../support/browser.ts";
import { modelServer } from "../support/model-server.ts";
import { button } from "../support/page-thread.ts";
import { until } from "../support/program.ts";
import { relay } from "../support/relay.ts";
import { portOf } from "../support/served.ts";

const HOSTILE = `-"'><img src=x onerror=ran=1>\n\u202etxt.exe`;
const CART = `import { priceOf } from "./prices.ts";

/** The sum of a cart, in cents. */
export function total(items: Item[]): number {
  return items.reduce((sum, item) => sum + priceOf(item) * item.amount, 0); // Discounts are taken off later, at the checkout
}
`;
const FILES = {
  "README.md":
    "# The shop\n\nSells **tea**\nby the gram.  \nNo coffee.\n\n- `npm start` runs it\n\n![x](https://example.com/x.png)\n",
  "src/cart.ts": CART,
  "src/prices.ts": `${"// nothing yet\n".repeat(300)}export const priceOf = () => 250;\n`,
  "logo.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="200" height="200" onload="top.ran=1"><script>top.ran=1</script><circle cx="100" cy="100" r="80" fill="tomato"/></svg>`,
  "page.html": "<script>top.ran=1</script><img src=x onerror='top.ran=1'>",
  "shot.png": Buffer.concat([
    fs.readFileSync(join(import.meta.dir, "../../docs/screenshot.png")),
    Buffer.alloc(4_000_000),
  ]),
  "notes.txt": "\ufeffone\r\n  two\r\nthree",
  ".gitignore": "*.log\n",
  ".env": "priceOf=SECRET\n",
  "server.log": "GET / 200\n".repeat(20_000),
  [HOSTILE]: "harmless\n",
};

async function shop() {
  const hearth = await site(FILES);
  const script = `git init -qb main .; git add .; git -c user.name=t -c user.email=t@t commit -qm a
    sed -i s/cents/pence/ src/cart.ts; echo later > todo.txt; ln -s notes.txt latest
    truncate -s 1G server.log; yes 'GET /last 200' | head -n 20000 >> server.log`;
  expect(Bun.spawnSync(["sh", "-ec", script], hearth).success).toBe(true);
  await hearth.run(["projects", "link", "shop"]);
  return Object.assign(hearth, {
    at: (path: string) => `#/files?${new URLSearchParams({ cwd: hearth.cwd, path })}`,
    text: (path: string) => fs.readFileSync(join(hearth.cwd, path), "utf8"),
    write: (path: string, text: string) => fs.writeFileSync(join(hearth.cwd, path), text),
  });
}

const item = (page: Page, name: string) => page.getByRole("treeitem", { name });
const editor = (page: Page) => page.getByRole("textbox", { name: "Text of" });
const state = (page: Page, text: string) => page.locator(".files-head").getByText(text, { exact: true }).waitFor();
const focused = (page: Page) => page.evaluate("document.activeElement.title");
async function press(page: Page, ...keys: string[]) {
  for (const key of keys) await page.keyboard.press(key);
}

test.each(BOTH)("%s: files are browsed, searched and compared, and none of them runs", async (size) => {
  await using hearth = await shop();
  const page = await hearth.open(size, "#/files");
  const back = async () => size === "phone" && (await page.getByRole("link", { name: "Back to the files" }).click());
  const open = async (name: string) => {
    await back();
    await item(page, name).click();
  };
  await item(page, "src holds changes").click();
  await item(page, "cart.ts modified").waitFor();
  await item(page, "server.log ignored").waitFor();
  await inspect(page, "files-tree");
  await item(page, "cart.ts").click();
  await page.locator(".hljs-keyword", { hasText: "export" }).waitFor();
  expect(await page.locator(".files-numbers").textContent()).toBe("1\n2\n3\n4\n5\n6");
  await inspect(page, "files-code");
  await open("README.md");
  await page.getByRole("heading", { name: "The shop" }).waitFor();
  expect(await page.locator("main img").count()).toBe(0);
  expect(await page.locator(".files-prose p").first().innerText()).toBe("Sells tea by the gram.\nNo coffee.");
  await open("page.html");
  await page.getByText("top.ran=1").first().waitFor();
  await open("logo.svg");
  await page.getByRole("img", { name: "logo.svg" }).waitFor();
  await open("shot.png");
  const width = () =>
    page.getByRole("img", { name: "shot.png" }).evaluate((image) => image.decode().then(() => image.width));
  const fitted = await width();
  await button(page, "Zoom in").click();
  await until(async () => (await width()) > fitted * 1.4);
  await inspect(page, "files-image");
  await open(`-"'><img src=x onerror=ran=1><U+000A><U+202E>txt.exe`);
  await page.getByText("harmless").waitFor();
  await open(".env protected");
  await page.getByText(".env is protected").waitFor();
  await open("server.log");
  await page.getByText("only its start is shown").waitFor();
  await button(page, "End").click();
  await page.getByText("GET /last 200").waitFor();
  expect(await button(page, "Edit").count()).toBe(0);

  await back();
  await page.getByRole("searchbox").fill("priceOf");
  await page.getByText("Nothing found").waitFor();
  await button(page, "Text").click();
  await page.getByText("3 results").waitFor();
  if (size === "phone") await inspect(page, "files-search");
  await page.getByRole("link", { name: "301 export const" }).click();
  await page.locator(".files-band").waitFor();
  if (size === "desk") await inspect(page, "files-search");
  expect((await page.locator(".files-band").boundingBox())?.y).toBeWithin(0, SIZES[size].viewport.height);
  await back();
  await page.getByRole("searchbox").fill("");
  await button(page, "Changes").click();
  await page.getByRole("link", { name: "todo.txt untracked" }).waitFor();
  await page.getByRole("link", { name: "cart.ts src modified" }).click();
  expect(await page.locator(".diff-line.added").textContent()).toContain("in pence");
  await inspect(page, "files-diff");
  expect(await page.evaluate("window.ran")).toBeUndefined();
});

test("the keyboard alone walks the tree, makes, edits and saves a file, and deletes a link after asking", async () => {
  await using hearth = await shop();
  const page = await hearth.open("desk", hearth.at(""));
  await item(page, "src holds changes").focus();
  await press(page, "ArrowRight");
  await item(page, "cart.ts").waitFor();
  await press(page, "ArrowRight", "ArrowDown");
  expect(await focused(page)).toBe("prices.ts");
  await press(page, "ArrowLeft", "ArrowLeft", "End");
  expect([await focused(page), await item(page, "cart.ts").count()]).toEqual(["todo.txt", 0]);
  await press(page, "l", "a", "Delete");
  await page.getByText("Only the link is removed").waitFor();
  await press(page, "Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(fs.existsSync(join(hearth.cwd, "latest"))).toBe(true);
  await press(page, "Delete");
  await page.getByRole("dialog").waitFor();
  await press(page, "Tab", "Enter");
  await item(page, "latest").waitFor({ state: "detached" });
  expect(hearth.text("notes.txt")).toBe(FILES["notes.txt"]);
  expect(await focused(page)).toBe("logo.svg");

  await press(page, "Home", "Control+k");
  await page.getByRole("combobox", { name: "Find a command" }).fill("new file");
  await press(page, "Enter");
  await page.getByLabel("Path in the workspace").waitFor();
  await page.keyboard.type("cart.ts\n");
  await page.getByText("src/cart.ts exists already").waitFor();
  await page.keyboard.type("x\n");
  await editor(page).waitFor();
  await page.keyboard.type("if\n");
  await press(page, "Tab", "a", "Enter", "b", "Enter", "Shift+Tab", "c", "Control+a", "Tab");
  expect(await editor(page).inputValue()).toBe("  if\n    a\n    b\n  c");
  await press(page, "Control+z", "Control+s");
  await state(page, "Saved");
  expect(hearth.text("src/cart.tsx")).toBe("if\n  a\n  b\nc");
  await editor(page).evaluate((field) => {
    field.value = "a line\n".repeat(20_000);
    field.dispatchEvent(new Event("input"));
  });
  await press(page, "Control+a", "Tab", "Control+s");
  await state(page, "Saved");
  expect(hearth.text("src/cart.tsx") === "  a line\n".repeat(20_000)).toBe(true);
  await press(page, "Escape", "Enter");
  await button(page, "Edit").waitFor();
  await item(page, "cart.tsx untracked").waitFor();
});

test.each(BOTH)("%s: an edit outlasts leaving and a reload, and a conflict loses neither version", async (size) => {
  await using hearth = await shop();
  const page = await hearth.open(size, hearth.at("notes.txt"));
  await button(page, "Edit").click();
  await editor(page).fill("one\n  two\nmine\nthree");
  await page.goto(`${hearth.url}/#/threads`);
  await page.reload();
  await page.getByRole("link", { name: "Files" }).click();
  await page.getByRole("link", { name: "notes.txt Unsaved" }).click();
  await editor(page).waitFor();
  await inspect(page, "files-editor");
  await button(page, "Save").click();
  await state(page, "Saved");
  expect(hearth.text("notes.txt")).toBe("\ufeffone\r\n  two\r\nmine\r\nthree");

  hearth.write("notes.txt", "one\ntheirs\n");
  await editor(page).fill("one\nmine again\n");
  await button(page, "Save").click();
  expect(await page.locator(".diff-line.removed").textContent()).toContain("theirs");
  await inspect(page, "files-conflict");
  await button(page, "Keep both").click();
  await page.getByRole("heading", { name: "notes.mine.txt" }).waitFor();
  expect([hearth.text("notes.txt"), hearth.text("notes.mine.txt")]).toEqual(["one\ntheirs\n", "one\nmine again\n"]);

  await button(page, "Edit").click();
  await editor(page).fill("last\n");
  fs.rmSync(join(hearth.cwd, "notes.mine.txt"));
  await button(page, "Save").click();
  await button(page, "Bring it back").click();
  await state(page, "Saved");
  expect(hearth.text("notes.mine.txt")).toBe("last\n");
  await button(page, "Close the editor").click();
  await button(page, "Delete").click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await page.getByText("Deleted notes.mine.txt").waitFor();
  expect(fs.existsSync(join(hearth.cwd, "notes.mine.txt"))).toBe(false);
});

test("a save waits for the server, and one whose answer was lost is no conflict, though more was typed", async () => {
  await using hearth = await shop();
  using link = await relay(portOf(hearth.url));
  const page = await hearth.open("desk", hearth.at("todo.txt"), link.url);
  await button(page, "Edit").click();
  await editor(page).fill("first\n");
  const mend = link.passes;
  link.passes = (bytes, toServer) => (toServer ? bytes.length : -1);
  await press(page, "Control+s");
  await until(() => hearth.text("todo.txt") === "first\n");
  await editor(page).fill("second\n");
  link.passes = mend;
  await page.reload();
  expect(await editor(page).inputValue()).toBe("second\n");
  await button(page, "Save").click();
  await state(page, "Saved");
  expect(hearth.text("todo.txt")).toBe("second\n");

  await hearth.kill();
  await editor(page).fill("third\n");
  await press(page, "Control+s");
  await state(page, "Waiting to save…");
  await hearth.restart();
  await state(page, "Saved");
  expect(hearth.text("todo.txt")).toBe("third\n");
});

test("a folder that is no workspace is refused, and a read-only token gets no files", async () => {
  using model = modelServer(() => "ok");
  await using hearth = await site({ "a.txt": "hello" }, [model.url]);
  const page = await hearth.open("phone", "#/files");
  await page.getByText("There is no workspace yet").waitFor();
  await page.goto(`${hearth.url}/#/files?cwd=${hearth.cwd}`);
  await page.getByText("is neither a project nor").waitFor();
  await inspect(page, "files-refused");
  const thread = (await hearth.host.call("thread.open", { cwd: hearth.cwd, attended: false })).info.id;
  await hearth.host.call("thread.send", { thread, text: "hello" });
  await hearth.host.call("thread.wait", { thread });
  await hearth.host.call("thread.close", { thread });
  await button(page, "Refresh").click();
  await item(page, "a.txt").waitFor();

  const token = (await hearth.run(["tokens", "add", "wall", "--read-only"])).stdout.trim();
  const request = {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify({ cwd: hearth.cwd, path: "a.txt" }),
  };
  expect((await fetch(`${hearth.url}/api/explorer.read`, request)).status).toBe(403);
  const reader = await hearth.visit("phone", "#/files");
  await reader.getByLabel("Token").fill(token);
  await press(reader, "Enter");
  await reader.getByText("Files need a full token").waitFor();
});

test("two tabs share one edit of a file, and either saves it", async () => {
  await using hearth = await shop();
  const first = await hearth.open("desk", hearth.at("todo.txt"));
  await button(first, "Edit").click();
  await editor(first).fill("first\n");
  const second = await first.context().newPage();
  await second.goto(first.url());
  await editor(second).press("Control+End");
  await second.keyboard.type("second");
  await until(async () => (await editor(first).inputValue()) === "first\nsecond");
  await editor(first).press("Control+s");
  await second.locator(".files-source").getByText("second").waitFor();
  expect(hearth.text("todo.txt")).toBe("first\nsecond");
});
