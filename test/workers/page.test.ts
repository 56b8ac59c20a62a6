import { expect, test } from "bun:test";
import { join } from "node:path";
import { closingBrowser, site } from "../support/browser.ts";
import { button, holds, say } from "../support/page-thread.ts";
import { until } from "../support/program.ts";
import { repository } from "../support/repositories.ts";
import { providePackages, startTemporal } from "../support/temporal.ts";

test("the page stops a run that no worker has taken, and has its message back", async () => {
  await using temporal = await startTemporal();
  await using _ = closingBrowser;
  await using hearth = await site({}, [], [], { HEARTH_TEMPORAL: temporal.address });
  await providePackages(join(hearth.home, "workers"));
  const { info } = await hearth.host.call("thread.open", {
    cwd: repository(),
    attended: true,
    options: { remote: true },
  });
  const page = await hearth.open("desk", `#/thread/${info.id}`);
  await say(page, "Never mind");
  await page.locator(".talk-activity").getByText("No worker is running").waitFor();
  await page.reload();
  await button(page, "Interrupt").click();
  await holds(page, "Never mind");
  await button(page, "Interrupt").waitFor({ state: "detached" });
  await until(async () => (await hearth.host.call("workers.runs", {})).length === 0);
  expect((await hearth.host.call("thread.read", { thread: info.id })).inbox).toEqual([]);
});
