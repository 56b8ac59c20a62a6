import { outcomeOf } from "../../client/subcommand.ts";
import type { Member, Waited } from "../../plugins/fleet/contract.ts";
import { HearthError } from "../../protocol/errors.ts";
import { lane } from "../../protocol/lane.ts";
import type { Host, ResultOf } from "../../protocol/methods.ts";
import { count, oneLine } from "../../protocol/text.ts";
import type { Bounds } from "./bounds.ts";
import { answerOf, HEARTBEAT_MS, type Report } from "./report.ts";

export interface Spawning {
  name?: string;
  cli?: string;
  prompt?: string;
  folder?: string;
  worktree?: boolean;
}

/** The fleet's members that callers have spawned. All is done by `hearth fleet`'s own verbs. */
export class Members {
  /** Spawns go one at a time, so that no two take the last place. */
  private readonly admit = lane();

  constructor(
    private readonly host: Host,
    private readonly bounds: Bounds,
  ) {}

  async has(id: string): Promise<boolean> {
    return (await this.recorded()).includes(id);
  }

  /** With none ever spawned, no server is started to ask. */
  async list(): Promise<Member[]> {
    const ids = await this.recorded();
    return ids.length === 0 ? [] : (await this.run<Member[]>("list", [])).filter(({ id }) => ids.includes(id));
  }

  spawn({ name, cli = "hearth", prompt, folder, worktree }: Spawning): Promise<Report> {
    const { bounds } = this;
    return this.admit(async (): Promise<Report> => {
      const cwd = bounds.folder(folder);
      const options = await bounds.memberOptions(cwd, cli);
      const alive = (await this.list()).filter(({ state }) => state !== "exited");
      if (alive.length >= bounds.settings.mcpServeTasks) {
        const advice = `Call stop for one of: ${alive.map(({ id }) => id).join(", ")}`;
        throw new HearthError(
          "too_many",
          `With ${count(alive.length, "member")}, the limit is reached (--mcp-serve-tasks). ${advice}`,
        );
      }
      const flags = {
        cli,
        bounded: true as const,
        ...(name && { name }),
        ...(worktree && { worktree: true as const }),
      };
      const run = { group: "fleet", verb: "spawn", words: prompt ? [prompt] : [], cwd, flags, options };
      const { id } = (await outcomeOf(this.host, run)).data as Member;
      await this.recorded(id);
      return {
        thread: id,
        status: prompt ? "working" : "done",
        detail: prompt ? "Call wait for the answer." : "Call send.",
      };
    });
  }

  async send(id: string, text: string): Promise<Report> {
    await this.run("send", [id, text]);
    return { thread: id, status: "working", detail: "Call wait for the answer." };
  }

  async wait(id: string, seconds: number, signal?: AbortSignal, progress?: (message: string) => void): Promise<Report> {
    using cleanUp = new DisposableStack();
    if (progress) cleanUp.adopt(setInterval(progress, HEARTBEAT_MS, "Working"), clearInterval);
    const [waited] = await this.run<Waited[]>("wait", [id], { timeout: seconds.toFixed(3) }, signal);
    const detail = waited?.detail && oneLine(waited.detail, 300);
    if (!waited || waited.state === "working")
      return { thread: id, status: "working", detail: detail ?? "Call wait for the answer." };
    if (waited.state === "blocked")
      return {
        thread: id,
        status: "asking",
        detail: `It waits for the user, who answers in \`hearth fleet\`: ${detail ?? ""}`,
      };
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

  /** A member keeps the rights that it was spawned with, so a server with other flags has other members. */
  private recorded(add?: string): Promise<string[]> {
    return this.host.call("mcp.tasks", { folder: this.bounds.root, list: `members ${this.bounds.launch}`, add });
  }

  private async run<Data>(
    verb: string,
    words: string[],
    flags: Record<string, string> = {},
    signal?: AbortSignal,
  ): Promise<Data> {
    const run = { group: "fleet", verb, words, cwd: this.bounds.root, flags };
    return (await outcomeOf(this.host, run, signal)).data as Data;
  }
}
