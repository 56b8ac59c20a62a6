import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { answerTo, cliMock, MOCK_WINDOW } from "../support/cli-mock.ts";
import { type CliName, installClis, usedBefore } from "../support/cli-programs.ts";
import { offlineTests } from "../support/offline.ts";
import { project, until } from "../support/program.ts";
import { serveProgram } from "../support/served.ts";
import { endTerminals } from "../support/terminals.ts";

const CLIS: CliName[] = ["pi", "opencode", "claude"];
const ALL = ["hearth", ...CLIS];
await installClis(CLIS);

await offlineTests(import.meta.path, () => {
  test("pi, opencode and Claude Code work beside a thread while the server is killed twice, and nothing is lost or doubled", async () => {
    using mock = cliMock();
    const place = project();
    Object.assign(place.env, await usedBefore(CLIS, mock.url, place.cwd));
    await place.run(["config", "set", "clis", JSON.stringify({ claude: { args: ["--permission-mode", "manual"] } })]);
    let server = await serveProgram(place);
    await using _ = {
      async [Symbol.asyncDispose]() {
        await server.end("SIGTERM");
        endTerminals(place.home);
      },
    };
    const fleet = async (...words: string[]) => {
      const { stdout, stderr, code } = await place.run(["fleet", ...words]);
      if (code !== 0) throw new Error(`fleet ${words.join(" ")}: ${code} ${stdout}${stderr}`);
      return stdout.trim();
    };
    const each = <Result>(work: (name: string) => Result) => Promise.all(ALL.map(work));
    const list = async () => JSON.parse(await fleet("list", "--json"));
    const wait = () =>
      fleet("wait", ...ALL, "--timeout", "120").catch(async (error) => {
        throw new Error(
          [error, ...(await Promise.all(CLIS.map((name) => fleet("read", name, "--screen"))))].join("\n"),
        );
      });
    const send = (name: string, job: string) => fleet("send", name, `job-${job}${name}`, "--key", job);
    const answers = (round: number) => ALL.map((name) => answerTo(`${round}${name}`));

    await each((name) => fleet("spawn", "--name", name, "--cli", name, "--base-url", mock.url, `job-say-1${name}`));
    await wait();
    expect(await each((name) => fleet("read", name))).toEqual(answers(1));

    // Each is in the middle of a turn, with another message waiting, and the terminals end theirs while no server runs.
    await each((name) => send(name, "hold-2"));
    await until(() => ALL.every((name) => mock.count(`job-hold-2${name}`)));
    await each((name) => send(name, "say-3"));
    const members = await list();
    expect(members.map(({ state }) => state)).toEqual(ALL.map(() => "working"));
    await server.end("SIGKILL");
    mock.letGo();
    for (const { id, cli } of members.filter(({ terminal }) => terminal))
      await until(() =>
        readFileSync(join(place.home, "fleet/clis", id, "events.jsonl"), "utf8").includes(`Answer 2${cli}`),
      );
    server = await serveProgram(place);
    await each((name) => send(name, "hold-2"));
    await wait();
    expect(await each((name) => fleet("read", name))).toEqual(answers(3));

    // This kill falls among the pastes and their Enters.
    await each((name) => send(name, "say-4"));
    await server.end("SIGKILL");
    server = await serveProgram(place);
    await each((name) => send(name, "say-4"));
    await wait();
    expect(await each((name) => fleet("read", name))).toEqual(answers(4));

    for (const name of ALL) {
      const jobs = ["say-1", "hold-2", "say-3", "say-4"].map((job) => `job-${job}${name}`);
      expect(mock.steps.findLast((step) => step.at(-1) === jobs[3])).toEqual(jobs);
      // A thread's request dies with the server and is made again, with the same conversation.
      if (name !== "hearth") expect(jobs.map(mock.count)).toEqual([1, 1, 1, 1]);
    }
    expect(await list()).toMatchObject(ALL.map(() => ({ state: "idle", window: MOCK_WINDOW })));
    const { items } = JSON.parse(await fleet("digest", "--json"));
    expect(items).toMatchObject(ALL.map(() => ({ finished: 4, failed: 0 })));

    // pi asks for nothing.
    for (const name of ["opencode", "claude"]) {
      await send(name, "tool-5");
      await fleet("wait", name, "--for", "blocked", "--timeout", "60");
      const { asks } = JSON.parse(await fleet("inbox", "--json"));
      expect(asks).toMatchObject([{ text: expect.stringContaining(`touch made-5${name}`) }]);
      expect(existsSync(join(place.cwd, `made-5${name}`))).toBe(false);
      await fleet("answer", asks[0].id, "yes");
      await wait();
      expect(existsSync(join(place.cwd, `made-5${name}`))).toBe(true);
      await expect(fleet("answer", asks[0].id, "yes")).rejects.toThrow("has no ask");
    }
    await fleet("stop", ...ALL);
    expect(await fleet("read", "claude")).toEndWith(answerTo("5claude"));
    expect(await list()).toEqual([]);
  }, 300_000);
});
