import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { driven, QUICK, standInRow } from "../support/clis.ts";
import { modelServer } from "../support/model-server.ts";
import { until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { codeOf } from "../support/served.ts";
import { endTerminals } from "../support/terminals.ts";

const withRow = (row: object = standInRow(), times = {}) =>
  driven({ clis: { agent: row }, times: { ...QUICK, ...times } });
const prompts = (t: { file(name: string): string }) =>
  t
    .file("prompts")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const states = (reports: { state: string }[]) => [...new Set(reports.map(({ state }) => state))];

/** The states that it is in while a key that erases nothing has its screen looked at again and again. */
async function statesOver(cli) {
  const from = cli.reports.length;
  while (cli.reports.length < from + 8) await cli.type(cli.link.literal ? " \x7f" : "\x15");
  return states(cli.reports.slice(from));
}

/** A wait for a text, and whether it has ended. */
function listen(cli, text: string) {
  const waiting = {
    met: false,
    done: cli.link.says(text, new AbortController().signal).then(
      () => Object.assign(waiting, { met: true }),
      () => {},
    ),
  };
  return waiting;
}

describe.concurrent("a program with hooks", () => {
  test("takes a message as one paste and an Enter of its own, and its whole turn is the answer", async () => {
    await using t = await withRow();
    const cli = await t.spawn("agent");
    expect(await cli.exchange("narrate two\r\nlines\x1b[201~")).toBe("First I look.\n\nTWO\nLINES");
    expect(t.file("keys")).toBe("\x1b[200~narrate two\rlines\x1b[201~\r");
    expect(cli.now()).toMatchObject({ used: 1200, window: 8000, last: { id: "1" } });

    expect(await cli.exchange("list")).toContain("1. Sure");
    await cli.link.interrupt();
    expect(states(cli.reports)).not.toContain("blocked");

    await cli.exchange("limit");
    expect(cli.now().limited?.until).toBeCloseTo(Date.now() + 7_200_000, -5);
    expect(await codeOf(cli.link.trim("clear"))).toBe("busy");
    await cli.exchange("say again");
    expect(cli.now().limited).toBeUndefined();

    await cli.send("die");
    expect(await cli.becomes("exited")).toMatchObject({ detail: "exit code 9" });
    expect(await codeOf(cli.send("say more"))).toBe("exited");
  });

  test("is not idle at a redrawn prompt or for its background work, and is after an interrupt that no hook tells of", async () => {
    await using t = await withRow(standInRow(), { calm: 1 });
    const cli = await t.spawn("agent");
    for (const verb of ["lurk", "delegate"]) {
      await cli.send(`${verb} on`);
      expect(await statesOver(cli)).toEqual(["working"]);
      t.go();
      await cli.becomes("idle");
    }
    await cli.send("hold this");
    await cli.type("\x1b");
    await until(() => cli.now().detail?.includes("unsent"));
    expect(cli.now()).toMatchObject({ state: "idle", last: { interrupted: true } });
    expect(await cli.read()).toBe("ON");
  });

  test("has the prompt that an interrupt put back erased, and what a person has typed left alone", async () => {
    await using t = await withRow();
    const cli = await t.spawn("agent");
    await cli.send("hold this");
    await cli.link.interrupt();
    expect(await cli.exchange("say next")).toBe("NEXT");

    await cli.type("say half");
    await until(() => cli.now().detail?.includes("unsent"));
    const sent = cli.send("say mine");
    await cli.link.interrupt();
    await cli.type(" typed\r");
    await sent;
    await cli.becomes("idle");
    expect(prompts(t)).toEqual(["hold this", "say next", "say half typed", "say mine"]);
  });

  test("whose hooks fall silent is idle in the end, and a late answer still counts", async () => {
    await using t = await withRow(standInRow(), { silence: 50 });
    const cli = await t.spawn("agent");
    await cli.send("lurk late");
    await cli.becomes("idle");
    t.go();
    await until(() => cli.now().last?.text === "LATE");
  });

  test("gets no key while it asks for trust", async () => {
    await using t = await withRow(standInRow("--distrust"));
    const cli = await t.spawn("agent");
    const sent = cli.send("say hello");
    const [ask] = (await cli.becomes("blocked")).asks;
    expect(ask).toMatchObject({ options: [], text: expect.stringContaining("hearth fleet attach member") });
    await expect(cli.link.answer({ ask: ask.id, option: "2" })).rejects.toThrow("Only a person");
    await expect(cli.link.interrupt()).rejects.toThrow("Only a person");
    await cli.type("2");
    await sent;
    expect(t.file("keys")).toStartWith("2\x1b[200~say hello");
  });

  test("that shows what its row does not know needs a person", async () => {
    const row = standInRow("--distrust");
    await using t = await withRow({ ...row, screen: { ready: row.screen.ready } }, { strange: 50 });
    const cli = await t.spawn("agent");
    cli.send("say hello").catch(() => {});
    expect((await cli.becomes("blocked")).asks).toMatchObject([
      { options: [], text: expect.stringContaining("yours?") },
    ]);
    expect(t.file("keys")).toBe("");
  });

  test("stays blocked from one request to the next that looks the same, and a late answer types nothing", async () => {
    await using t = await withRow(standInRow(), { reaction: 200 });
    const cli = await t.spawn("agent");
    await cli.send("ask");
    const [first] = (await cli.becomes("blocked")).asks;
    expect(first).toMatchObject({ title: "May I?", options: ["Sure", "Never"] });
    await expect(cli.link.answer({ ask: first.id, option: "Maybe" })).rejects.toThrow("1. Sure; 2. Never");
    const from = cli.reports.length;
    await cli.link.answer({ ask: first.id, option: "never" });
    expect(states(cli.reports.slice(from))).toEqual(["blocked"]);
    const [second] = cli.now().asks;
    expect(await codeOf(cli.link.answer({ ask: first.id, option: "1" }))).toBe("not_found");

    await cli.type("1");
    await until(async () => (await cli.read(true)).includes("picked"));
    expect(await codeOf(cli.link.answer({ ask: second.id, option: "2" }))).toBe("not_found");
    expect([await cli.read(), t.file("keys").split("\r")[1]]).toEqual(["picked 2,1", "21"]);
  });

  test("gets Enter again while it ignores it, and later messages flow after one that it never takes", async () => {
    await using t = await withRow(standInRow("--deaf", "4"), { reaction: 100 });
    const cli = await t.spawn("agent");
    expect(await codeOf(cli.send("say lost"))).toBe("undelivered");
    expect(await codeOf(cli.send("x".repeat(2 ** 20 + 1)))).toBe("too_large");
    expect(await cli.exchange("say found")).toBe("FOUND");
    expect(prompts(t)).toEqual(["say found"]);
  });

  test.each(["pasted", "entered"])("gets a message once when the server ends after it is %s", async (stage) => {
    await using t = await withRow();
    const cli = await t.spawn("agent");
    const { call } = t.context.host;
    const cut = Promise.withResolvers<void>();
    t.context.host.call = async (name, params) => {
      const result = await call(name, params);
      if (name !== "terminal.paste" || Boolean(params.press) !== (stage === "entered")) return result;
      cli.link.release();
      cut.resolve();
      return new Promise(() => {});
    };
    void cli.send("hold once", "key");
    await cut.promise;
    await t.close();
    t.go();
    if (stage === "entered") await until(() => !existsSync(join(t.cwd, "go")));
    await t.reopen();
    await cli.relink();
    await cli.send("hold once", "key");
    expect((await cli.becomes("idle")).last).toEqual({ id: "1", text: "ONCE" });
    await cli.send("hold once", "key");
    expect(prompts(t)).toEqual(["hold once"]);
  });

  test("is restored after a reboot with its own conversation, beside one that was cleared in the same folder", async () => {
    await using t = await withRow();
    const both = [await t.spawn("agent"), await t.spawn("agent")];
    const [kept, cleared] = both;
    await Promise.all([kept.exchange("say kept"), cleared.exchange("say dropped")]);
    await cleared.link.trim("clear");
    expect(await cleared.read()).toBe("");
    await cleared.exchange("say later");
    await t.close();
    endTerminals(t.home);
    await t.reopen();
    const answers = both.map(async (cli) => {
      await cli.relink();
      expect(await cli.becomes("exited")).toMatchObject({ restorable: true });
      const sent = cli.send("recall");
      await cli.link.restore?.();
      await sent;
      await cli.becomes("idle");
      return cli.read();
    });
    expect(await Promise.all(answers)).toEqual(["before: say kept", "before: say later"]);
    await kept.link.stop();
    expect(readdirSync(join(t.context.folder, "clis"))).toEqual([cleared.id]);
  });
});

describe.concurrent("by its screen alone", () => {
  test("a program is followed through a turn, and neither an echo nor a repaint is something that it says", async () => {
    await using t = await withRow({ ...standInRow(), hooks: null });
    const cli = await t.spawn("agent");
    await cli.exchange("say old");
    await cli.send("hold new");
    const [echo, repaint, fresh] = ["hold new", "OLD", "NEW"].map((text) => listen(cli, text));
    expect(cli.now().state).toBe("working");
    t.go();
    await fresh.done;
    expect((await cli.becomes("idle")).last?.id).toBe("2");
    expect([echo.met, repaint.met, fresh.met]).toEqual([false, false, true]);
    expect((await cli.link.read(false)).from).toBe("screen");
    await cli.exchange("limit");
    expect(cli.now().limited?.until).toBeGreaterThan(Date.now());
    await cli.exchange("say on");
    expect(cli.now().limited).toBeUndefined();
  });

  test("an adopted session is recognised, takes messages, and is never started again", async () => {
    await using t = await driven({ clis: { agent: standInRow() }, times: QUICK, env: { TMUX_TMPDIR: scratch() } });
    const tmux = (...args: string[]) =>
      Bun.spawnSync(["tmux", "-u", ...args], { env: t.env, cwd: t.cwd }).stdout.toString();
    using _ = { [Symbol.dispose]: () => void tmux("kill-server") };
    tmux("new-session", "-d", "-s", "agent", process.execPath, ...standInRow().args);
    tmux("new-session", "-d", "-s", "plain", "sh", "-i");
    await until(() => tmux("capture-pane", "-p", "-t", "agent").includes("[[]]"));
    const [agent, plain] = [await t.driver.adopt("agent"), await t.driver.adopt("plain")];
    expect([agent.cli, plain.cli]).toEqual(["agent", "shell"]);
    const [cli, shell] = [await t.member("a", agent.cli, agent), await t.member("b", plain.cli, plain)];
    const shown = await Promise.all([cli.exchange("say hello"), shell.exchange("sleep 0.2; echo $((6 * 7))")]);
    expect(shown).toEqual([expect.stringContaining("HELLO"), expect.stringContaining("\n42\n")]);
    await expect(shell.send(`: ${"é".repeat(2047)}`)).rejects.toThrow("no line of over 4095 bytes");
    await shell.send("read word; echo got-$word");
    expect(await statesOver(shell)).toEqual(["working"]);
    await shell.type("it\r");
    await shell.becomes("idle");
    expect(await shell.read()).toContain("\ngot-it\n");
    tmux("kill-server");
    expect((await cli.becomes("exited")).restorable).toBeUndefined();
    await expect(cli.link.restore?.()).rejects.toThrow("yours to start again");
  });
});

describe.concurrent("a shell", () => {
  test("that shows a message otherwise has it erased, and later ones flow", async () => {
    const row = {
      programs: ["sh"],
      // The terminal shows every letter as a capital.
      args: ["-c", 'stty olcuc; trap : INT; while :; do printf "\\n> "; read line && echo "got $line"; done'],
      literal: true,
      screen: { ready: "\\n>$", draft: "\\n> (.+)$" },
      erase: ["C-c"],
    };
    await using t = await driven({ clis: { row }, times: { ...QUICK, showing: 1000 } });
    const cli = await t.spawn("row");
    await expect(cli.send("small")).rejects.toThrow("did not show");
    expect((await cli.exchange("LARGE")).match(/GOT.*/g)).toEqual(["GOT LARGE"]);
  });

  for (const SHELL of ["bash", "zsh"].flatMap((name) => Bun.which(name) ?? [])) {
    test(`${SHELL} is at work for just as long as a command runs, whatever its prompt`, async () => {
      const HOME = scratch({ ".bashrc": "PS1='at home → '; mine=yes", ".zshrc": "PS1='at home → '; mine=yes" });
      await using t = await driven({ env: { SHELL, HOME }, times: { ...QUICK, calm: 1, silence: 1 } });
      const cli = await t.spawn("shell");
      expect(await cli.exchange("cd /; echo rc-$mine\necho line-$((1 + 1))")).toMatch(/rc-yes\nline-2\nat home →$/);
      expect(cli.now().last?.id).toBe("1");

      await cli.send(": MARK; read word; echo got-$word");
      const [echo, earlier, fresh] = ["MARK", "rc-yes", "got-it"].map((text) => listen(cli, text));
      expect(await statesOver(cli)).toEqual(["working"]);
      await cli.type("it\r");
      await fresh.done;
      await cli.becomes("idle");
      expect([echo.met, earlier.met, fresh.met]).toEqual([false, false, true]);

      await cli.send("while :; do read _; done");
      await cli.link.interrupt();
      await cli.becomes("idle");

      await cli.type("echo half >");
      await until(() => cli.now().detail?.includes("unsent"));
      const sent = cli.send("echo mine-$((2 + 1))");
      await cli.type("/dev/null\r");
      await sent;
      await cli.link.says("mine-3", new AbortController().signal);
      await cli.send("exit 4");
      expect(await cli.becomes("exited")).toMatchObject({ detail: "exit code 4" });
    });
  }
});

describe.concurrent("a spawn", () => {
  const local = {
    args: ["--model", "{model}"],
    env: { URL: "{url}", KEY: "{key}" },
    files: { "c.json": { n: "{#window}" } },
  };
  const recorder = {
    programs: ["sh"],
    args: ["-c", 'echo "$URL $KEY $*" >got; cat "$0" >>got', "{folder}/c.json"],
    screen: { ready: "x" },
  };

  test("points the program at the model with its true window, and keeps the key off the command line", async () => {
    using server = modelServer([], { window: 12288 });
    process.env.CLIS_TEST_KEY = "the-secret-key";
    await using t = await withRow({ ...recorder, local });
    const cli = await t.spawn("agent", { options: { baseUrl: server.url, apiKeyEnv: "CLIS_TEST_KEY" } });
    expect(await cli.becomes("exited")).toMatchObject({ window: 12288 });
    expect(t.file("got")).toBe(`${server.url} the-secret-key --model ${cli.now().model}\n{"n":12288}`);
    const kept = [...new Bun.Glob("**").scanSync({ cwd: t.context.folder, absolute: true })];
    expect(kept.map((file) => readFileSync(file, "utf8")).join()).not.toContain("the-secret-key");
    await (await t.spawn("agent")).becomes("exited");
    expect(t.file("got")).toBe("  \n");
  });

  test("that cannot be as it was asked for is refused, and leaves nothing", async () => {
    const bin = scratch({ claude: "#!/bin/sh\necho a namesake" });
    chmodSync(join(bin, "claude"), 0o755);
    const clis = {
      plain: recorder,
      claude: { programs: [join(bin, "claude")] },
      absent: { ...recorder, programs: ["no-such-cli"] },
    };
    await using t = await driven({ clis });
    const refusal = (cli: string, launch = {}) => t.spawn(cli, launch).then(String, (error) => error.message);
    expect(await refusal("nobody")).toContain('no CLI named "nobody"');
    expect(await refusal("claude")).toContain(`${bin}/claude is another program`);
    expect(await refusal("absent")).toContain("no-such-cli is not on the PATH");
    expect(await refusal("plain", { options: { model: "m" } })).toContain("cannot be pointed at a model");
    expect(await refusal("plain", { options: { localOnly: true } })).toContain("With --local-only");
    expect(await refusal("plain", { options: { mode: "plan" } })).toContain("cannot hold plain to the setting mode");
    expect(await refusal("mine", { options: { clis: { mine: recorder } } })).toContain('no CLI named "mine"');
    expect(existsSync(t.context.folder)).toBe(false);

    const cwd = scratch({ ".hearth/settings.json": JSON.stringify({ clis: { Ours: recorder } }) });
    expect(await refusal("ours", { cwd })).toContain('no CLI named "ours"');
    await t.host.call("project.trust", { cwd });
    await (await t.spawn("ours", { cwd })).becomes("exited");
    expect(existsSync(join(cwd, "got"))).toBe(true);
  });
});
