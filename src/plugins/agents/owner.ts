import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Thread } from "../../agent/thread.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import { localTime, oneLine } from "../../protocol/text.ts";
import { readProjectDocument } from "../../sdk/documents.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { awaitLock, tryLock } from "../../store/lock.ts";
import { disk } from "../../workspace/disk.ts";
import { trustedProgram } from "../../workspace/disk-git.ts";
import { attempt } from "../../workspace/look.ts";
import { supervise, waitFor } from "../../workspace/processes.ts";
import { isWithin } from "../../workspace/within.ts";
import {
  addLines,
  fileIn,
  handoffLine,
  type Learned,
  type Memory,
  newAmong,
  type Part,
  type Receipt,
  record,
  textOf,
} from "./memory.ts";
import { rewritten } from "./now.ts";

const GIT_SECONDS = 60;
const NEVER = new AbortController().signal;

/** An owner's long memory: three files in a git folder. */
export class OwnerFolder implements Memory {
  readonly parts: Part[] = [
    { name: "SOUL.md", heading: "SOUL.md, your charter", share: 1 / 12 },
    { name: "NOW.md", heading: "NOW.md, where your work stood", share: 1 / 10 },
    { name: "DOMAIN.md", heading: "DOMAIN.md, what you know", share: 1 / 10 },
  ].map((part) => ({ ...part, read: () => this.text(part.name) }));
  /** In the git directory, where no commit takes them along and a Hearth with another home finds them too. */
  private lockFiles = "";
  private runsHooks = false;

  private constructor(
    readonly folder: string,
    private readonly owner: string,
    private readonly thread: Thread,
  ) {}

  /** Takes the folder for this process, unless it is among those `held` already. */
  static async take(path: string, owner: string, thread: Thread, held: Map<string, Disposable>): Promise<OwnerFolder> {
    if (disk.kind(path) !== "folder")
      throw badUsage(`--memory: there is no folder ${path}. Make one with: git init ${path}`);
    const memory = new OwnerFolder(disk.realPath(path), owner, thread);
    const found = await memory.git(["rev-parse", "--absolute-git-dir", "--show-toplevel"], NEVER).catch((error) => {
      const { message } = toFailure(error);
      const reason = /not a git repository/.test(message)
        ? `is not in a git repository. Make it one with: git init ${path}`
        : `cannot be used: ${message}`;
      throw badUsage(`--memory: ${path} ${reason}`);
    });
    const [gitFolder = "", top = ""] = found.trim().split("\n").slice(-2);
    // Git runs outside the sandbox, so its hooks must be none that the model could have written.
    memory.runsHooks = !isWithin(top, thread.cwd) && !isWithin(thread.cwd, top);
    memory.lockFiles = join(gitFolder, `hearth-owner-${Bun.hash(memory.folder.slice(top.length)).toString(36)}`);
    if (!held.has(memory.folder)) held.set(memory.folder, memory.hold());
    return memory;
  }

  private hold(): Disposable {
    const lock = tryLock(`${this.lockFiles}.lock`);
    const holderFile = `${this.lockFiles}.holder`;
    if (!lock) {
      const holder = oneLine(attempt(() => readFileSync(holderFile, "utf8")) ?? "another Hearth", 500);
      throw new HearthError(
        "busy",
        `${this.folder} is held by ${holder}. End that one first, or name another folder with --memory.`,
      );
    }
    writeAtomic(
      holderFile,
      `${this.owner} (pid ${process.pid}, in ${this.thread.cwd}, since ${localTime(Date.now())})`,
    );
    return lock;
  }

  private text(name: string): string {
    return textOf(fileIn(this.folder, name), (path) => readProjectDocument(this.folder, path));
  }

