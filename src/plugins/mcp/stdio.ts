import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { within } from "../../protocol/waiting.ts";
import { shortId } from "../../store/ids.ts";
import type { Env } from "../../store/paths.ts";
import { disk } from "../../workspace/disk.ts";
import { ProcessTree } from "../../workspace/processes-tree.ts";
import { MARK, sendLine, startWatchdog } from "../../workspace/watchdog.ts";
import type { Definition } from "./definition.ts";
import { FLOODED, type Link, MOST_MESSAGE_BYTES } from "./link.ts";

const GRACE_MS = 200;

async function readText(stream: ReadableStream<Uint8Array>, take: (text: string) => void): Promise<void> {
  const decoder = new TextDecoder();
  for await (const chunk of stream) {
    take(decoder.decode(chunk, { stream: true }));
    // A server that never pauses must not keep timers and keys waiting.
    await new Promise(setImmediate);
  }
}

/** The SDK's own transport ends only the first process, and `npx` or `uvx` is never the server itself. */
export class ProcessTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  private running?: { child: Bun.Subprocess<"pipe", "pipe", "pipe">; tree: ProcessTree };
  private closing?: Promise<void>;
  private partial = "";
  private sinceMessage = 0;

  constructor(
    private readonly definition: Definition,
    private readonly env: Env,
    private readonly link: Link,
  ) {}

  async start(): Promise<void> {
    const { argv, cwd, env } = this.definition;
    if (disk.kind(cwd) !== "folder") throw new Error(`there is no folder ${cwd}`);
    const mark = shortId(8);
    startWatchdog();
    const child = Bun.spawn(argv, {
      cwd,
      env: { ...this.env, PWD: cwd, ...env, [MARK]: mark },
      stdio: ["pipe", "pipe", "pipe"],
      detached: true,
    });
    this.running = { child, tree: new ProcessTree(child.pid, `${MARK}=${mark}`) };
    const drained = Promise.allSettled([
      readText(child.stdout, (text) => this.receive(text)),
      readText(child.stderr, (text) => this.link.log.write(text)),
    ]);
    void child.exited.then(async (code) => {
      await within(drained, GRACE_MS);
      this.link.fail(child.signalCode ? `was ended by ${child.signalCode}` : `exited with code ${code}`);
    });
  }

  private receive(text: string): void {
    this.sinceMessage += text.length;
    if (this.sinceMessage > MOST_MESSAGE_BYTES) this.link.fail(FLOODED);
    if (this.closing) return;
    const lines = text.split("\n");
    lines[0] = this.partial + lines[0];
    this.partial = lines.pop() ?? "";
    const stray = lines.filter((line) => !this.deliver(line));
    if (stray.length > 0) this.link.log.write(`${stray.join("\n")}\n`);
  }

  /** False for a line that is no message, such as a banner. */
  private deliver(line: string): boolean {
    if (!line.includes('"jsonrpc"')) return false;
    try {
      this.onmessage?.(deserializeMessage(line));
    } catch {
      return false;
    }
    this.sinceMessage = 0;
    return true;
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.running) sendLine(this.running.child, serializeMessage(message));
  }

  close(): Promise<void> {
    this.closing ??= Promise.resolve().then(() => this.end());
    return this.closing;
  }

  private async end(): Promise<void> {
    this.onclose?.();
    if (!this.running) return;
    const { child, tree } = this.running;
    Promise.try(() => child.stdin.end()).catch(() => {});
    await within(child.exited, GRACE_MS);
    await tree.end();
  }
}
