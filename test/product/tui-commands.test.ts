import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, modelServer } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { IDLE, KEY, terminal } from "../support/terminal.ts";

const answered = (text) => new RegExp(`${text}.*${IDLE}`, "s");

test("threads are started, renamed, resumed, forked and searched", async () => {
  using server = modelServer(["About apples.", "About pears."]);
  await using ui = terminal(project({}, [server.url]), ["apples"]);
  await ui.sees(answered("About apples"));
  ui.press(KEY.shiftTab);
  await ui.sees("plan · scripted");
  await ui.send("/rename Orchard");
  await ui.sees("now “Orchard”");
  await ui.send("/new");
  await ui.loses("About apples.");
  await ui.send("pears");
  await ui.sees(answered("About pears"));
  expect(JSON.stringify(server.requests[1])).not.toContain("apples");
  await ui.send("/fork");
  expect(await ui.sees("This is the copy")).toContain("About pears.");
  await ui.send("/resume");
  await ui.sees(/› pears +just now/);
  ui.press("orch");
  await ui.sees(/› Orchard +just now/);
  ui.press(KEY.enter);
  await ui.sees(/About apples\..*plan · scripted/s);
  await ui.send("/search pears");
  await ui.sees("Threads with “pears”");
  ui.press(KEY.enter);
  await ui.sees("  About pears.\n");
  ui.press("/hlep\r");
  expect(await ui.sees("Did you mean /help?")).toContain("─\n› /hlep\n─");
});

test("the popup, the palette and help list the same commands, and the palette spares the draft", async () => {
  using server = modelServer(["Reviewed.", "An **aside**."]);
  const place = project({ ".hearth/commands/review.md": "Review $ARGUMENTS" }, [server.url]);
  await using ui = terminal(place, ["/review the cart"], { rows: 60 });
  expect(await ui.sees(answered("Reviewed"))).toContain("› Review the cart");
  ui.press("/hel");
  await ui.sees(/› \/help +Commands and keys/);
  ui.press(KEY.enter);
  await ui.sees(/─ Help.*\/export \[FILE\]/s);
  for (const text of ["/review", "Ctrl+P"])
    while (!ui.screen().includes(text)) {
      const page = ui.screen();
      ui.press(KEY.pageDown);
      await ui.waitFor(`a page with ${text}`, () => ui.screen() !== page);
    }
  ui.press("q");
  await ui.sees(IDLE);
  ui.press("my draft");
  await ui.sees("› my draft");
  // In one write, so that the keys are there before the panels' code has loaded.
  ui.press(`${KEY.ctrl("p")}find in this\rreviewed`);
  await ui.sees(/─ Find.*1 of 1.*› reviewed/s);
  ui.press(KEY.escape);
  await ui.sees("─\n› my draft\n─");
  ui.press(`${KEY.ctrl("p")}side question\r`);
  await ui.sees("─\n› /ask\n─");
  ui.press("why?\r");
  await ui.sees("An aside.");
  ui.press(KEY.escape);
  expect(await ui.loses("An aside.")).toContain("─\n› my draft\n─");
});

test("a command in flight is shown, and Esc interrupts it", async () => {
  using server = modelServer([{ text: "Hm", hang: true }]);
  await using ui = terminal(project({}, [server.url]), ["/ask why?"]);
  await ui.sees(/\/ask · .*Esc interrupts/);
  ui.press(KEY.escape);
  expect(await ui.sees("Interrupted.")).not.toContain("Esc interrupts");
});

test("answers are copied and exported, never over a file", async () => {
  using server = modelServer(["Run:\n\n```sh\nmake\n\tall\n```"]);
  const place = project({ "kept.md": "mine" }, [server.url]);
  await using ui = terminal(place, ["how?"]);
  await ui.sees(answered("make"));
  await ui.send("/copy");
  await ui.sees("The whole answer");
  ui.press(KEY.down + KEY.enter);
  await ui.sees("Copied");
  expect(ui.told.clipboard).toBe("make\n\tall");
  for (const name of ["out.md", "out.jsonl"]) {
    await ui.send(`/export ${name}`);
    await ui.sees(`Saved as ${name}`);
  }
  ui.press("/export kept.md\r");
  await ui.sees("exists already");
  const starts = ["out.md", "out.jsonl", "kept.md"].map((name) =>
    readFileSync(join(place.cwd, name), "utf8").slice(0, 6),
  );
  expect(starts).toEqual(["# how?", '{"kind', "mine"]);
});

