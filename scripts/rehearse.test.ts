import { expect, test } from "bun:test";
import { program } from "../test/support/program.ts";
import { scratch } from "../test/support/scratch.ts";
import { rehearse } from "./rehearse.ts";

test("both rehearsals come to their end, and the terminal's uses more of the program", async () => {
  const records = await rehearse(program(), scratch());
  const used = await Promise.all(records.map(async (file) => (await Bun.file(file).text()).match(/^F /gm).length));
  expect(used).toHaveLength(2);
  expect(used[1]).toBeGreaterThan(used[0]);
});
