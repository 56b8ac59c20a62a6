import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, renameSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Checkout } from "../../src/plugins/workers/git/checkout.ts";
import { MOST_UPLOAD } from "../../src/plugins/workers/git/packs.ts";
import { Origin, sourceOf } from "../../src/plugins/workers/git/source.ts";
import { bare, remoteRun, repository, shell } from "../support/repositories.ts";
import { scratch } from "../support/scratch.ts";

const changes = (user, branch = "hearth/job") =>
  shell(user, `git diff --name-status --no-renames HEAD ${branch}`).split("\n");
const subjects = (user, branch = "hearth/job") => shell(user, `git log --format=%s ${branch}`).split("\n");
const commits = (from, to) => `for n in $(seq ${from} ${to}); do echo $n > n.txt; git add -A; git commit -qm c$n; done`;
const source = (cwd, env = bare) => sourceOf(cwd, bare.HOME, env);

/** The model acts, the worker dies, and another one ends the round. */
async function across(user, script) {
  const run = await remoteRun(user);
  run.sh(script);
  await run.save();
  await run.move();
  expect(await run.save()).toBeUndefined();
  await run.finish();
  expect(run.sh("git status -s; git fsck --no-dangling")).toBe("");
  shell(user, "git fsck");
  return run;
}

function cloneOf(upstream, flags) {
  const user = scratch();
  shell(upstream, "git config uploadpack.allowFilter true");
  shell(user, `git clone -q ${flags} file://${upstream} .`);
  return user;
}

