import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { calling } from "../support/fleet.ts";
import { fleetProgram } from "../support/fleet-program.ts";
import { KEY, READY, terminal } from "../support/terminal.ts";

const writing = (path: string) => calling("write", { path, content: `text of ${path}\n` });
const names = (screen: string) =>
  [...screen.matchAll(/^(.) [◆●○✗] (\w+)/gm)].map(([, mark, name]) => mark.trim() + name);

test("an answer goes to the ask that was shown, and the selection stays with its member as the list moves", async () => {
  await using f = await fleetProgram();
  await using ui = terminal(f, ["fleet"], { columns: 60 });
  await ui.sees("The fleet is empty");
  ui.press("n");
  await ui.sees("A new member");
  ui.paste("say <b>");
  await ui.sees("say <b>");
  ui.press(KEY.enter);
  await ui.sees(/hearth · last answer[\s\S]*SAY/);
  await f.fleet("spawn", "--name", "early", writing("early.txt"), "--wait");
  await f.fleet("spawn", "--name", "late", writing("late.txt"), "--wait");
  expect(names(await ui.sees("2 need you"))).toEqual(["early", "late", "›hearth"]);
  ui.press(KEY.up);
  await ui.sees("+ text of late.txt");
  ui.press(KEY.enter);
  await ui.sees(READY);
  await f.fleet("interrupt", "early");
  expect(names(await ui.sees("1 needs you"))).toEqual(["›late", "hearth", "early"]);
  ui.press(KEY.enter);
  expect(names(await ui.sees(/late · last answer/))).toEqual(["hearth", "early", "›late"]);
  expect(readdirSync(f.cwd)).toEqual(["late.txt"]);

  await f.endServer("SIGTERM");
  await ui.sees("The server has ended");
  expect((await f.run(["threads", "running", "--json"])).stdout).toBe("[]\n");
  ui.press("q");
  expect([await ui.child.exited, await ui.waitFor("the modes", ui.restored)]).toEqual([0, ""]);
});
