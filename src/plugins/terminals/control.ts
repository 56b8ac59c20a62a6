// tmux's control mode: commands go in as lines, and replies, output and notices come back on one stream.
import { HearthError } from "../../protocol/errors.ts";
import { within } from "../../protocol/waiting.ts";
import { shortId } from "../../store/ids.ts";
import { sendLine } from "../../workspace/watchdog.ts";
import { abandon, bounded, type Child, PATIENCE_MS, type Place } from "./places.ts";

/** A command's words. A list of commands among them is one that it runs, as `if-shell` does. */
export type Command = (string | number | Command[])[];

/** The client is attached; or the script that was to start it has found no server, or no tmux. */
export type Greeting = "ready" | "absent" | "none";
export const greet = (greeting: "absent" | "none"): string => `printf '\\n%%hearth ${greeting}\\n'`;

export interface Listener {
  /** One character for each byte, and controls and backslashes as octal escapes. */
  output(pane: string, escaped: string): void;
  notice(name: string, subject: string): void;
  closed(why: HearthError): void;
}

interface Request extends PromiseWithResolvers<string[][]> {
  blocks: string[][];
  error?: string;
}

const CLOSE_MS = 1000;

/** In these quotes and escapes, nothing means anything to tmux's parser. */
function word(value: Command[number]): string {
  if (typeof value === "number") return String(value);
  if (typeof value !== "string") return `{ ${line(value)} }`;
  const octal = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${value.replace(/[^ -~\x80-\uffff]|["$\\~]/g, octal)}"`;
}

const line = (commands: Command[]): string => commands.map((command) => command.map(word).join(" ")).join(" ; ");

export const unescaped = (text: string): string =>
  text.replace(/\\([0-3][0-7]{2})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));

export const utf8 = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

export class Control {
  /** Rejects when the place does not answer. */
  readonly greeting: Promise<Greeting>;
  readonly ended: Promise<void>;
  private readonly greeted = Promise.withResolvers<Greeting>();
  private readonly requests: Request[] = [];
  /** Printed after each request, since the number of its replies is not known. */
  private readonly fence = shortId(12);
  private block?: { guard: string; lines: string[] };
  private failure?: HearthError;
  private silence?: Timer;

  constructor(
    private readonly child: Child,
    private readonly place: Place,
    private readonly listener: Listener,
  ) {
    this.greeting = this.greeted.promise;
    this.expectAnswer(true);
    this.ended = this.read();
  }

  /**
   * The lines that each command printed, one character for each byte. tmux does nothing else between the commands, runs
   * none unless it has got them all, and stops at one that fails.
   */
  ask(...commands: Command[]): Promise<string[][]> {
    if (this.failure) return Promise.reject(this.failure);
    const request: Request = { ...Promise.withResolvers(), blocks: [] };
    if (this.requests.push(request) === 1) this.expectAnswer(true);
    sendLine(this.child, `${line(commands)}\ndisplay-message -p ${this.fence}\n`);
    return request.promise;
  }

  async close(): Promise<void> {
    Promise.try(() => this.child.stdin.end()).catch(() => {});
    if (!(await within(this.ended, CLOSE_MS))) this.giveUp("It did not let go.");
  }

  private expectAnswer(expected: boolean): void {
    clearTimeout(this.silence);
    if (expected) this.silence = setTimeout(() => this.giveUp(""), PATIENCE_MS);
  }

  private giveUp(why: string): void {
    abandon(this.child);
    this.fail(why);
  }

  private fail(why: string): void {
    if (this.failure) return;
    this.failure = this.place.unreachable(why);
    this.expectAnswer(false);
    for (const { reject } of [this.greeted, ...this.requests.splice(0)]) reject(this.failure);
    this.listener.closed(this.failure);
  }

  private async read(): Promise<void> {
    const complaint = bounded(this.child.stderr).catch(() => "");
    let rest = "";
    for await (const piece of this.child.stdout) {
      const lines = Buffer.from(piece.buffer, piece.byteOffset, piece.length).toString("latin1").split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      if (!this.failure) for (const text of lines) this.take(text);
    }
    this.fail((await within(complaint, CLOSE_MS)) ? await complaint : "");
  }

  private take(text: string): void {
    const { block } = this;
    if (block) {
      const failed = text === `%error ${block.guard}`;
      if (!failed && text !== `%end ${block.guard}`) return void block.lines.push(text);
      this.block = undefined;
      // The others are replies to the attaching itself, and to hooks.
      if (block.guard.endsWith(" 1")) this.reply(block.lines, failed);
      return;
    }
    const [name = "", subject = ""] = text.split(" ", 2);
    // A command that came before this would find no client.
    if (name === "%session-changed") this.greeted.resolve("ready");
    if (name === "%extended-output") this.listener.output(subject, text.slice(text.indexOf(" : ") + 3));
    else if (name === "%begin") this.block = { guard: text.slice(name.length + 1), lines: [] };
    else if (name === "%hearth") this.greeted.resolve(subject as Greeting);
    else this.listener.notice(name, subject);
  }

  private reply(lines: string[], failed: boolean): void {
    const [request] = this.requests;
    if (!request) return;
    if (failed) request.error ??= utf8(lines.join(" "));
    else if (lines.length !== 1 || lines[0] !== this.fence) request.blocks.push(lines);
    else {
      this.requests.shift();
      this.expectAnswer(this.requests.length > 0);
      if (request.error === undefined) request.resolve(request.blocks);
      else request.reject(new HearthError("tmux", `tmux refused: ${request.error}`));
    }
  }
}
