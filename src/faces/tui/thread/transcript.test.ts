import { expect, test } from "bun:test";
import type { Draft } from "../../../protocol/entries.ts";
import { Pictures } from "../terminal/pictures.ts";
import { diffParts } from "../text/diff.ts";
import { Session } from "./session.ts";
import { activityRow, statusRow } from "./status.ts";
import { flowingTranscript, windowedTranscript } from "./transcript.ts";

const plain = (rows: string[]) => rows.map((row) => Bun.stripANSI(row).trim()).filter(Boolean);

function thread() {
  const info = { id: "t", title: "", cwd: "/", created: 0, updated: 0 };
  const session = new Session(undefined as never, { info, mode: "build" }, [], new Pictures(() => {}), () => {});
  const { view } = session;
  const emit = (delta) => session.receive({ ...delta, thread: "t" });
  const add = (draft: Draft) => {
    const seq = view.seq + 1;
    emit({ type: "entry", entry: { ...draft, id: `e${seq}`, parent: null, seq, time: 0 } });
  };
  return { session, add, emit };
}

test("of 10,000 messages only those in sight are read, and the window stays put while more arrive", () => {
  const { session, add } = thread();
  const read = new Set<number>();
  for (let index = 0; index < 10_000; index++) {
    const data = {
      key: "",
      get text() {
        read.add(index);
        return `message ${index}`;
      },
    };
    add({ kind: "user", data });
  }
  const transcript = windowedTranscript(session);
  const shown = () => plain(transcript.draw(40, 4, false).live);
  expect(shown()).toEqual(["› message 9998", "› message 9999"]);
  transcript.scroller?.scroll(-4);
  add({ kind: "user", data: { key: "", text: "new" } });
  expect(shown()).toEqual(["› message 9996", "› message 9997"]);
  transcript.scroller?.scroll(100);
  expect(shown()).toEqual(["› message 9999", "› new"]);
  transcript.scroller?.jump("start");
  expect(shown()).toEqual(["› message 0", "› message 1"]);
  expect(read.size).toBeLessThan(10);
});

test("inline, a stored reply that differs from the streamed one is printed from where they part", () => {
  const { session, add, emit } = thread();
  const transcript = flowingTranscript(session);
  const finished = () => plain(transcript.draw(40, 10, false).finished);
  emit({ type: "text", text: "One.\n\nTwo.\n\nThr" });
  expect(finished()).toEqual(["One.", "Two."]);
  add({ kind: "notice", data: { level: "info", text: "Meanwhile" } });
  expect(finished()).toEqual(["· Meanwhile"]);
  add({ kind: "assistant", data: { text: "One.\n\nOther.", calls: [], finish: "stop" } });
  expect(finished()).toEqual(["Other."]);
  expect(transcript.draw(40, 10, false)).toEqual({ finished: [], live: [] });
});

test("a diff numbers its lines, and a removed line that looks like a header is shown", () => {
  const diff = "--- a/x.sql\n+++ b/x.sql\n@@ -9,2 +9,2 @@\n keep\n--- old\n+++ new\n@@ -40 +40 @@\n-a\n+b\n";
  const rows = plain(diffParts(diff, true).flatMap((part) => part.rows(40)));
  expect(rows).toEqual(["9   keep", "10 - -- old", "10 + ++ new", "⋮", "40 - a", "40 + b"]);
});

test("the status shows prefill with the time left, the cache hit and the engine's speed", () => {
  const { session, add, emit } = thread();
  const usage = { input: 2000, cached: 1900, output: 5 };
  add({ kind: "assistant", data: { text: "", calls: [], finish: "stop", usage } });
  emit({ type: "window", model: "models/small.gguf", use: { window: 32_768, used: 8192, parts: [] } });
  emit({ type: "activity", activity: { phase: "prefill", done: 1024, total: 4096, cached: 500, ms: 5000 } });
  session.tokensPerSecond = 41.6;
  expect(plain([activityRow(session, 80), statusRow(session, 80), statusRow(session, 40)])).toEqual([
    "Reading ███░░░░░░░░░ 25% · 15s left · 4.0k tokens",
    "build · small.gguf · 25% of 32k · cache 95% · 42 tok/s",
    "build · small.gguf · 25% of 32k",
  ]);
});

test("the status says where text goes at any width, and never shows an unknown cost as a sum", () => {
  const { session, emit } = thread();
  emit({ type: "window", model: "small", use: { window: 32_768, used: 8192, parts: [] } });
  const row = (place, spent, width = 80) => {
    const status = { topic: "place", place: { away: [], connected: true, ...place }, spent: { input: 1, ...spent } };
    emit({ type: "status", status });
    return plain([statusRow(session, width)])[0].replace(" · build · small · 25% of 32k", "");
  };
  const away = { away: ["openrouter.ai"] };
  expect([
    row({}),
    row({ connected: false }),
    row({ localOnly: true }),
    row({ via: "localhost:4000" }, { costAtLeast: 0 }),
    row(away, { cost: 0 }),
    row(away, { cost: 0.00002 }),
    row(away, { cost: 0.25, estimated: true }),
    row(away, { costAtLeast: 0 }),
    row({}, { costAtLeast: 1.5 }),
    row(away, { cost: 1 }, 12),
    row({}, {}, 8),
  ]).toEqual([
    "local",
    "no model",
    "local only",
    "via localhost:4000",
    "sent to openrouter.ai · $0",
    "sent to openrouter.ai · $0.00002",
    "sent to openrouter.ai · ~$0.25",
    "sent to openrouter.ai · unknown cost",
    "local · $1.50 + unknown",
    "sent to o…",
    "local",
  ]);
});