describe("kinds of repository", () => {
  const EDIT = "echo two >> a.txt; git commit -qam mine; echo new > b.txt";

  test("a subfolder of a linked worktree with a detached HEAD, under a name with a colon", async () => {
    const made = repository("mkdir sub; echo one > a.txt; echo s > sub/s");
    const main = `${made}:é x`;
    renameSync(made, main);
    const linked = join(scratch(), "linked");
    shell(main, `git worktree add -q --detach ${linked}; cd ${linked}; ${commits(1, 1)}; echo dirty > a.txt`);
    const index = join(main, ".git/worktrees/linked/index");
    const before = await Bun.file(index).bytes();
    const run = await across(join(linked, "sub"), EDIT);
    expect(run.source).toMatchObject({ repository: join(main, ".git"), within: "sub", uncommitted: true });
    expect(await Bun.file(index).bytes()).toEqual(before);
    expect(subjects(main)).toEqual(["rest", "mine", "c1", "first"]);
    expect((await source(main)).uncommitted).toBe(false);
  });

  test("SHA-256", async () => {
    const user = repository(undefined, "--object-format=sha256");
    await across(user, `${EDIT}; git init -q nested; echo n > nested/n`);
    expect(changes(user)).toEqual(["M\ta.txt", "A\tb.txt", "A\tnested/n"]);
  });

  test("a shallow clone, also once it has been deepened", async () => {
    const upstream = repository();
    shell(upstream, `git branch old; ${commits(1, 3)}`);
    const user = cloneOf(upstream, "--depth 1");
    const { plan } = await across(user, EDIT);
    expect(subjects(user)).toEqual(["rest", "mine", "c3"]);
    shell(user, "git fetch -q --unshallow; git switch -qc side HEAD~3; touch side; git add -A; git commit -qm side");
    shell(user, "git switch -q main; git merge -q --no-edit side");
    const next = await remoteRun(user, { cache: plan.cache });
    expect(next.sh("git fsck --no-dangling; git log --format=%s")).toContain("first");
  });

  test("a partial clone gives its newest commit alone, and fetches nothing", async () => {
    const upstream = repository();
    shell(upstream, commits(1, 3));
    const user = cloneOf(upstream, "--filter=blob:none");
    const missing = () => shell(user, "git rev-list --objects --quiet --missing=print main");
    const before = missing();
    expect(before).not.toBe("");
    const run = await across(user, `${EDIT}; echo 1 > n.txt`);
    expect(run.sh("git log --format=%s")).toBe("rest\nmine\nc3");
    expect(changes(user)).toEqual(["M\ta.txt", "A\tb.txt", "M\tn.txt"]);
    expect(missing().split("\n")).toHaveLength(before.split("\n").length - 1);
  });

  test("odd names, symlinks, modes and bytes", async () => {
    const odd = `"$(printf 'a\\377\\n "b*')"`;
    const user = repository(
      `echo x > ${odd}; echo y > ./-f; ln -s nowhere link; mkdir d e; echo z > d/z; echo z > e/z; echo f > f; echo t > tool`,
    );
    const script = `echo more >> ${odd}; echo n > ${odd}2; ln -sf other link; chmod +x tool; printf '\\0\\1\\r\\n' > bin
      rm -r d f ./-f; ln -s e d; mkdir f; echo in > f/in`;
    await across(user, script);
    const expected = shell(user, `${script}; git add -A; git write-tree`);
    expect(shell(user, "git rev-parse hearth/job^{tree}")).toBe(expected);
  });

  test.each(["", "git add -A; git commit -qm mine"])("line ends of untouched files stay: %s", async (commit) => {
    const user = repository(
      `printf 'a\\r\\nb\\r\\n' | tee 'stale one.txt' auto.md > plain; printf 'a\\r\\nb\\n' > mixed.bat; printf 'a\\n' | tee run.bat > edit.bat
      git add -A; git commit -qm old; printf '*.txt text\\n*.bat eol=crlf\\n*.md text=auto\\n' > .gitattributes`.concat(
        "\ngit add .gitattributes; git commit -qm attributes; git config core.autocrlf true; git update-index --assume-unchanged *; touch z",
      ),
    );
    expect(shell(user, "git ls-files --eol 'stale one.txt'")).toStartWith("i/crlf");
    const run = await across(user, `touch -d 2001-01-01 *; printf 'a\\r\\nb\\r\\n' > edit.bat; ${commit}`);
    expect(changes(user)).toEqual(["M\tedit.bat"]);
    expect(shell(user, "git show hearth/job:edit.bat")).toBe("a\nb");
    expect(await Bun.file(join(run.plan.folder, "run.bat")).text()).toBe("a\r\n");
  });

  test("a file that is not in the encoding of its attributes is saved as it is", async () => {
    const user = repository("echo '*.rc working-tree-encoding=UTF-16' > .gitattributes");
    const run = await remoteRun(user);
    run.sh("echo plain > a.rc; printf '\\377\\376h\\0i\\0' > b.rc; echo c > c");
    await run.finish();
    expect(shell(user, "git show hearth/job:a.rc hearth/job:b.rc")).toBe("plain\nhi");
  });

  test("submodules and LFS pointers survive", async () => {
    const user =
      repository(`git -c protocol.file.allow=always submodule -q add ${repository()} lib; git clone -q ${repository()} stray
      echo '*.bin filter=lfs -text' > .gitattributes; echo 'version https://git-lfs.github.com/spec/v1' > big.bin`);
    shell(user, "git config filter.lfs.clean false; git config filter.lfs.required true; touch big.bin");
    await across(
      user,
      "touch big.bin; echo new > b.txt; git init -q lib; git -C lib -c user.name=m -c user.email=m@m commit -q --allow-empty -m x",
    );
    expect(changes(user)).toEqual(["A\tb.txt"]);
  });
});

