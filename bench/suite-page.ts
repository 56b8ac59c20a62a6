// The web page in headless Chromium, which draws without a GPU. What runs in the page is given as text.
import type { Page } from "playwright-core";
import { closingBrowser, site } from "../test/support/browser.ts";
import { fedReply } from "../test/support/fed-reply.ts";
import { modelServer } from "../test/support/model-server.ts";
import { FIRST_PAGE_BYTES, firstPageBytes } from "../test/support/page-weight.ts";
import { longTalk, storeThreads } from "../test/support/stored-threads.ts";
import { fenceReply, markdownReply, prose } from "./content.ts";
import { quantile, type Suite, scenario, within } from "./scenario.ts";
import { tileScenarios } from "./suite-tiles.ts";

const MESSAGES = 10_000;
const REPLY_TOKENS = 40_000;
const TIMED_TOKENS = 200;
const TOKEN_MS = 20;
/** From a first move of the pointer to a click. */
const POINTING_MS = 700;

const first = scenario({
  name: "first",
  runs: 1,
  only: ["hearth"],
  metrics: {
    bytes: {
      label: "All that is fetched until Home is shown, gzipped, kB",
      digits: 1,
      target: { atMost: FIRST_PAGE_BYTES / 1000 },
    },
  },
  async measure() {
    await using _ = closingBrowser;
    await using hearth = await site();
    return { bytes: (await firstPageBytes(await hearth.open())) / 1000 };
  },
});

/** From following a link, with the view's code still to be fetched, to the frame after the one with the last answer. */
const OPEN = `(async () => {
  const began = performance.now();
  location.hash = "#/thread/long";
  while (!document.querySelector(".talk")?.textContent.includes("Answer ${MESSAGES / 2}.")) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
})()`;

/** The times between frames while scrolling up by so much in each, for so many or to the thread's start. */
const scrolling = (pixels: number, frames: number): string => `(async () => {
  const box = document.querySelector(".talk");
  const times = [];
  let last = await new Promise(requestAnimationFrame);
  while (times.length < ${frames} && !(box.scrollTop === 0 && box.querySelector(".talk-edge").textContent.includes("Started"))) {
    box.scrollTop -= ${pixels};
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  return times;
})()`;

const long = scenario({
  name: "long",
  runs: 3,
  only: ["hearth"],
  metrics: {
    open: { label: "Open a thread of 10,000 messages, ms", target: { atMost: 300 } },
    pointed: { label: "The same in a page over which the pointer has moved, ms", target: { atMost: 300 } },
    usual: { label: "Scrolling it at 120 px a frame: the median frame, ms", digits: 1, target: { atMost: 17 } },
    slow: { label: "The 95th percentile, ms", digits: 1, target: { atMost: 34 } },
    racing: { label: "At 600 px a frame, to its very start: the median frame, ms", digits: 1 },
    racingSlow: { label: "The 99th percentile, ms", digits: 1 },
    elements: { label: "Elements in the page by then" },
  },
  async measure() {
    await using _ = closingBrowser;
    await using hearth = await site();
    await storeThreads(hearth.home, [{ id: "long", cwd: hearth.cwd, drafts: longTalk(MESSAGES) }]);
    const used = await hearth.open();
    await used.waitForLoadState("networkidle");
    await used.mouse.move(600, 400);
    await Bun.sleep(POINTING_MS);
    const pointed = await used.evaluate<number>(OPEN);
    await used.close();
    const page = await hearth.open();
    await page.waitForLoadState("networkidle");
    const open = await page.evaluate<number>(OPEN);
    const calm = await page.evaluate<number[]>(scrolling(120, 600));
    const racing = await page.evaluate<number[]>(scrolling(600, Infinity));
    return {
      ...{ open, pointed, usual: quantile(calm, 0.5), slow: quantile(calm, 0.95) },
      ...{ racing: quantile(racing, 0.5), racingSlow: quantile(racing, 0.99) },
      elements: await page.evaluate<number>("document.querySelectorAll('*').length"),
    };
  },
});

/** The time that the page's thread works for each token, as they come at a steady pace. */
async function workPerToken(page: Page, tokens: string[], say: (text: string) => void): Promise<number> {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const worked = async (): Promise<number> =>
    (await tools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")?.value ??
    Number.NaN;
  const before = await worked();
  for (const token of tokens) {
    say(token);
    await Bun.sleep(TOKEN_MS);
  }
  return (((await worked()) - before) * 1000) / tokens.length;
}

const streaming = (name: string, what: string, tokensOf: () => string[]) =>
  scenario({
    name,
    runs: 3,
    only: ["hearth"],
    metrics: {
      early: { label: `Work for a token early in ${what}, ms`, digits: 1 },
      late: { label: "After 40,000 tokens, ms", digits: 1 },
    },
    async measure() {
      const [reply, tokens] = [fedReply(), tokensOf()];
      using model = modelServer([reply.response], { window: 131_072 });
      await using _ = closingBrowser;
      await using hearth = await site({}, [model.url]);
      const { id: thread } = (await hearth.host.call("thread.open", { cwd: hearth.cwd, attended: true })).info;
      const page = await hearth.open("desk", `#/thread/${thread}`);
      await hearth.host.call("thread.send", { thread, text: "Write." });
      await within(10_000, "request", () => model.requests.length);
      const timedAfter = async (from: number, to: number): Promise<number> => {
        reply.say(`${tokens.slice(from, to).join("")} Mark${to} `);
        const shown = `document.querySelector(".talk")?.textContent.includes("Mark${to}")`;
        await within(30_000, "reply", () => page.evaluate(shown));
        return workPerToken(page, tokens.slice(to, to + TIMED_TOKENS), reply.say);
      };
      // By then the screen is full, and scrolls as it does later.
      const early = await timedAfter(0, 1000);
      return { early, late: await timedAfter(1000 + TIMED_TOKENS, REPLY_TOKENS) };
    },
  });

const LENGTH = REPLY_TOKENS + TIMED_TOKENS;

export const pageSuite: Suite = {
  prepare: async () =>
    Bun.which("chromium") || Bun.which("chromium-browser") ? undefined : "Chromium is not installed",
  scenarios: [
    first,
    long,
    streaming("markdown", "a reply of Markdown", () => markdownReply(LENGTH).tokens),
    streaming("fence", "one code block", () => fenceReply(LENGTH).tokens),
    streaming("line", "one line", () => prose(7, LENGTH / 12).split(/(?= )/)),
    ...tileScenarios,
  ],
};
