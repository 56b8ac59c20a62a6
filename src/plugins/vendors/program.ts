import type * as acp from "@agentclientprotocol/sdk/unstable";
import { HearthError } from "../../protocol/errors.ts";
import { lineReader, MOST_REQUEST_CHARS } from "../../protocol/rpc.ts";
import { oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import { shortId } from "../../store/ids.ts";
import type { Env } from "../../store/paths.ts";
import { ProcessTree } from "../../workspace/processes-tree.ts";
import { MARK, sendLine, startWatchdog } from "../../workspace/watchdog.ts";
import type { Start } from "./locate.ts";
import type { Row } from "./rows.ts";

const GRACE_MS = 200;
/** An agent that is left to end by itself saves its session first. */
const EXIT_MS = 1000;
const LAST_WORDS = 300;

function variablesOf({ env = {} }: Row, cwd: string): Record<string, string> {
  const filled = (value: unknown): string =>
    typeof value === "string"
      ? value.replaceAll("{cwd}", () => cwd)
      : JSON.stringify(value).replaceAll("{cwd}", () => JSON.stringify(cwd).slice(1, -1));
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, filled(value)]));
}

/** An agent's process and the connection to it. All that it has started ends with it, or with Hearth. */
export class Program {
  readonly agent: acp.ClientContext;
  /** Why it can be asked nothing more. */
  gone?: HearthError;
  private readonly child: Bun.Subprocess<"pipe", "pipe", "pipe">;
  private readonly tree: ProcessTree;
  private readonly connection: acp.ClientConnection;
  private ending?: Promise<void>;
  /** The end of its standard error, and of output that was no message. */
  private said = "";

  constructor(
    private readonly row: Row,
    start: Start,
    place: { cwd: string; env: Env },
    client: acp.ClientApp,
    /** Not through the library, which prints each notification that it does not know, and may reorder them. */
    private readonly notified: (method: string, params: unknown) => void,
  ) {
    const mark = shortId(8);
    const cwd = start.cwd ?? place.cwd;
    startWatchdog();
    const child = Bun.spawn(start.argv, {
      cwd,
      env: { ...place.env, PWD: cwd, ...variablesOf(row, place.cwd), ...start.env, [MARK]: mark },
      stdio: ["pipe", "pipe", "pipe"],
      detached: true,
    });
    this.child = child;
    this.tree = new ProcessTree(child.pid, `${MARK}=${mark}`);
    const readable = new ReadableStream<acp.AnyMessage>({ start: (messages) => this.listen(messages) });
    const writable = new WritableStream({ write: (message) => sendLine(child, `${JSON.stringify(message)}\n`) });
    this.connection = client.connect({ readable, writable });
    this.agent = this.connection.agent;
  }

  private listen(messages: ReadableStreamDefaultController<acp.AnyMessage>): void {
    const { child } = this;
    const keep = (line = ""): void => {
      this.said = `${this.said} ${line}`.slice(-LAST_WORDS);
    };
    const take = (line: string | undefined): void => {
      if (line === undefined) return void this.end("sent a message of over 32 MiB");
      try {
        const message = JSON.parse(line);
        if (message.jsonrpc !== "2.0" || this.gone) keep(line);
        else if ("id" in message) messages.enqueue(message);
        else this.notified(message.method, message.params);
      } catch {
        keep(line);
      }
    };
    const read = async (stream: ReadableStream<Uint8Array>, receive: (bytes: Uint8Array) => void): Promise<void> => {
      for await (const bytes of stream) {
        receive(bytes);
        // An agent that never pauses must not keep timers and keys waiting.
        await new Promise(setImmediate);
      }
      receive(Buffer.from("\n"));
    };
    const drained = Promise.allSettled([
      read(child.stdout, lineReader(take, MOST_REQUEST_CHARS)),
      read(child.stderr, lineReader(keep, MOST_REQUEST_CHARS)),
    ]);
    void child.exited.then(async (code) => {
      await within(drained, GRACE_MS);
      await this.end(child.signalCode ? `was ended by ${child.signalCode}` : `exited with code ${code}`);
    });
  }

  /** What still waits for an answer fails, and `gone` says that the program did `what`. */
  end(what = "was stopped"): Promise<void> {
    const { title, command } = this.row;
    const words = this.said.trim() && ` Its last words: ${oneLine(this.said, LAST_WORDS)}`;
    const advice = `Your message is kept. Check that ${command[0]} runs by itself, then say "continue".`;
    this.gone ??= new HearthError("agent_died", `${title} ${what}. ${advice}${words}`);
    this.ending ??= this.stop();
    return this.ending;
  }

  private async stop(): Promise<void> {
    this.connection.close(this.gone);
    Promise.try(() => this.child.stdin.end()).catch(() => {});
    await within(this.child.exited, EXIT_MS);
    await this.tree.end();
  }
}
