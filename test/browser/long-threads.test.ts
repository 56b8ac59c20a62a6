import { expect, test } from "bun:test";
import { prose } from "../../bench/content.ts";
import { inspect, site } from "../support/browser.ts";
import { fedReply } from "../support/fed-reply.ts";
import { modelServer } from "../support/model-server.ts";
import { threadOf } from "../support/page-thread.ts";
import { FIRST_PAGE_BYTES, firstPageBytes } from "../support/page-weight.ts";
import { until } from "../support/program.ts";
import { ended, longTalk, replied, said, storeThreads } from "../support/stored-threads.ts";

test("all that is fetched until Home is shown is within the limit", async () => {
  await using hearth = await site();
  const bytes = await firstPageBytes(await hearth.open());
  expect(bytes).toBeGreaterThan(10_000);
  expect(bytes).toBeLessThanOrEqual(FIRST_PAGE_BYTES);
});

test("of 10,000 messages few are mounted, scrolling back never jumps, and a search finds any of them", async () => {
  await using hearth = await site();
  const kept = longTalk(10_000);
  // What was rewound lies between the last turn and the rest, and is longer than a page.
  const left = Array.from({ length: 900 }, () => replied("Taken back."));
  const rewind = { kind: "rewind", data: { from: "" }, parent: kept.length };
  const drafts = [
    { kind: "mode", data: { mode: "chat" } },
    ...kept.slice(1),
    ...left,
    rewind,
    said("Again."),
    replied("The end."),
    ended(),
  ];
  await storeThreads(hearth.home, [{ id: "long", cwd: hearth.cwd, drafts }]);
  const page = await hearth.open("desk", "#/thread/long");
  const talk = page.getByRole("region", { name: "Transcript" });
  await talk.getByText("The end.").waitFor();
  await page.locator("header").getByText("chat").waitFor();

  await page.keyboard.press("PageUp");
  await page.getByRole("button", { name: "Go to the end" }).waitFor();

  const { jumps, most, seen } = await talk.evaluate(async (box) => {
    const frame = () => new Promise(requestAnimationFrame);
    const [jumps, seen] = [[] as number[], new Set<string>()];
    let most = 0;
    while (seen.size < 250) {
      const rows = [...box.querySelectorAll("[data-item]")];
      const row = rows.find((each) => each.getBoundingClientRect().top > 100) as Element;
      const [top, by] = [row.getBoundingClientRect().top, Math.min(700, box.scrollTop)];
      box.scrollTop -= by;
      await frame();
      await frame();
      const off = row.getBoundingClientRect().top - top - by;
      if (Math.abs(off) > 1.5) jumps.push(off);
      most = Math.max(most, rows.length);
      for (const [question] of rows
        .toReversed()
        .flatMap((each) => [...each.textContent.matchAll(/Question \d+|Taken back/g)]))
        seen.add(question);
    }
    return { jumps, most, seen: [...seen] };
  });
  expect(jumps).toEqual([]);
  expect(most).toBeLessThan(120);
  expect(seen).toEqual(seen.map((_, at) => `Question ${5000 - at}`));

  const isInSight = async (text: string) => {
    const box = await talk.getByText(text).first().boundingBox();
    return !!box && box.y > 60 && box.y < 700;
  };
  await page.keyboard.press("Control+f");
  await page.getByLabel("Find in this thread").fill("answer 77");
  await page.getByText("11 of 11").waitFor();
  await page.keyboard.press("Shift+Enter");
  await until(() => isInSight("Answer 77."));
  expect(await page.evaluate("[...CSS.highlights.get('current')].map(String)")).toEqual(["Answer 77"]);
  await inspect(page, "thread-find");
  await page.getByLabel("Find in this thread").fill("Taken back");
  await page.getByText("No match").waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.press("Home");
  await until(() => isInSight("Question 1."));
  await talk.getByText("Started 20").waitFor();
  expect(await talk.locator("[data-item]").count()).toBeLessThan(120);
  await page.getByRole("button", { name: "Go to the end" }).click();
  await until(() => isInSight("The end."));
});

test("10,000 threads are listed newest first, by folder, and by what was said in them", async () => {
  await using hearth = await site();
  const empty = await hearth.open("phone", "#/threads");
  await empty.getByText("No threads yet").waitFor();
  const threads = Array.from({ length: 10_000 }, (_, at) => ({
    ...{
      id: `t${at}x`,
      title: `Tidy the ledger, part ${at}`,
      cwd: at % 1000 === 7 ? hearth.cwd : "/srv/shop",
      updated: Date.now() - at * 600_000,
    },
    drafts:
      at % 2500 === 7
        ? [said("Hello"), replied("Done.", { reasoning: "A zebra?" }), replied("The zebra is striped."), ended()]
        : [],
  }));
  await storeThreads(hearth.home, threads);
  await empty.reload();
  await empty.getByText("10000 threads").waitFor();
  await inspect(empty, "threads");
  await empty.close();

  const page = await hearth.open("desk", "#/threads");
  const rows = page.getByRole("main").getByRole("listitem");
  await page.getByText("10000 threads").waitFor();
  expect(await rows.first().textContent()).toContain("part 0");
  await page.locator(".threads-list").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await page.getByText("part 9999").waitFor();
  expect(await rows.count()).toBeLessThan(60);
  await page.getByLabel("Search all threads").fill("part 4321");
  await page.getByText("1 thread", { exact: true }).waitFor();
  await page.getByLabel("Search all threads").fill("zebra");
  await page.getByText("4 threads").waitFor();
  await inspect(page, "threads");
  await page.getByLabel("Folder").selectOption(hearth.cwd);
  await page.getByText("2 threads").waitFor();
  await rows.last().click();
  await page.getByText("2 of 2").waitFor();
  // The match is in thinking, which unfolds for it.
  await page.getByRole("button", { name: "Earlier match" }).click();
  await page.getByText("A zebra?").waitFor();
  await page.goBack();
  await page.getByText("2 threads").waitFor();
});

test("twenty threads stream into their tiles at once, and each keeps only its end", async () => {
  const replies = Array.from({ length: 20 }, fedReply);
  using model = modelServer(
    replies.map(({ response }) => response),
    { slots: 20 },
  );
  await using hearth = await site({}, [model.url]);
  for (const at of replies.keys()) {
    const { thread } = await threadOf(hearth);
    await hearth.host.call("thread.send", { thread, text: `Report on part ${at}` });
  }
  await until(() => model.requests.length === replies.length);
  const page = await hearth.open("desk", "#/tiles");
  await page.setViewportSize({ width: 1920, height: 1200 });
  const showing = (text: string) =>
    until(async () => (await page.locator(".glance", { hasText: text }).count()) === 20);
  await showing("Report on part");
  for (const [at, reply] of replies.entries())
    reply.say(`The beginning.\n\n${prose(at + 1, 30).replaceAll(". ", ".\n\n")}\n\nNearly **there**`);
  await showing("Nearly there");
  expect(await page.getByText("The beginning.").count()).toBe(0);
  await inspect(page, "glances");
  for (const reply of replies) reply.say(" and done.");
  for (const reply of replies) reply.end();
  await showing("and done.");
});
