// The page's tiles and its terminal, in headless Chromium. What runs in the page is given as text.
import type { Page } from "playwright-core";
import { fedReply } from "../test/support/fed-reply.ts";
import { modelServer } from "../test/support/model-server.ts";
import { shows, terminalSite } from "../test/support/terminal-page.ts";
import { markdownReply } from "./content.ts";
import { type Metric, quantile, range, type Scenario, scenario, sum, within } from "./scenario.ts";

const [TILES, SECONDS, TOKENS_A_SECOND, KEYS, KEY_PAUSE_MS] = [20, 10, 50, 200, 40];
/** Twenty times a second, five lines in three colours. No two are alike, so a tile has all of its rows to draw. */
const BUSY = String.raw`$| = 1; sub words { "\e[38;5;" . int(rand 14) . "m" . join " ", map { int rand 1e5 } 1 .. shift }
  while (1) { print map { words(2) . " " . words(3) . " " . words(12) . "\e[m\r\n" } 1 .. 5; select undef, undef, undef, 0.05 }`;
/** So that the threads are not all at the same place of their reply. */
const TOKENS_APART = 7;
/** All the tiles fit. */
const SCREEN = { width: 1600, height: 900 };

/** The times between frames, and in how many of them each tile changed. */
const WATCH = `(async () => {
  const changed = new Set();
  const tiles = [...document.querySelectorAll(".tile-body")].map((body) => {
    const tile = { changes: 0 };
    new MutationObserver(() => changed.add(tile)).observe(body, { subtree: true, childList: true, characterData: true });
    return tile;
  });
  const times = [];
  for (let last = await new Promise(requestAnimationFrame), end = last + ${SECONDS * 1000}; last < end; ) {
    const now = await new Promise(requestAnimationFrame);
    for (const tile of changed) tile.changes++;
    changed.clear();
    times.push(now - last);
    last = now;
  }
  return { times, changes: tiles.map(({ changes }) => changes) };
})()`;

type Smoothness = "frames" | "slow" | "updates" | "work";

const smoothness = (what: string): Record<Smoothness, Metric> => ({
  frames: { label: `${TILES} tiles of ${what}: frames a second`, digits: 1, target: { atLeast: 57 } },
  slow: { label: "The 95th percentile of a frame, ms", digits: 1 },
  updates: { label: "Updates a second of the tile that has the fewest", digits: 1, target: { atLeast: 3 } },
  work: { label: "The work of the page's thread, % of a core" },
});

async function watchTiles(page: Page): Promise<Record<Smoothness, number>> {
  await page.setViewportSize(SCREEN);
  const filled = `[...document.querySelectorAll(".tile-body")].filter((body) => body.textContent.length > 100).length === ${TILES}`;
  await within(60_000, "full tiles", () => page.evaluate(filled));
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const { times, changes } = await page.evaluate<{ times: number[]; changes: number[] }>(WATCH);
  const { metrics } = await tools.send("Performance.getMetrics");
  const seconds = sum(times) / 1000;
  return {
    frames: times.length / seconds,
    slow: quantile(times, 0.95),
    updates: Math.min(...changes) / seconds,
    work: (100 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN)) / seconds,
  };
}

const terminals = scenario({
  name: "terminal-tiles",
  runs: 3,
  only: ["hearth"],
  metrics: smoothness("terminals, each with 100 coloured lines a second"),
  async measure() {
    await using hearth = await terminalSite();
    const busy = { programs: ["perl"], args: ["-e", BUSY], screen: { ready: ".", working: "." } };
    await hearth.host.call("settings.set", { cwd: hearth.cwd, key: "clis", value: { busy } });
    for (const index of range(TILES)) await hearth.spawn("busy", `busy-${index}`);
    return await watchTiles(await hearth.open("desk", "#/tiles"));
  },
});

const threads = scenario({
  name: "thread-tiles",
  runs: 3,
  only: ["hearth"],
  metrics: smoothness(`threads, each with ${TOKENS_A_SECOND} tokens of Markdown a second`),
  async measure() {
    const replies = range(TILES).map(() => fedReply());
    const { tokens } = markdownReply(20_000);
    using model = modelServer(
      replies.map(({ response }) => response),
      { window: 131_072, slots: TILES },
    );
    await using hearth = await terminalSite({}, [model.url]);
    for (const index of range(TILES))
      await hearth.host.call("fleet.spawn", { name: `thread-${index}`, cwd: hearth.cwd, prompt: "Write." });
    await within(30_000, "requests", () => model.requests.length >= TILES);
    const page = await hearth.open("desk", "#/tiles");
    const began = performance.now();
    let said = 0;
    const feeding = setInterval(() => {
      for (; said < ((performance.now() - began) * TOKENS_A_SECOND) / 1000; said++)
        replies.forEach((reply, index) => void reply.say(tokens[said - index * TOKENS_APART] ?? ""));
    }, 1000 / TOKENS_A_SECOND);
    return await watchTiles(page).finally(() => clearInterval(feeding));
  },
});

/** From a key's event to the change of the rows, which is made in the frame that shows it. */
const TIME_KEYS = `{
  window.times = [];
  let pressed;
  addEventListener("keydown", ({ timeStamp }) => (pressed = timeStamp), true);
  const rows = document.querySelector(".xterm-rows");
  new MutationObserver(() => {
    if (rows.textContent.split("x").length - 1 > times.length) times.push(performance.now() - pressed);
  }).observe(rows, { subtree: true, childList: true });
}`;

const echo = scenario({
  name: "echo",
  runs: 3,
  only: ["hearth"],
  metrics: {
    median: { label: "From a key in the page's terminal to its echo there, ms", digits: 1, target: { atMost: 17 } },
    slow: { label: "The 95th percentile, ms", digits: 1, target: { atMost: 34 } },
  },
  async measure() {
    await using hearth = await terminalSite();
    const id = await hearth.spawn("parrot");
    const page = await hearth.open("desk", `#/terminal/${id}`);
    await shows(page, "say>");
    await within(10_000, "new size", async () => (await hearth.columns(id)) !== 120);
    await page.evaluate(TIME_KEYS);
    for (const key of range(KEYS)) {
      await page.keyboard.press("x");
      // By chance, so that keys do not keep step with the frames.
      await Bun.sleep(KEY_PAUSE_MS * (1 + Math.random()));
      await within(10_000, "echo", () => page.evaluate(`times.length > ${key}`));
    }
    const times = await page.evaluate<number[]>("times");
    return { median: quantile(times, 0.5), slow: quantile(times, 0.95) };
  },
});

export const tileScenarios: Scenario[] = [terminals, threads, echo];