describe("errors name their cause", () => {
  test("when a run is queued", async () => {
    await expect(source(scratch())).rejects.toThrow("needs a git repository");
    const empty = scratch();
    shell(empty, "git init -q");
    await expect(source(empty)).rejects.toThrow("has none yet");
    const user = repository();
    shell(user, "mkdir new; touch new/file");
    await expect(source(join(user, "new"))).rejects.toThrow("not in the newest commit");
    await expect(source(user, { ...bare, PATH: scratch() })).rejects.toThrow("needs git");
    const sparse = cloneOf(repository("mkdir d; echo d > d/d; echo a > a"), "--filter=blob:none --sparse");
    await expect(source(sparse)).rejects.toThrow("missing objects");
  });

  test("afterwards", async () => {
    const user = repository();
    shell(user, commits(1, 2));
    const { origin, source } = await remoteRun(user);
    const pack = () => origin.pack(source.base, [], join(scratch(), "pack"));
    const lose = (name) => shell(user, `rm -f .git/objects/$(git rev-parse ${name} | sed 's,..,&/,')`);
    lose("HEAD~:n.txt");
    await expect(pack()).rejects.toThrow("missing objects");
    lose("HEAD");
    await expect(pack()).rejects.toThrow("no longer has the commit");
    renameSync(user, `${user}-moved`);
    await expect(pack()).rejects.toThrow("moved or deleted");
    await origin.forget();
  });
});

describe("the cache", () => {
  test("is filled once, holds no checkpoint, and is not needed by a checkout", async () => {
    const user = repository("head -c 300000 /dev/urandom > big");
    const cache = scratch();
    const runs = await Promise.all([1, 2, 3, 4].map(() => remoteRun(user, { cache })));
    expect(runs.flatMap(({ downloads }) => downloads)).toHaveLength(1);
    runs[0].sh("echo private > private");
    await runs[0].save();
    await runs[0].move();
    shell(user, "echo more >> big; git commit -qam second");
    const next = await remoteRun(user, { cache });
    expect(next.downloads[0]).toBeLessThan(2000);
    expect(() => next.sh(`git cat-file -e ${runs[0].plan.checkpoint}`)).toThrow();
    shell(cache, "rm -rf ./*");
    expect(next.sh("git fsck; find .git -name alternates -o -type f -links +1; echo b > b")).toBe("");
    expect(await next.finish()).toBe("hearth/job");
  });

  test("is mended when it is damaged, and packed when it has grown", async () => {
    const user = repository();
    const { cache } = (await remoteRun(user)).plan;
    shell(cache, "chmod -R u+w .; truncate -s 40 sha1/objects/pack/*.pack");
    expect((await remoteRun(user, { cache })).sh("cat a.txt")).toBe("one");
    for (let n = 1; n <= 21; n++) {
      shell(user, commits(n, n));
      expect((await remoteRun(user, { cache })).sh("git fsck; cat n.txt")).toBe(`${n}`);
    }
    expect(readdirSync(join(cache, "sha1/objects/pack")).length).toBeLessThan(10);
  });
});

