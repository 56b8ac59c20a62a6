import { expect, test } from "bun:test";
import { REFERENCE_FILE, reference } from "./reference.ts";

test("the reference says what the program does; `npm run docs` writes it", async () => {
  expect(await Bun.file(REFERENCE_FILE).text()).toBe(reference());
});

test("it has the methods of the host, of plugins and of residents", async () => {
  const text = await Bun.file(REFERENCE_FILE).text();
  for (const name of ["thread.send", "tasks.list", "fleet.spawn"]) expect(text).toContain(`| \`${name}\` |`);
});
