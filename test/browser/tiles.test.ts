import { expect, test } from "bun:test";
import { BOTH, inspect, SIZES } from "../support/browser.ts";
import { calling, obedient } from "../support/fleet.ts";
import { shows, terminalSite } from "../support/terminal-page.ts";

const TESTS = String.raw`clear; for n in cart tax order stock; do printf "\033[32m✓\033[m src/$n.test.ts \033[38;5;250m[12 ms]\033[m\n"; done; printf '\033[1;41;97m FAIL \033[m \033[38;2;255;255;0m<b>price</b>\033[m\n'`;

test.each(BOTH)("%s: tiles are live, rest off the screen, keep their places, and are chosen for good", async (size) => {
  using model = obedient();
  await using hearth = await terminalSite({}, [model.url]);
  const { host, cwd } = hearth;
  const page = await hearth.open(size, "#/tiles");
  await page.getByText("Nothing is running").waitFor();
  await inspect(page, "tiles-empty");
  const shell = await hearth.spawn("shell", "tests");
  await host.call("fleet.spawn", { name: "reviewer", cwd, prompt: "look at the **cart**" });
  await hearth.spawn("agent");
  await hearth.spawn("shell", "build");
  const tiles = page.getByRole("list", { name: "Tiles" });
  const names = () => tiles.locator(".tile-head a").allTextContents();
  await host.call("fleet.send", { member: "tests", text: TESTS });
  await tiles.getByText("<b>price</b>", { exact: true }).waitFor();
  await tiles.locator("strong", { hasText: "CART" }).waitFor();

  await host.call("fleet.send", { member: "agent", text: "ask" });
  await host.call("fleet.send", { member: "build", text: "exit 2" });
  await host.call("fleet.send", { member: "reviewer", text: calling("write", { path: "a.txt", content: "a" }) });
  await tiles.getByText("exit code 2").waitFor();
  await tiles.getByText("needs you").first().waitFor();
  expect(await names()).toEqual(["tests", "reviewer", "agent", "build"]);
  expect(await hearth.columns(shell)).toBe(120);
  await inspect(page, "tiles");

  await page.setViewportSize({ width: 360, height: 400 });
  await tiles.getByText("exit 2").waitFor({ state: "detached" });
  await tiles.getByRole("listitem").last().scrollIntoViewIfNeeded();
  await tiles.getByText("exit 2").waitFor();
  await page.setViewportSize(SIZES[size].viewport);

  await page.getByRole("button", { name: "Choose" }).click();
  await page.getByRole("checkbox", { name: "reviewer" }).uncheck();
  await inspect(page, "tiles-choice");
  await page.reload();
  await page.getByText("1 hidden").waitFor();
  expect(await names()).toEqual(["tests", "agent", "build"]);
  await tiles.getByRole("listitem").first().click();
  await shows(page, "FAIL");
});

test("a read-only session watches a terminal, and neither types nor sizes it", async () => {
  await using hearth = await terminalSite();
  const id = await hearth.spawn("parrot");
  const token = (await hearth.run(["tokens", "add", "wall", "--read-only"])).stdout.trim();
  const page = await hearth.visit("phone", `#/terminal/${id}`);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await shows(page, "say>");
  await page.locator(".term-screen").tap();
  await page.keyboard.type("no");
  await hearth.terminals.type(id, "yes");
  await shows(page, "say> yes");
  expect(await page.getByRole("main").getByRole("button").allTextContents()).toEqual(["Last answer"]);
  expect(await hearth.columns(id)).toBe(120);
});