describe("a checkpoint", () => {
  test("holds only what is new, and sees an edit of the same size at once", async () => {
    const user = repository();
    const run = await remoteRun(user);
    run.sh("head -c 300000 /dev/urandom > big; for n in $(seq 150); do echo $n > f$n; done");
    expect(await run.save()).toBeGreaterThan(300000);
    for (const text of ["two", "one", "six"]) {
      writeFileSync(join(run.plan.folder, "a.txt"), `${text}\n`);
      expect(await run.save()).toBeLessThan(10000);
    }
    run.sh("git add -A; git commit -qm all");
    expect(await run.save()).toBeLessThan(10000);
    shell(user, "git gc -q --prune=now");
    await run.move();
    expect(run.sh("cat a.txt; git status -s")).toBe("six");
  });

  test("follows what is ignored and what is tracked all the same", async () => {
    const user = repository("echo one > a.txt; echo key > env; echo kept > old.log");
    const run = await remoteRun(user);
    run.sh("mkdir deps; echo d > deps/d");
    await run.save();
    run.sh(
      "printf 'deps\\nenv\\n*.log\\n' > .gitignore; git rm -q --cached env; echo f > forced.log; git add -f forced.log; echo l > local; echo local >> .git/info/exclude",
    );
    await run.save();
    await run.move();
    expect(await run.save()).toBeUndefined();
    run.sh("git commit -qm mine");
    await run.finish();
    expect(changes(user)).toEqual(["A\t.gitignore", "D\tenv", "A\tforced.log"]);
  });

  test.each(["", "git -c advice.addEmbeddedRepo=false add full; git commit -qm mine"])(
    "takes nested repositories as files: %s",
    async (commit) => {
      const user = repository();
      await across(
        user,
        `git init -q empty; git init -q empty/inner; echo i > empty/inner/i; git clone -q . full; echo '*.o' > full/.gitignore; touch full/x.o
      rm a.txt; git init -q a.txt; echo a > a.txt/a; ${commit}`,
      );
      expect(changes(user)).toEqual([
        "D\ta.txt",
        "A\ta.txt/a",
        "A\tempty/inner/i",
        "A\tfull/.gitignore",
        "A\tfull/a.txt",
      ]);
    },
  );

  const WHO = "-c user.name=m -c user.email=m@m";
  const DEEDS = {
    amend: "git commit -qa --amend -m other",
    reset: "git reset -q --soft HEAD~",
    "an orphan branch": "git checkout -q --orphan lone; git commit -qam lone",
    "a branch with no commit": "git checkout -q --orphan lone",
    "a merge in progress":
      "git stash -q; git switch -qc side; echo s > a.txt; git commit -qam s; git switch -q -; echo w > a.txt; git commit -qam w; ! git merge side; echo two > a.txt",
    "a staged file whose folder became a link":
      "printf 'out\\nreal\\n' > .git/info/exclude; mkdir out; touch out/x; git add -f out/x; mv out real; ln -s real out",
    "a stale lock": "touch .git/index.lock",
    "packed refs": "git commit -qam mine; git gc -q --prune=now",
    "a deleted .git": "rm -rf .git",
    "a new .git": `rm -rf .git; git init -q; git add -A; git ${WHO} commit -qm anew`,
    "a broken index and HEAD": "echo junk | tee .git/index > .git/HEAD",
    "pipes in .git": "rm .git/index .git/config .git/HEAD; mkfifo .git/index .git/config .git/HEAD pipe",
    "a commit that lacks objects":
      "git commit -qam mine; rm -f .git/objects/$(git rev-parse HEAD:a.txt | sed 's,..,&/,')",
    "a commit that fsck refuses": `git update-ref HEAD $(git cat-file commit HEAD | sed 's/^author .*/author nobody/' | git hash-object -t commit -w --literally --stdin)`,
    "a name that git forbids, and a file that cannot be read":
      "mkdir .GIT; touch .GIT/x; touch closed; [ $(id -u) = 0 ] && rm closed || chmod 0 closed",
  };

  test.each(Object.keys(DEEDS))("saves the files after %s", async (deed) => {
    const user = repository();
    shell(user, commits(1, 1));
    const run = await remoteRun(user);
    run.sh(`echo two > a.txt; ${DEEDS[deed]}`);
    await run.save();
    await run.finish();
    expect(changes(user)).toEqual(["M\ta.txt"]);
    expect(subjects(user).slice(-2)).toEqual(["c1", "first"]);
    run.sh(`rm -rf .GIT closed; git fsck; echo three > a.txt; git ${WHO} commit -qam next`);
    expect(await run.finish()).toBe("hearth/job");
    expect(subjects(user)[0]).toBe("next");
    await run.move();
    expect(run.sh("cat a.txt; git status -s")).toBe("three");
  });

  test("runs no program that the checkout names, and leaves its index", async () => {
    const user = repository(`echo one > a.txt; git -c protocol.file.allow=always submodule -q add ${repository()} lib`);
    const run = await remoteRun(user);
    const outside = scratch();
    const program = join(outside, "program");
    writeFileSync(program, `#!/bin/sh\ntouch ${outside}/ran\ncat`, { mode: 0o755 });
    const settings = `[core]\nfsmonitor=${program}\n[filter "x"]\nclean=${program}\nsmudge=${program}\n`;
    writeFileSync(join(outside, "included"), settings);
    run.sh(`git clone -q . nested; git clone -q . lib; echo two > a.txt; git commit -qam mine; echo three > a.txt
      for top in . nested lib; do echo '* filter=x' > $top/.gitattributes; git -C $top config include.path ${outside}/included; done
      for hook in post-index-change reference-transaction pre-commit; do cp ${program} .git/hooks/$hook; done
      git config core.worktree ${outside}`);
    const state = () => run.sh("cat .git/HEAD .git/refs/heads/work; cksum .git/index");
    const before = state();
    await run.save();
    expect(state()).toBe(before);
    await run.finish();
    expect(readdirSync(outside).sort()).toEqual(["included", "program"]);
    expect(shell(user, "git show hearth/job:a.txt hearth/job~:a.txt")).toBe("three\ntwo");
    run.sh("git status >/dev/null 2>&1 </dev/null || true");
    expect(existsSync(join(outside, "ran"))).toBe(true);
  });

  test.each([
    (other) =>
      `echo ${other}/.git/objects > .git/objects/info/alternates; cp ${other}/.git/refs/heads/main .git/refs/heads/work`,
    (other) =>
      `rm -rf .git/objects; ln -s ${other}/.git/objects .git/objects; cp ${other}/.git/refs/heads/main .git/refs/heads/work`,
    (other) => `rm -rf .git; ln -s ${other}/.git .git`,
  ])("neither reads nor writes another repository of the worker: %#", async (script) => {
    const [user, other] = [repository(), repository("echo private > private")];
    const state = () => shell(other, "find .git -type f | sort | xargs cksum");
    const before = state();
    const run = await remoteRun(user);
    run.sh(`${script(other)}; echo two > a.txt`);
    await run.save();
    await run.finish();
    expect(changes(user)).toEqual(["M\ta.txt"]);
    expect(() => shell(user, `git cat-file -e ${shell(other, "git rev-parse HEAD:private")}`)).toThrow();
    expect(state()).toBe(before);
  });

  test("whose answer was lost is made good by the next", async () => {
    const user = repository();
    const run = await remoteRun(user);
    run.sh("echo two > a.txt");
    await run.save();
    run.sh("echo lost > a.txt");
    const lost = await run.checkout.checkpoint();
    expect(await run.checkout.checkpoint()).toEqual(lost);
    for (const _ of [1, 2]) await run.origin.take(lost.file, lost.commit);
    run.sh("echo two > a.txt");
    expect(await run.save()).toBeGreaterThan(0);
    expect(existsSync(lost.file)).toBe(false);
    shell(user, "git gc -q --prune=now");
    await run.move();
    expect(run.sh("cat a.txt")).toBe("two");
    run.plan.checkpoint = lost.commit;
    await run.move();
    expect(run.sh("cat a.txt")).toBe("lost");
  });

  test("is not reopened when another worker has gone on, or it is gone", async () => {
    const run = await remoteRun(repository());
    const { folder } = run.plan;
    run.sh("echo kept > a.txt; git commit -qam mine; echo unsaved > b");
    run.checkout = await Checkout.reopen(run.plan, bare);
    await run.save();
    await run.move();
    expect(run.sh("cat a.txt b; echo on > b")).toBe("kept\nunsaved");
    await run.save();
    expect(await Checkout.reopen({ ...run.plan, folder }, bare)).toBeUndefined();
    run.sh("mkdir closed; touch closed/x; chmod 500 closed");
    await Checkout.remove(run.plan.folder);
    expect(readdirSync(join(run.plan.folder, ".."))).toEqual([]);
    expect(await Checkout.reopen(run.plan, bare)).toBeUndefined();
    await expect(run.checkout.checkpoint()).rejects.toThrow("is gone");
  });
});

