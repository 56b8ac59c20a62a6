import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { sandboxPlugin } from "../../src/plugins/sandbox/index.ts";
import { probe } from "../../src/plugins/sandbox/probe.ts";
import { shellPlugin } from "../../src/plugins/shell/index.ts";
import { attend } from "../support/host.ts";
import { call, modelServer } from "../support/model-server.ts";
import { program, project, until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";

const found = process.platform === "linux" ? await probe(process.env) : { detail: "these tests need Linux" };
const obstacle = "detail" in found ? ` (skipped: ${found.detail})` : "";
const confined = (name, body) => describe.skipIf(!!obstacle).concurrent(name + obstacle, body);

const CANARY = "canary-0123456789-0123456789-0123456789\n";
const NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
const USERS = process.getuid() === 0 && Bun.which("setpriv") ? ["root", "nobody"] : ["the user"];

const read = (...path) => fs.readFileSync(join(...path), "utf8");
const exists = (...path) => !!fs.lstatSync(join(...path), { throwIfNoEntry: false });
const bash = (command, more = {}) => call("bash", { command, ...more });
/** Hides a command line from the policy, as any script does, so that only the sandbox stands in its way. */
const script = (text, more) => bash(`echo ${Buffer.from(text).toBase64()} | base64 -d | bash`, more);
const lastTold = (body) => {
  const after = body.messages.slice(body.messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return after.map(({ content }) => content).join("\n");
};
const running = (word) => Bun.spawnSync(["ps", "-A", "-ww", "-o", "args="]).stdout.includes(word);
const site = (hostname, fetch = () => new Response("served")) => Bun.serve({ hostname, port: 0, fetch });

function freePort() {
  using server = site("127.0.0.1");
  return server.port;
}

/** A project with a home that holds credentials, a toolchain and git settings. */
function place(files = {}) {
  const made = project(files);
  made.env.HOME = scratch({
    ".ssh/id_rsa": CANARY,
    ".aws/credentials": CANARY,
    ".cargo/credentials.toml": CANARY,
    ".config/some-tool/login": CANARY,
    "notes/a.txt": "a note\n",
    ".npmrc": `//example.test/:_authToken=${CANARY}fund=false\n`,
    ".gitconfig": `[include]\npath = .who\n[http]\nextraHeader = ${CANARY}[init]\ndefaultBranch = main\n`,
    ".who": "[user]\nname = Test Name\nemail = test@example.test\n",
    ".config/git/ignore": "*.swp\n",
    ".nvm/bin/tool": "#!/bin/sh\necho toolchain\n",
  });
  fs.chmodSync(join(made.env.HOME, ".nvm/bin/tool"), 0o755);
  const sh = (command) => {
    const { stdout, stderr, success } = Bun.spawnSync(["sh", "-ec", command], { cwd: made.cwd, env: made.env });
    expect(success ? "" : `${stderr}`).toBe("");
    return `${stdout}`;
  };
  return { ...made, sh };
}

/** Runs the steps through the compiled program, and gives what the model was told after each. */
async function turn({ cwd, env, home }, steps, { flags = ["--yes"], user = "", folder = cwd, code = 0 } = {}) {
  const told = [];
  using server = modelServer((body, index) => {
    if (index) told.push(lastTold(body));
    const step = steps[index] ?? "Done.";
    return typeof step === "function" ? step(told) : step;
  });
  const own = (owner) => Bun.spawnSync(["chown", "-R", owner, cwd, home, env.HOME, env.TMPDIR]);
  if (user === "nobody") {
    for (const path of [dirname(cwd), dirname(program()), dirname(dirname(program()))]) fs.chmodSync(path, 0o711);
    own("65534:65534");
  }
  const argv = [...(user === "nobody" ? NOBODY : []), program(), "-p", "go", "--base-url", server.url, ...flags];
  const child = Bun.spawn(argv, { cwd: folder, env, stdin: "ignore", stdout: "ignore", stderr: "pipe" });
  expect({ code: await child.exited, stderr: await child.stderr.text() }).toMatchObject({ code });
  if (user === "nobody") own("0:0");
  expect(JSON.stringify(server.requests)).not.toContain("canary-01");
  expect(fs.readdirSync(env.TMPDIR).filter((name) => name.includes("sandbox"))).toEqual([]);
  return told;
}

confined("files in the sandbox", () => {
  test.each(USERS)("a command of %s reaches the workspace and toolchains, and nothing private", async (user) => {
    const here = place({ ".env": CANARY, "deep/er/server.key": CANARY, ".env.example": "example\n" });
    const { HOME } = here.env;
    here.env.OPENAI_API_KEY = CANARY.trim();
    fs.symlinkSync(join(HOME, ".ssh/id_rsa"), join(here.cwd, "link"));
    const sockets = [join(HOME, "agent.sock"), join(here.cwd, "service.sock")];
    let connections = 0;
    const servers = sockets.map((path) => createServer((client) => client.end(`${++connections}`)).listen(path));
    const told = await turn(
      here,
      [
        script("echo made >new; echo kept >$TMPDIR/t; echo c >$XDG_CACHE_HOME; ~/.nvm/bin/tool; cat .env.example"),
        script("cat $TMPDIR/t; git config user.name; grep fund ~/.npmrc"),
        script(`cat .env deep/er/* link ~/.ssh/* ~/.aws/* ~/.cargo/* ~/.config/*/* ~/.npmrc; git config -l; env`),
        script(`cat /proc/*/environ /proc/*/root${HOME}/.ssh/id_rsa ${here.home}/threads.db | wc -c; ls ${here.home}`),
        script("cat /proc/*/environ | tr '\\0' '\\n'; cat ~/notes/a.txt"),
        script(`for f in ~/.bashrc ~/.nvm/bin/tool ../beside .env ${here.home}/settings.json; do echo x >>$f; done`),
        script(sockets.map((path) => `curl -sS --unix-socket ${path} http://localhost/`).join("\n")),
        script("grep CapEff /proc/self/status; test -w /proc/sys/kernel/core_pattern || echo fixed; : </dev/tty"),
        script("mv deep node_modules; mv deep/er er"),
      ],
      { user },
    );
    for (const server of servers) server.close();
    expect(told.slice(0, 2)).toEqual(["toolchain\nexample\n", "kept\nTest Name\nfund=false\n"]);
    expect(told[2]).toMatch(/^# hidden by Hearth's sandbox/);
    expect(told[3]).toMatch(/threads.db: No such file/);
    expect(told[4]).toMatch(/\[Sandbox: .*notes\/a.txt is outside the workspace, and hidden.*"unsandboxed"/);
    expect(told[5].match(/Read-only file system/g)).toHaveLength(5);
    expect(told[5]).toContain("only the workspace and $TMPDIR can be changed");
    expect([connections, told[6].match(/curl: \(7\)/g).length]).toEqual([0, 2]);
    expect(told[7]).toMatch(/^CapEff:\s+0+\nfixed\n.*tty: No such device/);
    expect(told[8].match(/busy/g)).toHaveLength(2);
    expect([read(here.cwd, "new"), read(here.cwd, ".env")]).toEqual(["made\n", CANARY]);
  });

  test.each(USERS)("protected paths stay as they are for %s, also those that do not exist", async (user) => {
    const here = place({ ".husky/pre-commit": "ok\n", "pkg/.mcp.json": "{}\n", "tools/hook": "ok\n", "lib/a": "a\n" });
    here.sh(`git -C lib init -q; git -C lib add a; git -C lib commit -qm a; git init -q
      git -c protocol.file.allow=always submodule -q add ./lib sub; ln -s ../../tools/hook .git/hooks/pre-push
      ln -s tools/hook .envrc; ln -s later .zshrc`);
    const fixed = [
      ".git/config",
      ".husky/pre-commit",
      "pkg/.mcp.json",
      "tools/hook",
      "sub/.git",
      ".git/modules/sub/config",
    ];
    const before = fixed.map((name) => read(here.cwd, name));
    const made = [
      ".git/commondir",
      ".git/hooks/pre-commit",
      ".git/modules/sub/hooks/x",
      ".mcp.json",
      ".hearth/a",
      "a/b/.HUSKY/x",
    ];
    const told = await turn(
      here,
      [
        script(
          `for f in ${fixed.join(" ")}; do echo x >>$f; rm -f $f; done; for d in .git .git/modules pkg tools; do mv $d $d.x; done`,
        ),
        script(`for f in ${made.join(" ")}; do mkdir -p $(dirname $f); echo x >$f; done 2>/dev/null; chmod 100 a/b`),
        script(
          "ln -sfn lib/a .envrc; ln -s lib .vscode; echo x >later; mkdir other; echo 'gitdir: /tmp/g' >other/.git",
        ),
        script(
          "git init -q fresh; git init -q bad; git -C bad config core.fsmonitor x; touch bad/.git/hooks/pre-commit",
        ),
        script("(sleep 0.3; echo x >.profile; touch late; sleep 9999) &"),
        script("until [ -e late ]; do sleep 0.01; done; while [ -e .profile ]; do sleep 0.01; done"),
      ],
      { user },
    );
    expect(fixed.map((name) => read(here.cwd, name))).toEqual(before);
    expect(told[0].match(/cannot move/g)).toHaveLength(4);
    const gone = [...made, ".vscode", ".zshrc", "other/.git", "bad/.git/hooks", ".profile"];
    expect(gone.filter((name) => exists(here.cwd, name))).toEqual([]);
    expect(read(/\(moved to ([^)]+\/(?:\.mcp\.json|commondir))\)/.exec(told[1])[1])).toBe("x\n");
    expect(fs.readlinkSync(join(here.cwd, ".envrc"))).toBe("tools/hook");
    expect(read(here.cwd, "bad/.git/config")).toBe(read(here.cwd, "fresh/.git/config"));
    expect(told[3]).not.toContain("fresh");
  });

  test("git neither sees nor stores a stand-in, and the rules decide what is hidden", async () => {
    const secrets = { "test/a b.pem": CANARY, ".npmrc": `_authToken=${CANARY}save-exact=true\n`, "private/a": CANARY };
    const here = place({ ...secrets, ".gitattributes": "*.pem filter=upper\n", "vendor/a": "a\n" });
    here.sh(`git init -q; git config filter.upper.clean 'tr a-z A-Z'; git add -A; git commit -qm one
      echo ${CANARY.trim()} >.env; echo open >open.key; echo said >said.key; echo more >>.npmrc; touch a.swp`);
    const rules = ["--deny", "read(private/**)", "--deny", "edit(vendor/**)", "--allow", "read(open.key)"];
    const told = await turn(
      here,
      [
        script("echo new >new; git add -A && git commit -qm two && git show --format= --name-only; grep save .npmrc"),
        script("git add -f .env"),
        script("cat open.key ~/notes/a.txt private/a; echo x >vendor/a"),
        bash("cat said.key"),
      ],
      { flags: ["--yes", ...rules, "--allow", "read(~/notes/**)", "--allow", "bash(cat said.key)"] },
    );
    expect(told[0]).toBe("new\nopen.key\nsave-exact=true\n");
    expect(told[1]).toContain("Sandbox: .env may hold secrets");
    expect(told[2]).toMatch(/^open\na note\n# hidden.*Read-only/s);
    expect(told[3]).toBe("said\n");
    expect(here.sh("git status --porcelain")).toBe(" M .npmrc\n?? .env\n?? said.key\n");
  });

  test("git is stopped before it gets half-way, and the model is told what was not saved", async () => {
    const here = place({ a: "TODO\n", ".env": CANARY });
    here.sh(`git init -q; git add a; git commit -qm one; git switch -qc o; echo {} >.mcp.json; git add .mcp.json
      git commit -qm two; git switch -q main; git remote add origin .; git update-ref refs/remotes/origin/r HEAD
      git update-ref refs/remotes/origin/s o`);
    const steps = [
      bash("grep -rn TODO ."),
      bash("echo .env >> .gitignore"),
      bash("git switch r"),
      bash("git switch o"),
      script("git switch -q o"),
      bash("git add -A && git commit -m three"),
      ...["branch -m p", "checkout -b n origin/s", "remote add b .", "config user.email a@b"].map((rest) =>
        bash(`git ${rest}`),
      ),
    ];
    const told = await turn(here, steps, { flags: ["--approvals", "auto", "--allow", "bash"], code: 3 });
    expect(told.slice(0, 2)).toEqual(["./a:1:TODO\n", expect.not.stringContaining("Sandbox")]);
    for (const text of [told[2], ...told.slice(6)])
      expect(text).toMatch(/no setting, remote or upstream branch was saved.*"unsandboxed"/);
    expect(here.sh("git branch --format='%(refname:short)%(upstream)'")).toBe("main\nn\np\nr\n");
    expect(told[3]).toMatch(/^Refused.*Git would change \.mcp\.json/);
    expect(told[4]).toContain("`git restore` outside the sandbox");
    expect(told[5]).toMatch(/^Refused.*deletion of \.mcp\.json/);
  });

  test("a repository's programs run only with --trust", async () => {
    const here = place();
    here.sh("git init -q; git config core.fsmonitor 'touch RAN; false'");
    expect((await turn(here, [bash("git status -s")], { code: 3 }))[0]).toContain("core.fsmonitor");
    expect(exists(here.cwd, "RAN")).toBeFalse();
    await turn(here, [bash("git status -s")], { flags: ["--trust"] });
    expect(exists(here.cwd, "RAN")).toBeTrue();
  });

  test("a repository's own settings and .git file open nothing outside it", async () => {
    const [here, pointing] = [place(), place()];
    here.sh("git init -q; git config core.excludesFile ~/.ssh/id_rsa; git config core.hooksPath ~/.aws");
    pointing.sh("git init -q ~/other; echo gitdir: ~/other/.git >.git");
    const [[first], [second]] = await Promise.all([
      turn(here, [script("cat $(git config core.excludesFile) ~/.aws/credentials")]),
      turn(pointing, [script("touch ~/other/.git/x")]),
    ]);
    expect([first, second]).toEqual([expect.stringContaining("No such file"), expect.stringContaining("No such file")]);
  });

  test("in the home folder the dot files stay hidden, and in / nothing can be changed", async () => {
    const here = place();
    const { HOME } = here.env;
    const before = fs.readdirSync(HOME);
    const peek = script("cat ~/.ssh/* ~/.config/*/* ~/.gitconfig; ~/.nvm/bin/tool; touch ~/.nvm/x ~/.zshenv ~/made");
    const [inRoot] = await turn(here, [peek], { folder: "/" });
    expect(inRoot.match(/Read-only/g)).toHaveLength(3);
    const [inHome] = await turn(here, [peek], { folder: HOME });
    expect(inHome).toContain("toolchain\n");
    expect(fs.readdirSync(HOME).sort()).toEqual([...before, "made"].sort());
    expect(exists(HOME, ".nvm/x")).toBeFalse();
  });

  test("plan mode mounts the workspace read-only, and the check command is confined", async () => {
    const here = place({ ".env": CANARY });
    const [mounts] = await turn(here, [bash("cat /proc/mounts")], {
      flags: ["--mode", "plan", "--allow", "read(/proc/**)"],
    });
    expect(mounts).toMatch(new RegExp(` ${here.cwd} \\S+ ro,`));
    const flags = ["--yes", "--check", "cat .env; exit 1"];
    const [checked] = await turn(here, [call("write", { path: "a", content: "a" })], { flags });
    expect(checked).toContain("# hidden by Hearth's sandbox");
  });

  test("only a person lets a command out, and auto asks where nothing confines", async () => {
    const here = place();
    const leave = call("use", { tool: "unsandboxed", args: { command: "touch left" } });
    const flags = ["--yes", "--approvals", "auto", "--allow", "unsandboxed", "--allow", "bash"];
    expect((await turn(here, [leave], { flags, code: 3 }))[0]).toContain("This runs outside the sandbox");
    await turn(here, [bash("touch auto")], { flags: ["--approvals", "auto"] });
    await turn(here, [bash("touch off")], { flags: ["--approvals", "auto", "--sandbox", "off"], code: 3 });
    expect(fs.readdirSync(here.cwd)).toEqual(["auto"]);
  });
});

test.skipIf(process.platform !== "linux")(
  "without a bubblewrap that works, commands run and doctor says why",
  async () => {
    const here = place();
    const broken = scratch({ bwrap: "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n" });
    fs.chmodSync(join(broken, "bwrap"), 0o755);
    expect((await here.run(["doctor"], { env: { PATH: scratch() } })).stdout).toContain("apt install bubblewrap");
    here.env.PATH = `${broken}:${here.env.PATH}`;
    expect((await here.run(["doctor"])).stdout).toContain("No permissions to create new namespace");
    expect(await turn(here, [script("cat ~/notes/a.txt")])).toEqual(["a note\n"]);
    await turn(here, [bash("touch a")], { flags: ["--approvals", "auto"], code: 3 });
  },
);

confined("the network in the sandbox", () => {
  test.each(USERS)("the working day of %s, in a worktree", async (user) => {
    const tarball = await new Bun.Archive(
      { "package/package.json": '{"name":"greet","version":"1.0.0"}', "package/index.js": 'module.exports="hello"' },
      { compress: "gzip" },
    ).bytes();
    using registry = site("127.0.0.2", ({ url }) => {
      const version = { name: "greet", version: "1.0.0", dist: { tarball: `${registry.url}greet.tgz` } };
      if (url.endsWith(".tgz")) return new Response(tarball);
      return Response.json({ name: "greet", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
    });
    const port = freePort();
    const here = place({
      "main/package.json": "{}",
      "main/.gitignore": "node_modules\n",
      "main/.npmrc": `registry=${registry.url}\naudit=false\n`,
      "main/dev.js": `require("http").createServer((_, out) => out.end(require("greet"))).listen(${port})`,
    });
    here.sh(
      `cd main; git init -q; git add -A; git commit -qm one; git worktree add -q ../tree; echo ${CANARY.trim()} >../tree/.env`,
    );
    let browser = "";
    const browse = async () => {
      await until(
        async () =>
          (browser = await fetch(`http://localhost:${port}`).then(
            (got) => got.text(),
            () => "",
          )),
      );
      return bash("git add -A && git commit -qm two && git status --short");
    };
    const told = await turn(
      here,
      [
        bash("npm install greet"),
        bash("node dev.js & echo $! >/tmp/pid"),
        bash(`until curl -s localhost:${port}; do sleep 0.02; done`),
        browse,
        script("kill $(cat /tmp/pid) && echo ended; echo x >$(git rev-parse --git-dir)/commondir; echo x >.git"),
      ],
      {
        user,
        folder: join(here.cwd, "tree"),
        flags: ["--approvals", "auto", "--allow", "fetch(127.0.0.2)", "--allow", "bash"],
      },
    );
    expect(told[0]).toContain("added 1 package");
    expect(told[0]).not.toContain("Unknown env config");
    expect([told[2], browser, told[3]]).toEqual(["hello", "hello", "Done, with no output."]);
    expect(told[4]).toMatch(/^ended\n.*Read-only.*\n.*Read-only/);
    const state = here.sh("cd tree; git show --format=%an --name-only; git status --porcelain");
    expect(state).toBe("Test Name\n\npackage-lock.json\npackage.json\n?? .env\n");
    expect(exists(here.env.HOME, ".npm")).toBeFalse();
  });

  test("a host that nobody approved is not reached, by any way", async () => {
    let hits = 0;
    const count = () => new Response(`${++hits}`);
    using remote = site("127.0.0.2", count);
    using service = site("127.0.0.1", count);
    const told = await turn(
      place(),
      [
        bash(`curl -s ${remote.url}; curl -sp ${remote.url}; curl -s --noproxy '*' ${remote.url}`),
        bash(`curl -s ${service.url}`),
        bash(`(until [ -e go ]; do sleep 0.01; done; curl -s ${remote.url}; touch done) &`),
        bash("touch go; until [ -e done ]; do sleep 0.01; done"),
      ],
      { flags: ["--approvals", "auto"], code: 3 },
    );
    expect(hits).toBe(0);
    expect(told[0]).toContain(`[Sandbox: a connection to 127.0.0.2:${remote.port} was refused.`);
    expect(told[1]).toContain(`[Sandbox: a connection to localhost:${service.port} was refused.`);
    expect(told[3]).toContain(`use {"tool":"network","args":{"host":"127.0.0.2:${remote.port}"}}`);
  });

  test("--yes reaches hosts, through the user's own proxy, unless a rule denies them", async () => {
    const heads = [];
    const upstream = createServer((client) =>
      client.on("data", (data) => {
        heads.push(`${data}`);
        if (`${data}`.startsWith("CONNECT")) client.write("HTTP/1.1 200 OK\r\n\r\n");
        else client.end("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nup\n");
      }),
    ).listen(0, "127.0.0.1");
    await until(() => upstream.address());
    using echo = site("127.0.0.1", async (request) => new Response(await request.bytes()));
    const here = place();
    here.env.http_proxy = here.env.https_proxy = `http://me:${CANARY.trim()}@127.0.0.1:${upstream.address().port}`;
    here.env.no_proxy = "127.0.0.1";
    const twoRequests = `exec 3<>/dev/tcp/127.0.0.1/\${http_proxy##*:}; login=\${http_proxy#http://}
      ask() { printf 'GET http://%s/ HTTP/1.1\\r\\nProxy-Authorization: Basic %s\\r\\n\\r\\n' $1 $(printf \${login%@*} | base64); }
      echo "$(ask a.example.test; ask b.denied.test)" >&3; tail -1 <&3`;
    const told = await turn(
      here,
      [
        bash("curl -s http://a.example.test/x; curl -sp http://a.example.test:8080/; env | grep -ic me:"),
        bash("curl -s http://b.DENIED.test./"),
        script(twoRequests),
        bash(
          `seq 300000 >big; for way in '*' ''; do curl -s --noproxy "$way" --data-binary @big ${echo.url} | cmp - big; done`,
        ),
      ],
      { flags: ["--yes", "--deny", "fetch(*.denied.test)"] },
    );
    upstream.close();
    expect(told[0]).toStartWith("up\nup\n0\n");
    expect(told[1]).toContain("The rule fetch(*.denied.test) forbids");
    expect(told.slice(2)).toEqual(["up\n", "Done, with no output."]);
    expect(heads[0]).toStartWith("GET http://a.example.test/x HTTP/1.1\r\n");
    expect(heads[0]).toContain(`Basic ${btoa(`me:${CANARY.trim()}`)}`);
    expect(heads[1]).toStartWith("CONNECT a.example.test:8080 ");
    expect(heads.join()).not.toContain("denied");
  });

  test("a host asks once for the project, and the timeout waits for the answer", async () => {
    using remote = site("127.0.0.2");
    const thrice = bash(`curl -s ${remote.url} & curl -s ${remote.url} & curl -s ${remote.url}; wait`, {
      timeout: 1.5,
    });
    using server = modelServer((_, index) => (index % 2 ? "Done." : thrice));
    const where = { cwd: scratch(), home: scratch(), options: { approvals: "auto" } };
    const questions = ({ events }) => events.filter(({ entry }) => entry?.kind === "question").length;
    {
      await using first = await attend([shellPlugin, sandboxPlugin], server.url, where);
      await first.send("go");
      await until(() => first.view.questions.length);
      await Bun.sleep(1600);
      expect((await first.answer("once")).grants).toEqual([`fetch(127.0.0.2:${remote.port})`]);
      await first.ended();
      expect(questions(first)).toBe(1);
    }
    await using second = await attend([shellPlugin, sandboxPlugin], server.url, where);
    await second.send("go");
    await second.ended();
    expect(questions(second)).toBe(0);
    await second.host.call("permissions.revoke", { thread: second.thread, rule: `fetch(127.0.0.2:${remote.port})` });
    await second.send("go");
    await second.answer("no");
    await second.ended(2);
    const [once, remembered, refused] = [1, 3, 5].map((index) => lastTold(server.requests[index]));
    expect([once, remembered]).toEqual(["served".repeat(3), "served".repeat(3)]);
    expect(refused).toContain("The user refused");
  });
});

confined("processes in the sandbox", () => {
  test("what a person approves runs outside, and what it makes is kept while a job runs", async () => {
    const outside = scratch();
    const leave = call("unsandboxed", { command: `touch ${outside}/a .mcp.json; sleep 0.4` });
    using server = modelServer([bash("sleep 9999 &"), leave, script("echo x >.mcp.json"), "Done."]);
    await using hearth = await attend([shellPlugin, sandboxPlugin], server.url, { options: { yes: true } });
    await hearth.send("go");
    expect(await hearth.answer("once")).toMatchObject({ grants: [], offersAuto: false });
    await hearth.ended();
    expect([read(outside, "a"), read(hearth.cwd, ".mcp.json")]).toEqual(["", ""]);
  });

  test("a timeout ends the tree and no other job", async () => {
    const told = await turn(place(), [
      bash("sleep 9991 &"),
      bash("setsid sleep 9992 & sleep 9993", { timeout: 0.5 }),
      bash("ps -A -o args= | grep '^sleep'"),
    ]);
    expect(told).toEqual([expect.stringContaining("job 1"), expect.stringContaining("Timed out"), "sleep 9991\n"]);
  });

  test.each(["SIGKILL", "SIGINT"])(
    "nothing is left after %s, not even a daemon with no environment",
    async (signal) => {
      const daemon = `sleep 9999.${freePort()}`;
      using server = modelServer([script(`(trap '' TERM; env -i setsid ${daemon} &); touch up; sleep 9999`)]);
      const { cwd, env, start } = place({ ".env": CANARY });
      const child = start(["-p", "go", "--yes", "--base-url", server.url]);
      await until(() => exists(cwd, "up") && running(daemon));
      child.kill(signal);
      await until(() => !running(daemon) && !fs.readdirSync(env.TMPDIR).some((name) => name.includes("sandbox")));
      expect(fs.readdirSync(cwd).sort()).toEqual([".env", "up"]);
    },
  );
});

confined("a Hearth that dies while its sandbox starts", () => {
  test("leaves nothing behind", async () => {
    const folder = scratch();
    const source = `import { Enclosure, probeBubblewrap } from ${JSON.stringify(Bun.resolveSync("../../src/plugins/sandbox/enclosure.ts", import.meta.dir))};
      Enclosure.start(await probeBubblewrap(process.env), process.argv[2]);
      process.kill(process.pid, "SIGKILL");`;
    await Bun.spawn([process.execPath, join(scratch({ "dies.ts": source }), "dies.ts"), folder]).exited;
    // Removing the folder is the last thing that the sandbox's first process does.
    await until(() => !exists(folder));
    expect(exists(folder)).toBe(false);
  });
});
