import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { factOf } from "./facts.ts";
import { Patterns } from "./patterns.ts";
import { fillArgument } from "./placeholders.ts";
import { resetTime } from "./reset.ts";
import { ROWS } from "./rows/index.ts";
import { sightOf, sinceCommand, sinceEcho } from "./sight.ts";
import { rowOf } from "./table.ts";
import { answerOf, apply, newTrack } from "./track.ts";

const amended = (name: string, values: object) => rowOf(name, [{ source: "settings.json", values: { ...values } }]);

test("no code outside the rows names a CLI", () => {
  const files = [...new Bun.Glob("**/*.ts").scanSync({ cwd: `${import.meta.dir}/..`, absolute: true })];
  const code = files.filter((file) => !/\/rows\/|\.test\.ts$/.test(file));
  const named = new RegExp(`["'\`/](?:${Object.keys(ROWS).join("|")})["'\`/.]|ROWS\\.\\w`);
  expect(code.length).toBeGreaterThan(30);
  expect(code.filter((file) => named.test(readFileSync(file, "utf8")))).toEqual([]);
});

test.each(Object.entries(ROWS))("the row of %s is what a user could write", (_, row) => {
  expect(amended("copy", JSON.parse(JSON.stringify(row)))).toEqual(row);
});

test("a row is amended key by key, and a mistake is named with its file and field", () => {
  const { screen, compact } = amended("pi", { screen: { ready: "x$" }, compact: null });
  expect([screen, compact]).toEqual([{ ...ROWS.pi.screen, ready: "x$" }, undefined]);
  const mistakes: [object, string][] = [
    [{ screen: { redy: "x" } }, 'settings.json: clis.pi.screen has no field "redy".'],
    [{ screen: { ready: "(" } }, "clis.pi.screen.ready: it is no regular expression."],
    [{ args: "--fast" }, "clis.pi.args must be of the type array."],
    [{ programs: null }, "clis.pi.programs is missing."],
    [{ local: { args: ["--key", "{key}"] } }, "a key goes only in local.env"],
    [{ args: ["{modle}"] }, "clis.pi.args cannot hold {modle}"],
    [{ hooks: { files: { "../x": "" } } }, "clis.pi.hooks.files.../x"],
  ];
  for (const [values, message] of mistakes) expect(() => amended("pi", values)).toThrow(message);
  expect(() => rowOf("constructor")).toThrow("no CLI named");
});

test("a value cannot become a flag, and is not filled in twice", () => {
  expect(() => fillArgument("{model}", { model: "--yolo" })).toThrow("taken as a flag");
  expect(fillArgument("--model={model}", { model: "-x {key} $&", key: "secret" })).toBe("--model=-x {key} $&");
  const track = newTrack();
  apply(track, { is: "opened", conversation: "--continue" });
  expect(track.conversation).toBeUndefined();
});

test("a user's pattern that backtracks holds nothing up, and is given up", async () => {
  const patterns = new Patterns(5);
  const slow = patterns.find("^(a+)+$|(a*)*b", `${"a".repeat(22)}!`).catch((error) => error.message);
  expect(await Promise.race([slow, Bun.sleep(0).then(() => "the server goes on")])).toBe("the server goes on");
  expect(await slow).toContain("is too slow");
  expect(await patterns.find("x(\\d)", "x1")).toBe("1");
  patterns.close();
});

test.each([
  ["resets 3pm (Europe/Oslo)", "2027-03-27T14:00:00Z"],
  ["resets 9:30am (Europe/Oslo)", "2027-03-28T07:30:00Z"],
  ["resets 12pm (UTC)", "2027-03-27T12:00:00Z"],
  ["resets Jan 2, 12am (America/New_York)", "2028-01-02T05:00:00Z"],
  ["try again at Apr 5th, 2027 3:10 PM (UTC)", "2027-04-05T15:10:00Z"],
  ["try again in 1 day 2 hours and 3 minutes", "2027-03-28T14:03:30Z"],
  ["retry after 1m30s", "2027-03-27T12:02:00Z"],
  ["until 2027-03-27T18:00:00+01:00", "2027-03-27T17:00:00Z"],
  ["resets 3pm (No/Where)", undefined],
  ["try again later", undefined],
])("the reset time of %p", (message, time) => {
  expect(resetTime(message, Date.parse("2027-03-27T12:00:30Z"))).toBe(time && Date.parse(time));
});

