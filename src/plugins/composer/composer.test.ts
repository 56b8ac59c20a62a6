import { expect, test } from "bun:test";
import { join } from "node:path";
import { attend } from "../../../test/support/host.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { SqliteStore } from "../../store/sqlite-store.ts";
import { composerPlugin } from "./index.ts";

const NO_ENGINE = "http://127.0.0.1:9";

test("paths complete by name first, without ignored files", async () => {
  const cwd = scratch({
    "src/maintain/x.ts": "",
    "src/Main.ts": "",
    "docs/domain.md": "",
    "m/a/i/n": "",
    "dist/main.js": "",
    ".gitignore": "dist",
  });
  await using user = await attend([composerPlugin], NO_ENGINE, { cwd });
  const find = (text: string) => user.host.call("files.find", { cwd, text });
  expect(await find("main")).toEqual([
    "src/Main.ts",
    "src/maintain/",
    "docs/domain.md",
    "src/maintain/x.ts",
    "m/a/i/n",
  ]);
  expect((await find("src/"))[0]).toBe("src/Main.ts");
});

test("of many paths that fit as well, the first in order complete", async () => {
  const paths = Array.from({ length: 200 }, (_, at) => `p${at % 10}/main${100 + at}.ts`).sort();
  const cwd = scratch(Object.fromEntries([...paths, "z/main.ts"].map((path) => [path, ""])));
  await using user = await attend([composerPlugin], NO_ENGINE, { cwd });
  expect(await user.host.call("files.find", { cwd, text: "main" })).toEqual(["z/main.ts", ...paths.slice(0, 29)]);
});

test("the draft of a client that is gone is taken over, and that of a running one is not", async () => {
  await using user = await attend([composerPlugin], NO_ENGINE);
  const { cwd, host } = user;
  const gone = Bun.spawnSync(["true"]).pid;
  const store = new SqliteStore(join(user.home, "threads.db"));
  await store.updateState(`composer:draft:${cwd}`, () => ({ [gone]: "left behind", [process.ppid]: "in use" }));
  expect(await host.call("draft.take", { cwd })).toBe("left behind");
  await host.call("draft.save", { cwd, text: "" });
  expect(await store.getState(`composer:draft:${cwd}`)).toEqual({ [process.ppid]: "in use" });
});

test("a client that names itself has a draft of its own, which no terminal adopts", async () => {
  await using user = await attend([composerPlugin], NO_ENGINE);
  const { host, cwd } = user;
  for (const client of ["a", "b"]) await host.call("draft.save", { cwd, client, text: `of ${client}` });
  const taken = [undefined, "a", "b"].map((client) => host.call("draft.take", { cwd, client }));
  expect(await Promise.all(taken)).toEqual(["", "of a", "of b"]);
});
