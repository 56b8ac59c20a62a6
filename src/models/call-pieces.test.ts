import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { CallPieces } from "./call-pieces.ts";

const NAMES = ["read", "read_file", "write"];

// Few letters, so that a fragment often looks like the start of its own call.
const text = fc.string({ unit: fc.constantFrom(...'a{}":\\ '), maxLength: 4 });
const { object } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4 }, text, tie("object"), fc.array(tie("object"), { maxLength: 2 })),
  object: fc.dictionary(fc.oneof(fc.constant("a"), text), tie("value"), { maxKeys: 2, noNullPrototype: true }),
}));
const lengths = fc.array(fc.integer({ min: 1, max: 8 }), { minLength: 1, maxLength: 4 });
const calls = fc.array(fc.tuple(fc.constantFrom(...NAMES), object, lengths), { minLength: 1, maxLength: 3 });

function cut(whole: string, sizes: number[]): string[] {
  const pieces = [];
  for (let at = 0; at < whole.length; at += pieces.at(-1).length)
    pieces.push(whole.slice(at, at + sizes[pieces.length % sizes.length]));
  return pieces;
}

/** What a server puts beside a later fragment of the call at `index`. */
const MANNERS = {
  "its index": (index) => ({ index }),
  "its index and id": (index) => ({ index, id: `c${index}` }),
  nothing: () => ({}),
};

test.each(Object.keys(MANNERS))("calls arrive whole however they are cut, when a fragment comes with %s", (manner) =>
  fc.assert(
    fc.property(calls, (sent) => {
      const pieces = new CallPieces(NAMES);
      for (const [index, [name, args, sizes]] of sent.entries()) {
        const marks = MANNERS[manner](index);
        pieces.add({ ...marks, id: `c${index}`, function: { name, arguments: "" } });
        for (const piece of cut(JSON.stringify(args), sizes)) pieces.add({ ...marks, function: { arguments: piece } });
      }
      const expected = sent.map(([name, args], index) => ({ id: `c${index}`, name, args: JSON.stringify(args) }));
      expect(pieces.finish(false)).toEqual(expected);
    }),
    { seed: 14, numRuns: 300, examples: [[[["read", { a: { a: { a: "" } } }, [5]]]]] },
  ),
);

test("a server that sends all of the arguments so far with each fragment gives the same calls", () =>
  fc.assert(
    fc.property(object, lengths, (args, sizes) => {
      const pieces = new CallPieces(NAMES);
      let sent = "";
      pieces.add({ index: 0, function: { name: "write" } });
      for (const piece of cut(JSON.stringify(args), sizes)) {
        sent += piece;
        pieces.add({ index: 0, function: { arguments: sent } });
      }
      expect(pieces.finish(false)).toEqual([{ name: "write", args: sent }]);
    }),
    { seed: 14, numRuns: 300 },
  ));