test("a transcript that is written after the hook completes the answer, counts cached tokens, and leaves subagents out", () => {
  const { events = [], transcript } = ROWS.claude;
  const track = newTrack();
  const read = (record: object, rules = transcript?.rules) => apply(track, factOf(JSON.stringify(record), rules) ?? {});
  const usage = { input_tokens: 5, cache_read_input_tokens: 90_000, output_tokens: 10 };
  const said = (text: string, more = {}) =>
    read({ type: "assistant", message: { content: [{ text }], usage }, ...more });
  track.message = { text: "go", time: Date.parse("2027-01-02") };
  read({ hook_event_name: "UserPromptSubmit", prompt: "go" }, events);
  said("Of the turn before.", { timestamp: "2027-01-01" });
  read({ hook_event_name: "StopFailure", agent_id: "a", last_assistant_message: "No." }, events);
  read({ hook_event_name: "Stop", background_tasks: [{ type: "subagent" }] }, events);
  expect(track.turn).toMatchObject({ open: "told", waiting: true });
  read({ hook_event_name: "Stop", last_assistant_message: "Done.", background_tasks: [{ type: "shell" }] }, events);
  expect(answerOf(track)).toBe("Done.");
  said("Looking.");
  said("Aside.", { isSidechain: true });
  said("Done.");
  expect([answerOf(track), track.used, track.turns]).toEqual(["Looking.\n\nDone.", 90_015, 1]);
});

test("the words of a dialog in an answer are no dialog, and a dialog's pointer is no input box", async () => {
  const rule = "─".repeat(40);
  const see = (...lines: string[]) =>
    sightOf({ command: "", title: "", text: lines.join("\n") }, ROWS.claude, new Patterns(), true);
  const menu = [rule, " Run it", " 1. a step", " Do you want to proceed?", " ❯ 1. Go", "   2. Stay", " esc to cancel"];
  expect((await see(...menu)).dialog?.options).toEqual({ Go: ["1"], Stay: ["2"] });
  const quoted = await see("Trust this folder?", ...menu, rule, "❯\u00a0", rule, "status");
  expect([quoted.input, quoted.dialog]).toEqual(["", undefined]);
  const trust = await see(rule, "❯ 1. I trust this place", rule);
  expect([trust.input, trust.dialog?.options]).toEqual([undefined, {}]);
});

test("where a message's echo is not found, nothing is known to be new", () => {
  expect(sinceEcho("> ls\nold\n>", "[a long paste]\nnew", "ls")).toBeUndefined();
});

test.each([
  ["it ran before, and its output ends like it", "ls", "$ ls\nold\n$ ls\nnew\ntools\nlast\n$", "new\ntools\nlast"],
  ["it prints what it printed before", "ls", "$ ls\nold\n$ ls\nold\n$", "old"],
  ["the oldest lines have gone", "ls", "old\n$ ls\ntools\nnew\n$", "tools\nnew"],
  ["the echo has gone", "make; echo END", "9\nEND\n$", "9\nEND"],
  ["it has cleared the screen", "clear; ls", "old\n$", "old"],
  ["old lines have changed", "ls", "$ ls\nol\nd\n$ ls\nnew\n$", "new"],
  ["the echo is wrapped", "sleep 9; echo END", "$ ls\nold\n$ sleep 9; ech\no END", ""],
  ["a prompt stands right of it", "echo END", "$ ls\nold\n$ echo END      10:15", ""],
  ["it has several lines", "sleep 9 # END\nls", "$ ls\nold\n$ sleep 9 # END\nls", ""],
  ["the shell has rewritten it", "echo END !!", "$ ls\nold\n$ echo END ls", ""],
])("a command's output alone is news, also when %s", (_, command, now, news) => {
  expect(sinceCommand("$ ls\nold\n$", now, command)).toBe(news);
});
