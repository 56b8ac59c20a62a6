import { expect, test } from "bun:test";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promptsPlugin } from "../../src/plugins/prompts/index.ts";
import { modelServer } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { lastText } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

test.each([
  [".hearth/commands/review.md", "Review $ARGUMENTS now.", "/review a.ts $& b", "Review a.ts $& b now."],
  [
    ".claude/commands/Review.MD",
    "\ufeff\r\n---\r\nDescription: do: it\r\nargument-hint: [a] [b]\r\n---\r\n\r\n$2 then $1, for $10.\r\n",
    '/review "x y" z',
    "z then x y, for $10.",
  ],
  [
    ".claude/commands/git/log.md",
    "Sum up.\n\n---\n\nBriefly.",
    "/git-log today",
    "Sum up.\n\n---\n\nBriefly.\n\ntoday",
  ],
  [".hearth/commands/continue.md", "Never used.", "/continue", "Continue."],
])("%s is a slash command", async (path, content, typed, sent) => {
  using server = modelServer(["ok"]);
  expect((await project({ [path]: content }, [server.url]).run(["-p", typed])).stdout).toBe("ok\n");
  expect(lastText(server.requests[0])).toEndWith(`\n\n${sent}`);
});

test("a command that cannot be used says why", async () => {
  const result = await project({ ".hearth/commands/blank.md": "---\ndescription: x\n---\n" }).run(["-p", "/blank"]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("blank.md cannot be used: it is empty") });
});

test("a project's folder of commands that links elsewhere is not searched in depth", async () => {
  const cwd = scratch({ ".hearth/commands/git/log.md": "Show the log." });
  mkdirSync(join(cwd, ".claude"));
  symlinkSync(scratch({ "top.md": "Private.", "deep/diary.md": "Private." }), join(cwd, ".claude/commands"));
  const { findCommands } = promptsPlugin.setup({ paths: { config: scratch({}) } });
  expect(await findCommands(cwd)).toMatchObject([
    { name: "git-log" },
    { name: "top", summary: expect.stringContaining("out of the workspace") },
  ]);
});
