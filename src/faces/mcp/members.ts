import { outcomeOf } from "../../client/subcommand.ts";
import type { Member, Waited } from "../../plugins/fleet/contract.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { FlagValues, Host, ResultOf } from "../../protocol/methods.ts";
import { count, oneLine } from "../../protocol/text.ts";
import type { Bounds } from "./bounds.ts";
import { answerOf, type Report } from "./report.ts";

/** So that a client which gives up on a silent call hears something. */
const HEARTBEAT_MS = 5000;

export interface Spawning {
  name?: string;
  cli?: string;
  prompt?: string;
  folder?: string;
  worktree?: boolean;
  key?: string;
}

/** The fleet's members that callers have spawned. All is done by `hearth fleet`'s own verbs. */
export class Members {
  /** Spawns go one at a time, so that no two take the last place. */
  private admitted: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly host: Host,
    private readonly bounds: Bounds,
  ) {}

  /** Whether it is the id of one that was spawned from the server's folder. */
  async has(id: string): Promise<boolean> {
    return (await this.recorded()).includes(id);
  }

  /** With none ever spawned, no server is started to ask. */
  async list(): Promise<Member[]> {
    const ids = await this.recorded();
    return ids.length === 0 ? [] : (await this.run<Member[]>("list", [])).filter(({ id }) => ids.includes(id));
  }

  spawn({ name, cli = "hearth", prompt, folder, worktree, key }: Spawning): Promise<Report> {
    const { bounds } = this;
    const report = this.admitted.then(async (): Promise<Report> => {
      const cwd = bounds.folder(folder);
      const options = await bounds.memberOptions(cwd, cli);
      const alive = (await this.list()).filter(({ state }) => state !== "exited");
      const again = key !== undefined && alive.some((member) => member.name === name);
      if (alive.length >= bounds.settings.mcpServeTasks && !again) {
        const advice = `Call stop for one of: ${alive.map(({ id }) => id).join(", ")}`;
        throw new HearthError("too_many", `With ${count(alive.length, "member")}, the limit is reached (--mcp-serve-tasks). ${advice}`);
      }
      const flags = { cli, ...(name && { name }), ...(worktree && { worktree: true as const }), ...this.keyed(key) };
      const run = { group: "fleet", verb: "spawn", words: prompt ? [prompt] : [], cwd, flags, options };
      const { id } = (await outcomeOf(this.host, run)).data as Member;
      await this.recorded(id);
      return { thread: id, status: prompt ? "working" : "done", detail: prompt ? "Call wait for the answer." : "Call send." };
    });
    this.admitted = report.catch(() => {});
    return report;
  }

  async send(id: string, text: string, key?: string): Promise<Report> {
    await this.requireRights(id);
    await this.run("send", [id, text], this.keyed(key));
    return { thread: id, status: "working", detail: "Call wait for the answer." };
  }

  async wait(id: string, seconds: number, signal?: AbortSignal, progress?: (message: string) => void): Promise<Report> {
    using cleanUp = new DisposableStack();
    if (progress) cleanUp.adopt(setInterval(progress, HEARTBEAT_MS, "Working"), clearInterval);
    const [waited] = await this.run<Waited[]>("wait", [id], { timeout: seconds.toFixed(3) }, signal);
    const detail = waited?.detail && oneLine(waited.detail, 300);
    if (!waited || waited.state === "working") return { thread: id, status: "working", detail: detail ?? "Call wait for the answer." };
    if (waited.state === "blocked")
      return { thread: id, status: "asking", detail: `It waits for the user, who answers in \`hearth fleet\`: ${detail ?? ""}` };
    const status = waited.state === "exited" ? "stopped" : waited.failed ? "failed" : "done";
    return { thread: id, status, answer: answerOf(await this.read(id)), detail };
  }

  async read(id: string): Promise<string> {
    return (await this.run<ResultOf<"fleet.read">>("read", [id])).text;
  }

  async interrupt(id: string): Promise<Report> {
    await this.run("interrupt", [id]);
    return { thread: id, status: "interrupted", detail: "Call send to go on." };
  }

  async stop(id: string): Promise<Report> {
    await this.run("stop", [id]);
    return { thread: id, status: "stopped" };
  }

  /** Mail that starts no turn, so it needs no rights over the recipient. */
  post(to: string, text: string): Promise<{ id: string }> {
    return this.run("post", [to, text]);
  }

  async inbox(done: string[] = []): Promise<Pick<ResultOf<"fleet.inbox">, "letters">> {
    if (done.length > 0) await this.run("ack", done);
    return { letters: (await this.run<ResultOf<"fleet.inbox">>("inbox", [])).letters };
  }

  /** A member keeps the rights that it was spawned with, which another server of this folder may have given it. */
  private async requireRights(id: string): Promise<void> {
    if ((await this.recorded(undefined, this.bounds.fingerprint)).includes(id)) return;
    throw new HearthError("refused", "That member was spawned under other flags or settings than this server's. Spawn a new one.");
  }

  /** A caller's key must not find what someone else did under the same one. */
  private keyed(key?: string): FlagValues {
    return key ? { key: `mcp:${this.bounds.root}:${this.bounds.fingerprint}:${key}` } : {};
  }

  private async recorded(add?: string, rights = ""): Promise<string[]> {
    const { root: folder, fingerprint } = this.bounds;
    if (add) await this.host.call("mcp.tasks", { folder, list: `members ${fingerprint}`, add });
    return this.host.call("mcp.tasks", { folder, list: `members ${rights}`, add });
  }

  private async run<Data>(verb: string, words: string[], flags: FlagValues = {}, signal?: AbortSignal): Promise<Data> {
    const run = { group: "fleet", verb, words, cwd: this.bounds.root, flags: flags as Record<string, string> };
    return (await outcomeOf(this.host, run, signal)).data as Data;
  }
}