  private async git(args: string[], signal: AbortSignal): Promise<string> {
    const { folder, owner, thread } = this;
    signal.throwIfAborted();
    const program = trustedProgram("git", thread.env, thread.cwd);
    if (!program) throw new Error("git is not installed");
    // Hearth may have been started by a hook of another repository.
    const inherited = Object.entries(thread.env).filter(([name]) => !/^GIT_(?!CONFIG_|EXEC_PATH)/.test(name));
    const config = [
      `user.name=${owner}`,
      "user.email=owner@hearth.invalid",
      "core.fsmonitor=false",
      // The owner has no key, and nobody may be there for a passphrase.
      "commit.gpgSign=false",
      ...(this.runsHooks ? [] : ["core.hooksPath=/dev/null"]),
    ];
    const argv = [program, ...config.flatMap((setting) => ["-c", setting]), ...args];
    const chunks: Uint8Array[] = [];
    const place = { cwd: folder, env: { ...Object.fromEntries(inherited), LANGUAGE: "en" } };
    const running = await supervise(argv, place, (chunk) => chunks.push(chunk));
    const ending = await waitFor(running, GIT_SECONDS * 1000, signal);
    const output = Buffer.concat(chunks).toString();
    if (ending.how === "exited" && ending.code === 0) return output;
    await running.stop();
    if (ending.how === "timeout") throw new Error(`git ${args[0]} did not end within ${GIT_SECONDS} s`);
    throw new Error(`git ${args[0]} ended with ${ending.code}${output ? `: ${oneLine(output, 300)}` : ""}`);
  }

  /** Commits those of the files that have changed, and nothing else that is staged. */
  private async commit(names: string[], subject: string, signal: AbortSignal): Promise<string[]> {
    const files = names
      .map((name) => fileIn(this.folder, name))
      .filter((path) => disk.kind(path))
      .map((path) => basename(path));
    if (files.length === 0) return [];
    await this.git(["add", "--force", "--", ...files], signal);
    if (!(await this.git(["diff", "--cached", "--name-only", "--", ...files], signal))) return [];
    await this.git(["commit", "--only", "--message", subject, "--", ...files], signal);
    return [`committed as ${(await this.git(["rev-parse", "--short", "HEAD"], signal)).trim()}`];
  }

  async save({ memories, corrections, handoff }: Learned, signal: AbortSignal): Promise<Receipt> {
    const receipt: Receipt = { saved: [], failures: [] };
    using _ = await awaitLock(`${this.lockFiles}.writing`, signal);
    const isRewritten =
      handoff && (await record(receipt, "NOW.md was NOT rewritten", () => this.rewriteNow(handoff, signal)));
    await record(receipt, "DOMAIN.md was NOT added to", async () => {
      const known = this.text("DOMAIN.md");
      const lines = [
        ...newAmong(memories, known),
        ...newAmong(corrections, known).map((text) => `Correction: ${text}`),
      ].map((text) => text.replace(/\s+/g, " "));
      addLines(
        fileIn(this.folder, "DOMAIN.md"),
        lines.map((line) => `- ${line}`),
      );
      return lines.map((line) => `DOMAIN.md: ${line}`);
    });
    if (receipt.saved.length === 0) return receipt;
    const subject = isRewritten ? `Hand off: ${oneLine(Object.values(handoff)[0] ?? "", 60)}` : "Add to DOMAIN.md";
    const isCommitted = await record(receipt, `${isRewritten ? "NOW.md" : "DOMAIN.md"} was NOT committed`, () =>
      this.commit(["NOW.md", "DOMAIN.md"], subject, signal),
    );
    return { ...receipt, isNowCommitted: isRewritten && isCommitted };
  }

  /** What the file held is committed first. Where that fails, it stays in the file, below the new text. */
  private async rewriteNow(handoff: Record<string, string>, signal: AbortSignal): Promise<string[]> {
    const before = this.text("NOW.md");
    const isSafe = await this.commit(["NOW.md"], "Keep NOW.md as it was", signal).then(
      () => true,
      () => false,
    );
    signal.throwIfAborted();
    const text = rewritten(before, { Updated: localTime(Date.now()), ...handoff }, isSafe);
    writeAtomic(disk.realPath(fileIn(this.folder, "NOW.md")), text);
    return [`NOW.md: ${handoffLine(handoff)}`];
  }
}
