import { expect, test } from "bun:test";
import { BOTH, inspect, site } from "../support/browser.ts";

test.each(BOTH)("%s: a token signs in, into a cookie that scripts cannot read, until signing out", async (size) => {
  await using hearth = await site();
  const page = await hearth.visit(size);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  expect(await page.getByRole("alert").textContent()).toContain("The token is wrong");
  await inspect(page, "sign-in");
  await page.getByLabel("Token").fill(hearth.token);
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Threads" }).click();
  expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  expect(await page.evaluate("document.cookie + JSON.stringify(localStorage)")).not.toContain(hearth.token);

  await page.reload();
  await page.getByRole("heading", { name: "Threads" }).waitFor();
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "Find a command" }).waitFor();
  await inspect(page, "palette");
  await page.keyboard.type("sign out");
  // The form shows before the page reloads, and a context that is closed during a reload never ends.
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  await page.getByLabel("Token").waitFor();
  expect(await page.context().cookies()).toEqual([]);
});

test("the page says when the server is away, and comes back with it", async () => {
  await using hearth = await site();
  const page = await hearth.open();
  await hearth.kill();
  await page.getByText("Hearth cannot be reached").waitFor();
  await inspect(page, "offline");
  await hearth.restart();
  await page.getByText("Hearth cannot be reached").waitFor({ state: "detached" });
});