describe("the server", () => {
  /** The user's repository has a branch that the run must not see. The upload is made in a copy of it. */
  async function forging() {
    const user = repository();
    shell(user, "git switch -qc secret; seq 1000 > secret; git add -A; git commit -qm secret; git switch -q main");
    const run = await remoteRun(user);
    const copy = join(scratch(), "copy");
    shell(user, `cp -R . ${copy}`);
    const file = join(scratch(), "upload");
    const upload = (script, pack = "printf '%s\\n^main\\n^secret\\n' $c | git pack-objects -q --revs --stdout") =>
      run.origin.take(file, shell(copy, `c=$(${script}); ${pack} > ${file}; echo $c`));
    return { user, run, file, upload };
  }
  const withEntry = (entry) => `git commit-tree -p main -m x $(printf "${entry}\\n" | git mktree --missing)`;

  test("refuses what only names other objects, is unsound or is no commit", async () => {
    const { user, run, file, upload } = await forging();
    const state = () => shell(user, "find .git -type f | sort");
    const before = state();
    const alone = "printf '%s\\n' $c $(git rev-parse $c^{tree}) | git pack-objects -q --stdout";
    for (const [script, pack, cause] of [
      ["git commit-tree -p secret -m x main^{tree}", undefined, "all that is new"],
      ["git rev-parse secret", undefined, "all that is new"],
      [withEntry("100644 blob $(git rev-parse secret:secret)\\tx"), alone, "all that is new"],
      [withEntry("100644 blob $(echo absent | git hash-object --stdin)\\tx"), alone, "refused"],
      [withEntry("100644 blob $(git rev-parse main:a.txt)\\t.git"), undefined, "hasDotgit"],
      ["git rev-parse main^{tree}", undefined, "does not hold the commit"],
      ["git tag -m t t main; git rev-parse t", undefined, "does not hold the commit"],
      ["git commit-tree -p main -m x main^{tree}", "echo junk", "refused"],
      ["echo secret", "true", "not the full id"],
      [
        "git switch -q --detach secret; echo 1001 >> secret; git commit -qam x; git rev-parse HEAD",
        "printf '%s\\n^secret\\n' $c | git pack-objects -q --revs --thin --stdout",
        "unresolved delta",
      ],
    ])
      await expect(upload(script, pack)).rejects.toThrow(cause);
    truncateSync(file, MOST_UPLOAD + 1);
    await expect(run.origin.take(file, run.source.base)).rejects.toThrow("may add 1.0 GiB");
    expect(state()).toBe(before);
  });

  test("takes a commit that names an old file of its own history", async () => {
    const user = repository();
    shell(user, commits(1, 2));
    const run = await remoteRun(user);
    const file = join(scratch(), "upload");
    const commit = run.sh(
      `c=$(git commit-tree -p HEAD -m back HEAD~^{tree}); echo $c | git pack-objects -q --stdout > ${file}; echo $c`,
    );
    await run.origin.take(file, commit);
    expect(await run.origin.deliver("job", commit)).toEqual({ branch: "hearth/job", commit });
  });

  test("serves and delivers nothing of another branch or run", async () => {
    const { user, run, file } = await forging();
    const other = await remoteRun(user);
    other.sh("echo other > a.txt");
    await other.save();
    const tag = shell(user, "git tag -m private t main; git rev-parse t");
    for (const commit of [shell(user, "git rev-parse secret"), other.plan.checkpoint, tag]) {
      await expect(run.origin.pack(commit, [], file)).rejects.toThrow("not a commit of this run");
      await expect(run.origin.deliver("job", commit)).rejects.toThrow("not a commit of this run");
    }
    await expect(run.origin.pack("--all", [], file)).rejects.toThrow("not the full id");
    await run.origin.pack(run.source.base, ["--not", "x\nsecret", "0".repeat(40)], file);
    expect(Bun.file(file).size).toBe(run.downloads[0]);
    await run.origin.forget();
    await other.move();
  });
});