test("/context drops an item from the window, and the inspector's tabs show what happened", async () => {
  using server = modelServer([call("read", { path: "big.txt" }), "Read.", "Gone."]);
  await using ui = terminal(project({ "big.txt": "ballast line\n".repeat(200) }, [server.url]), ["go"], { rows: 30 });
  await ui.sees(answered("Read\\."));
  await ui.send("/context");
  const screen = await ui.sees(/Context: .* of 32k tokens.*tool results .*▪.*Drop read big\.txt/s);
  expect(/Drop read big\.txt +(\S+)/.exec(screen)[1]).toBe(/tool results +(\S+)/.exec(screen)[1]);
  ui.press(KEY.down + KEY.enter);
  await ui.waitFor("the list without it", () => /Keep everything/.test(ui.screen()) && !/Drop read/.test(ui.screen()));
  ui.press(KEY.enter);
  await ui.loses("Keep everything");
  await ui.send("again");
  await ui.sees(answered("Gone"));
  expect(JSON.stringify(server.requests[2])).not.toContain("ballast");
  await ui.send("/inspect tools");
  await ui.sees(/\[Tools\].*read +1 +0/s);
  ui.press(KEY.right);
  await ui.sees(/\[Request\].*"model": "scripted"/s);
});

test("the theme follows the terminal until one is chosen, and settings are saved and applied", async () => {
  using server = modelServer(["Brief."]);
  const place = project({}, [server.url]);
  await using ui = terminal(place, [], { background: "0000/0000/0000" });
  const accent = (colour) => ui.waitFor(`colour ${colour}`, () => ui.cell("▲").getFgColor() === colour);
  await ui.sees("scripted");
  await accent(209);
  await ui.send("/theme");
  await ui.sees("for a light background");
  ui.press(KEY.down.repeat(2) + KEY.enter);
  await ui.sees("theme is light");
  await accent(166);
  await ui.send("/settings");
  await ui.sees("Type to filter");
  ui.press("maxtok\r");
  await ui.sees("Enter saves");
  ui.press("many\r");
  await ui.sees("must be a whole number");
  ui.press(`${KEY.ctrl("u")}2k\r`);
  await ui.loses("Enter saves");
  await ui.send("hello");
  await ui.sees("Brief.");
  expect(server.requests[0].max_tokens).toBe(2048);
  expect(JSON.parse(readFileSync(join(place.home, "settings.json"), "utf8"))).toEqual({
    theme: "light",
    maxTokens: 2048,
  });
});

test.each([[[]], [["--inline"]]])(
  "an edited message is a new version, and the old one comes back %p",
  async (flags) => {
    using server = modelServer(["First answer.", "Second answer."]);
    await using ui = terminal(project({}, [server.url]), [...flags, "apples"], { rows: 40 });
    await ui.sees(answered("First answer"));
    await ui.send("/edit");
    await ui.sees("Type to filter");
    ui.press(KEY.enter);
    const screen = await ui.sees("─\n› apples\n─");
    expect(screen.includes("First answer.\n\n─ ↩ Back to the start")).toBe(flags.length > 0);
    expect(screen.includes("First answer.")).toBe(flags.length > 0);
    ui.press("?\r");
    await ui.sees(answered("› apples\\?\n  version 2 of 2.*Second answer"));
    await ui.send("/versions 1.1");
    await ui.sees(/› apples\n {2}version 1 of 2.*First answer/s);
  },
);

test("/diff shows a turn's changes, and /undo takes them back", async () => {
  using server = modelServer([call("write", { path: "new.txt", content: "fresh\n" }), "Written."]);
  await using ui = terminal(project({}, [server.url]), ["--yes", "make it"]);
  await ui.sees(answered("Written"));
  await ui.send("/diff");
  await ui.sees(/─ \/diff.*new\.txt.*1 \+ fresh/s);
  ui.press(KEY.escape);
  await ui.send("/undo");
  expect(await ui.sees("─\n› make it\n─")).not.toContain("Written.");
  ui.press("/redo\r");
  await ui.sees(answered("Written"));
  expect(server.requests).toHaveLength(2);
});

test("Esc cancels an edit, and /clear and /exit are /new and /quit", async () => {
  using server = modelServer(["First answer."]);
  await using ui = terminal(project({}, [server.url]), ["apples"], { columns: 40 });
  await ui.sees(answered("First answer"));
  await ui.send("/edit 1");
  expect(await ui.sees("Editing message 1 · Esc cancels")).not.toContain("First answer");
  ui.press(KEY.escape);
  expect(await ui.sees(answered("First answer.*cancelled"))).not.toContain("Editing");
  await ui.send("/clear");
  await ui.loses("First answer");
  ui.press("/exit\r");
  expect(await ui.child.exited).toBe(0);
});

test("Ctrl+C clears, then interrupts, and its offer to quit runs out", async () => {
  using server = modelServer([{ text: "Hm", hang: true }, "Still here."]);
  await using ui = terminal(project({}, [server.url]), ["go"]);
  await ui.sees("Hm");
  ui.press("a draft");
  await ui.sees("› a draft");
  ui.press(KEY.ctrl("c").repeat(2));
  await ui.sees("Interrupted");
  await ui.loses("again to quit");
  ui.press(KEY.ctrl("c"));
  await ui.sees("again to quit");
  await ui.send("and?");
  await ui.sees("Still here.");
});
