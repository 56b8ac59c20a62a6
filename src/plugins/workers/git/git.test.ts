import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { bare, remoteRun, repository, shell } from "../../../../test/support/repositories.ts";
import { Checkout } from "./checkout.ts";

test("a run's commits and files move to another worker, and end on a branch", async () => {
  const user = repository("echo one > a.txt; echo two > b.txt; echo '*.log' > .gitignore");
  const run = await remoteRun(user);
  expect(await run.save()).toBeUndefined();
  run.sh("echo more >> a.txt; git commit -qam mine; rm b.txt; echo new > c.txt; echo noise > x.log");
  const look = "git status -sb; git log --format='%H %s'; git remote";
  const before = run.sh(look);
  expect(await run.save()).toBeGreaterThan(0);
  expect(await run.save()).toBeUndefined();
  expect(run.sh(look)).toBe(before);

  await run.move();
  expect(run.sh(look)).toBe(before);
  expect(existsSync(`${run.plan.folder}/x.log`)).toBe(false);
  expect(await run.save()).toBeUndefined();
  expect(await run.finish("Fix it")).toBe("hearth/Fix-it");
  expect(run.sh("git status -s; git fsck --no-dangling")).toBe("");

  run.checkout = await Checkout.reopen(run.plan, bare);
  expect(await run.finish()).toBeUndefined();
  run.sh("echo again >> c.txt");
  expect(await run.finish()).toBe("hearth/Fix-it");
  await run.origin.forget();
  expect(shell(user, "git log --format=%s hearth/Fix-it; git diff --name-status main hearth/Fix-it")).toBe(
    "rest\nrest\nmine\nfirst\nM\ta.txt\nD\tb.txt\nA\tc.txt",
  );
  expect(shell(user, "git status -s; git fsck --no-dangling; git for-each-ref refs/hearth")).toBe("");
});
