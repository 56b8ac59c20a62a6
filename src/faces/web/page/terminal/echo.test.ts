import { expect, test } from "bun:test";
import { Terminal as Emulator } from "@xterm/headless";
import { Echo } from "./echo.ts";

/** A screen at a prompt, over a link of that round trip. */
async function typist(prompt = "$ ", roundTripMs = 200) {
  const emulator = new Emulator({ cols: 40, allowProposedApi: true });
  const link = { roundTripMs, settledAt: 0 };
  const echo = new Echo(emulator, link);
  let now = 1000;
  const self = {
    type(keys: string) {
      for (const key of keys) {
        echo.typed(key, now);
        link.settledAt = Number.POSITIVE_INFINITY;
      }
      return echo.guess(now);
    },
    async write(text: string) {
      await new Promise<void>((done) => emulator.write(text, done));
      echo.drawn(now);
      return echo.guess(now);
    },
    rest(ms: number) {
      link.settledAt = now;
      now += ms;
      return echo.guess(now);
    },
  };
  await self.write(prompt);
  return self;
}

test("keys are shown once the first has been echoed, and give way to their echo", async () => {
  const { type, write } = await typist();
  expect(type("git")).toBeUndefined();
  expect(await write("g")).toMatchObject({ column: 3, text: "it" });
  expect(await write("it")).toBeUndefined();
  expect(type("\x7f\x7fo")).toMatchObject({ column: 3, text: "o", covers: 3 });
  expect(await write("\b \b\b \bo")).toBeUndefined();
});

test("nothing is shown on a quick link, or once an echo is overdue", async () => {
  const quick = await typist("$ ", 20);
  quick.type("git");
  expect(await quick.write("g")).toBeUndefined();
  const slow = await typist();
  slow.type("git");
  expect(await slow.write("g")).toBeDefined();
  expect(slow.rest(5000)).toBeUndefined();
});

test("a secret is not shown: masked, typed ahead of its prompt, asked for without Enter, or echoed in the clear", async () => {
  const masked = await typist("Key ");
  masked.type("*sesame");
  expect(await masked.write("*")).toBeUndefined();

  const ahead = await typist();
  ahead.type("su\rsesame");
  expect(await ahead.write("s")).toBeUndefined();

  const sudden = await typist();
  sudden.type("y");
  await sudden.write("y");
  await sudden.write(" Key ");
  sudden.rest(500);
  expect(sudden.type("sesame")).toBeUndefined();

  const clear = await typist("Password: ");
  clear.type("sesame");
  expect(await clear.write("s")).toBeUndefined();
});
