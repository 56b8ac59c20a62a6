import { expect, test } from "bun:test";
import { switchNotice } from "./switch-notice.ts";

test("a switch names signed reasoning, a history that will not fit, and a server that may pass text on", () => {
  const sealed = { origin: "there", data: "[]" };
  const entries = [
    { kind: "user", data: { key: "a", text: "word ".repeat(3000) } },
    { kind: "assistant", data: { text: "Yes.", calls: [], finish: "stop", sealed } },
  ];
  const before = { backend: "anthropic", id: "same", window: 200_000, away: "api.example" };
  const { text } = switchNotice(
    before,
    { backend: "openai", id: "same", window: 2048, via: "localhost:4000" },
    entries,
  );
  expect(text).toStartWith("This thread used same (anthropic) and now goes on with same (openai).");
  expect(text).toMatch(/localhost:4000, which may pass it on.*signed reasoning of 1 step.*will be compacted/);
});

test("a switch speaks only of the reasoning that is left behind, and of a gateway only when it is new", () => {
  const said = (origin) => ({ kind: "assistant", data: { text: "Yes.", calls: [], sealed: origin && { origin } } });
  const [local, gateway] = [{ id: "a" }, { id: "b", via: "localhost:4000" }];
  const text = (before, now, ...origins) => switchNotice(before, { window: 9999, ...now }, origins.map(said)).text;
  expect(text(local, gateway, "b", undefined)).toMatch(/may pass it on.*read again\.$/);
  expect(text(gateway, { ...gateway, id: "c" }, "c", "b", "b")).toMatch(/with c\. The cache.*of 2 steps/);
});
