import { expect, test } from "bun:test";
import { Terminal as Emulator } from "@xterm/headless";
import * as fc from "fast-check";
import { until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { keeper, viewer } from "../../../test/support/terminals.ts";
import { Filter } from "./filter.ts";

const QUERIES = [
  ...["[c", "[>c", "[=0c", "[5n", "[6n", "[?6n", "[>q", "[?2026$p", "[4$p", "[18t", "[?u", "[?1;1S", "Z"],
  ...[
    "]11;?\x07",
    "]4;1;?\x1b\\",
    "]52;c;?\x07",
    "P$qm\x1b\\",
    "P+q544e\x1b\\",
    "Ptmux;\x1b\x1b[c\x1b\\",
    "kname\x1b\\",
  ],
].map((rest) => `\x1b${rest}`);
const DRAWING = [
  ...[
    "a",
    "é",
    "漢",
    "😀",
    "\r",
    "\x07",
    "\x1b[1;31m",
    "\x1b[2 q",
    "\x1b[u",
    "\x1b[?2004h",
    "\x1b(0",
    "\x1b7",
    "\x1bc",
  ],
  ...["\x1b]0;why?\x07", "\x1b]8;;http://a/?b\x1b\\", "\x1b]52;c;aGk=\x07"],
];
const latin1 = (text: string) => Buffer.from(text).toString("latin1");

test("however the output is cut, the queries are dropped and all else is passed on in whole pieces", async () => {
  const pieces = fc.array(fc.constantFrom(...QUERIES, ...DRAWING, "\u009b"), { maxLength: 30 });
  await fc.assert(
    fc.property(pieces, fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (written, sizes) => {
      const kept = written.filter((piece) => DRAWING.includes(piece)).map(latin1);
      const borders = kept.map((_, index) => kept.slice(0, index + 1).join(""));
      const filter = new Filter();
      let passed = "";
      for (let rest = latin1(written.join("")); rest; ) {
        const size = sizes[rest.length % sizes.length];
        passed += filter.push(rest.slice(0, size));
        rest = rest.slice(size);
        expect(["", ...borders]).toContain(passed);
      }
      expect(passed).toBe(kept.join(""));
    }),
  );
});

test("a string without end takes bounded memory, and dropping a query joins no new one", () => {
  const filter = new Filter();
  const pieces = ["a\x1b]0;", ...Array(40).fill("x".repeat(8192)), "\x07b\x1b[\x1b[cc"];
  expect(pieces.map((piece) => filter.push(piece)).join("")).toBe("abc");
});

function stateOf(emulator: Emulator) {
  const cells = (buffer: Emulator["buffer"]["active"]) =>
    Array.from({ length: buffer.length }, (_, row) => {
      const line = buffer.getLine(row);
      const looks = Array.from({ length: 8 }, (_, column) => line?.getCell(column));
      const pens = looks.map((cell) => `${cell?.getFgColor()}/${cell?.getBgColor()}/${cell?.isBold()}`);
      return `${line?.isWrapped} ${line?.translateToString().trimEnd()} ${pens}`;
    });
  const { active, normal } = emulator.buffer;
  return {
    type: active.type,
    at: [active.cursorX, active.cursorY],
    modes: { ...emulator.modes },
    rows: cells(active),
    normal: cells(normal),
  };
}

const HISTORY = Array.from({ length: 70 }, (_, line) => `\x1b[3${line % 8}mline\x1b[m ${line}\r\n`).join("");
const EFFECTS = "\x07\x1b]52;c;aGk=\x07\x1b[6n\x1b[c";
const SCENES: Record<string, [before: string, after: string]> = {
  "scrollback, wrapped and wide text": [
    `${HISTORY}${"漢é".repeat(70)}\r\n\x1b[1;38;2;1;2;3;44mx\x1b[m\x1b(0lqk\x1b(B`,
    "more",
  ],
  "a full-screen program": [
    `${HISTORY}$ \x1b[?1049h\x1b[?1h\x1b=\x1b[?1002;1006;1004;2004h\x1b[Htop\x1b[3;9r\x1b[?6h\x1b[4h\x1b[7;5Hin`,
    "\n\nscrolled\x1b[?6l\x1b[r\x1b[?1049lback",
  ],
  "modes that were turned off": ["$ \x1b[?1049;1000;2004h\x1b[?1049;1000;2004l", "!"],
  "a cursor past the last column": [`\x1b[32mgreen\r\n${"x".repeat(120)}\x1b[m`, "next"],
  "half a sequence": ["a\x1b[3", "1mred"],
};

test.each(Object.entries(SCENES))(
  "a new reader sees what one from the start would, with no effect: %s",
  async (_, [before, after]) => {
    const cwd = scratch({ before: `${EFFECTS}\x1b]2;drawn\x07${before}`, after: `${after}\x1b[6n\x1b[c` });
    await using t = await keeper({ cwd });
    const terminal = await t.start(
      'stty raw -echo; cat before; until [ "$(dd bs=1 count=1 2>/dev/null)" = @ ]; do :; done; cat after',
    );
    for (let version: string | undefined; (await t.call("terminal.screen", { terminal })).title !== "drawn"; )
      version = (await t.call("terminal.activity", { terminal, after: version, seconds: 60 })).version;
    const direct = new Emulator({ cols: 120, rows: 40, allowProposedApi: true });
    const view = viewer(t.call, terminal);
    await view.read();
    await new Promise<void>((done) => direct.write(before, done));
    expect(stateOf(view.emulator)).toEqual(stateOf(direct));
    await t.type(terminal, "@");
    while (!(await view.read()).ended);
    await new Promise<void>((done) => direct.write(after, done));
    expect(stateOf(view.emulator)).toEqual(stateOf(direct));
    expect([view.resets, view.effects]).toEqual([1, []]);
  },
);

test("a character that is half written when a reader comes is whole for it", async () => {
  await using t = await keeper();
  const terminal = await t.start("stty -echo; printf 'a\\346\\274'; read _; printf '\\242b'; read _");
  await t.shows(terminal, "a");
  const view = viewer(t.call, terminal);
  await view.read();
  await t.type(terminal, "\r");
  await view.shows("b");
  expect(view.text()).toBe("a漢b");
});

test("readers that join busy terminals get every line once", async () => {
  await using t = await keeper();
  const count = `perl -e '$| = 1; until (-e "stop") { print ++$n, "\\n"; select undef, undef, undef, 0.0001 unless $n % 8 }'; echo end`;
  const terminals = await Promise.all([1, 2, 3].map(() => t.start(count)));
  const follow = async (terminal: string) => {
    const view = viewer(t.call, terminal);
    for (let reads = 0; reads < 8; reads++) await view.read();
    return view.lines().slice(0, view.emulator.buffer.active.baseY).map(Number);
  };
  for (const terminal of terminals) await t.shows(terminal, "00\n");
  for (const numbers of await Promise.all([...terminals, ...terminals].map(follow))) {
    expect(numbers.length).toBeGreaterThan(50);
    expect(numbers.filter((number, index) => number !== numbers[0] + index)).toEqual([]);
  }
});

test("a reader that falls behind, a new size and a new server each bring a reset", async () => {
  await using t = await keeper();
  const terminal = await t.start("read _; seq 60000; echo done; cat");
  const view = viewer(t.call, terminal);
  await view.read();
  await t.type(terminal, "\r");
  await t.shows(terminal, "done");
  expect(await view.read()).toMatchObject({ reset: { columns: 120, rows: 40 } });
  expect(view.text()).toEndWith("59999\n60000\ndone");
  expect(await view.read(0.01)).toEqual({ base64: "", next: view.after as string });
  const reading = view.read();
  await t.call("terminal.resize", { terminal, columns: 50, rows: 10 });
  expect(await reading).toMatchObject({ reset: { columns: 50, rows: 10 } });
  await t.restart();
  expect(await view.read()).toMatchObject({ reset: { columns: 50, rows: 10 } });
});

test("mouse reports reach only a program that has asked for them, and never a shell", async () => {
  await using hearth = await keeper();
  const { call, start, shows, type } = hearth;
  const report = btoa("\x1b[<0;3;1M");
  const point = async (terminal: string) => (await call("terminal.point", { terminal, base64: report })).taken;
  const terminal = await start(String.raw`printf '\033[?1000h\033[?1006hon'; read line; echo "[$line]"; exec cat`);
  await shows(terminal, "on");
  expect(await point(terminal)).toBe(false);
  await type(terminal, "x\n");
  await shows(terminal, "[x]");
  await until(() => point(terminal));
  await shows(terminal, "[<0;3;1M");
  await type(terminal, "\n\x1b[?1000loff\n");
  await until(async () => !(await point(terminal)));
});
