import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROWS } from "../../src/plugins/fleet/clis/rows/index.ts";
import { answerTo, cliMock, MOCK_WINDOW } from "../support/cli-mock.ts";
import { type CliName, installClis, usedBefore } from "../support/cli-programs.ts";
import { driven } from "../support/clis.ts";
import { offlineTests } from "../support/offline.ts";
import { scratch } from "../support/scratch.ts";
import { endTerminals } from "../support/terminals.ts";

const NAMES: CliName[] = ["claude", "pi", "opencode", "codex", "qwen", "gemini", "copilot"];
const PATIENCE_MS = 60_000;
await installClis(NAMES);

await offlineTests(import.meta.path, () => {
  test.concurrent.each(NAMES)(
    "the real %s answers, asks, is interrupted, clears, and is restored",
    async (name) => {
      using mock = cliMock();
      const cwd = scratch();
      await using t = await driven({
        cwd,
        clis: { claude: { args: ["--permission-mode", "manual"] } },
        env: await usedBefore([name], mock.url, cwd),
      });
      const cli = await t.spawn(name, { options: ROWS[name].local ? { baseUrl: mock.url } : {} });
      /** A step that fails or never ends shows its screen. */
      const step = (work: Promise<unknown>) =>
        Promise.race([work, Bun.sleep(PATIENCE_MS).then(() => Promise.reject("It is stuck."))]).catch(async (error) => {
          throw new Error(`${error} ${JSON.stringify(cli.now())}\n${await cli.read(true)}`);
        });
      const until = async (condition: () => unknown) => {
        const poll = async () => {
          while (!condition()) await Bun.sleep(20);
        };
        await step(poll());
      };

      expect(await step(cli.exchange(`${"A line of a long paste.\n".repeat(60)}job-say-1`))).toBe(answerTo("1"));
      await until(() => cli.now().used === 1020);
      // Codex and Copilot keep some of it for themselves.
      if (ROWS[name].local) expect(cli.now().window).toBeWithin(MOCK_WINDOW * 0.9, MOCK_WINDOW + 1);

      await step(cli.send("job-tool-2"));
      // pi asks for nothing.
      if (ROWS[name].screen.ask) {
        await step(cli.becomes("blocked"));
        const [ask] = cli.now().asks;
        expect([ask.text, ask.options[0]]).toEqual([
          expect.stringContaining("touch made-2"),
          expect.stringMatching(/^(Yes|Allow)/),
        ]);
        expect(existsSync(join(cwd, "made-2"))).toBe(false);
        await cli.link.answer({ ask: ask.id, option: ask.options[0] });
      }
      await step(cli.becomes("idle"));
      expect(await cli.read()).toEndWith(answerTo("2"));
      expect(existsSync(join(cwd, "made-2"))).toBe(true);

      await step(cli.send("job-hold-3"));
      await until(() => mock.count("job-hold-3"));
      expect(cli.now().state).toBe("working");
      await cli.link.interrupt();
      await step(cli.becomes("idle"));

      expect(mock.count("job-hold-3")).toBe(1);

      mock.letGo();
      await step(cli.link.trim("compact"));
      await step(cli.becomes("idle"));
      expect(cli.now().last?.text).toEndWith(answerTo("2"));
      await step(cli.link.trim("clear"));
      await step(cli.becomes("idle"));
      // Gemini does not say which conversation follows a /clear, so one that is restored then starts afresh.
      const followed = name !== "gemini";
      expect(await cli.link.read(false)).toMatchObject(followed ? { text: "" } : { from: "screen" });
      expect(await step(cli.exchange("job-say-4"))).toContain("Answer 4");
      await until(() => !followed || cli.now().used);

      await endTerminals(t.home);
      await until(() => cli.now().restorable);
      await cli.link.restore?.();
      expect(await step(cli.exchange("job-say-5"))).toBe(answerTo("5"));
      expect([...new Set(mock.steps.at(-1))]).toEqual(followed ? ["job-say-4", "job-say-5"] : ["job-say-5"]);

      await step(cli.exchange("job-bad-6"));
      if (followed)
        expect(cli.now().last).toMatchObject({ failed: true, text: expect.stringContaining("broken thing") });
      expect(["job-say-1", "job-say-4", "job-say-5"].map(mock.count)).toEqual([1, 1, 1]);
    },
    240_000,
  );
});