describe("the branch", () => {
  async function delivered(user = repository(), thread = "thread") {
    const run = await remoteRun(user, { thread });
    let round = 0;
    const next = (name) => {
      run.sh(`echo ${round++} > round`);
      return run.finish(name);
    };
    return { user, run, next };
  }

  test.each([
    ["moved it", "git branch -f hearth/job main"],
    ["added to it", "git branch -f hearth/job $(git commit-tree -p hearth/job -m user main^{tree})"],
    ["deleted it", "git branch -qD hearth/job"],
    ["checked it out", "git switch -q hearth/job"],
    ["checked it out elsewhere", "git worktree add -q elsewhere hearth/job"],
    ["begun to rebase it", "! git rebase -q --exec false main hearth/job"],
  ])("is left alone once the user has %s", async (_, script) => {
    const { user, next } = await delivered();
    await next();
    const look = "git for-each-ref refs/heads/hearth/job; git status -s";
    shell(user, script);
    const before = shell(user, look);
    expect([await next(), await next()]).toEqual(["hearth/job-2", "hearth/job-2"]);
    expect(shell(user, look)).toBe(before);
    expect(subjects(user, "hearth/job-2")).toEqual(["rest", "rest", "rest", "first"]);
  });

  test("is the same after a kill, also for a later result", async () => {
    const { user, run, next } = await delivered();
    shell(user, "git branch hearth/JOB; git branch hearth/job-2/x");
    expect(await next()).toBe("hearth/job-3");
    expect(await new Origin(run.source, "thread", bare).deliver("job", run.delivered.commit)).toEqual(run.delivered);
    run.delivered = undefined;
    expect(await next()).toBe("hearth/job-3");
  });

  test("of each run is its own, even for the same commit", async () => {
    const { run } = await delivered();
    run.sh("echo two > a.txt");
    const commit = await run.checkout.result("same");
    const snapshot = await run.checkout.checkpoint();
    const all = await Promise.all(
      ["a", "A", "a/b", "../a"].map(async (thread) => {
        const origin = new Origin(run.source, thread, bare);
        await origin.take(snapshot.file, snapshot.commit);
        return (await origin.deliver("job", commit)).branch;
      }),
    );
    expect(all.sort()).toEqual(["hearth/job", "hearth/job-2", "hearth/job-3", "hearth/job-4"]);
  });

  test("has a valid name for any text, also beside a branch named hearth", async () => {
    const user = repository();
    const branchFor = async (name) => (await delivered(user, name)).next(name);
    expect(await branchFor("../-x y@{1}~^:?*[\\\n.lock")).toBe("hearth/x-y-1-lock");
    expect(await branchFor("…")).toBe("hearth/run");
    expect(await branchFor("v1.2 修正.")).toBe("hearth/v1.2-修正");
    expect(await branchFor("修".repeat(500))).toBe(`hearth/${"修".repeat(72)}`);
    const other = await delivered(repository());
    shell(other.user, "git branch hearth");
    expect([await other.next(), await other.next()]).toEqual(["hearth-job", "hearth-job"]);
  });

  test("only moves forward, although the model goes back", async () => {
    const { user, run, next } = await delivered();
    await next();
    const first = run.delivered;
    run.sh("git reset -q --hard HEAD~; echo other > a.txt; git commit -qam other");
    const rewritten = run.sh("git rev-parse HEAD");
    await run.save();
    await expect(run.origin.deliver("job", rewritten, first)).rejects.toThrow("does not descend");
    await run.move();
    expect(await run.finish()).toBe("hearth/job");
    expect(shell(user, "git rev-parse hearth/job~")).toBe(first.commit);
    expect(changes(user)).toEqual(["M\ta.txt"]);
  });

  test("is committed by the machine's user, or else by Hearth", async () => {
    const { user, run, next } = await delivered();
    await next();
    const HOME = scratch({ ".gitconfig": '[user]\nname = "A \\"B"\nemail = a@b\n[commit]\ngpgsign = true\n' });
    run.checkout = await Checkout.make(run.plan, run.download, { ...bare, HOME });
    shell(run.plan.folder, "git commit -q --allow-empty -m mine", { HOME });
    await next();
    expect(shell(user, "git log -3 --format=%ae hearth/job")).toBe("a@b\na@b\nhearth@localhost");
  });
});
