import type { Chunk, RawCall } from "../../agent/model.ts";
import { grown } from "../../protocol/text.ts";
import { matchAt } from "../repair-json.ts";
import { BLANK_LIMIT, THINK_TAGS } from "../think-tags.ts";
import type { Read, Source } from "./bodies.ts";
import { isExample } from "./examples.ts";
import { finder, HEAD_LENGTH, LINE_MARKERS, MARKERS, startsLikeCall, UNDECIDED } from "./markers.ts";
import { Quoting } from "./quoting.ts";

const findInLine = finder([...MARKERS, ...Object.entries(THINK_TAGS).flat()]);
const findAtLineStart = finder(LINE_MARKERS);
const THINK_CLOSERS = Object.values(THINK_TAGS);
/** How much prose on each side of a call can show it to be an example. */
const CONTEXT_LENGTH = 300;
const BLANKS = /\s*/y;
/** A model that was not stopped after its call goes on to make up the result. */
const INVENTED_RESULT = /\s*(?:<\|?tool_response>|<\|observation\|>|\[TOOL_RESULTS\]|<｜tool▁output)/y;

/** How many characters were dealt with, or that it takes more text to know. */
type Step = number | typeof UNDECIDED;

/**
 * Separates the prose of a streamed answer from the calls written in it. Prose is passed on as it comes. From the
 * start of a call on, text is only collected, and is parsed once when the reply has ended.
 */
export class AnswerReader {
  calls: RawCall[] = [];
  /** The calls that no prose has followed, and where in the text the first of them began. */
  trailing?: { calls: number; offset: number };
  /** All that was written, while a lone closing think tag could still show it to have been reasoning. */
  private written: string | undefined = "";
  private reasoned = false;
  private spoken = false;
  /** Blank text waits for prose to follow it, as it is dropped before a call at the end. */
  private blank = "";
  /** The latest prose, back to the last call. */
  private recent = "";
  private exampleInLine = false;
  private quoting = new Quoting();
  private unread = "";
  /** Where `unread` begins in the whole text. */
  private offset = 0;
  private holding: "suspect" | "call" | undefined;
  private output: Chunk[] = [];

  constructor(private readonly offered: readonly string[]) {}

  /** Tells that reasoning has come some other way, so this text is the answer. */
  afterReasoning(): void {
    this.reasoned = true;
    this.written = undefined;
  }

  async push(text: string): Promise<Chunk[]> {
    const wasHolding = this.holding;
    this.unread += text;
    if (this.written !== undefined) this.written = grown(this.written, text);
    if (this.holding !== "call") await this.read();
    if (this.holding) this.output.push({ type: "calling", text: wasHolding ? text : this.unread });
    return this.output.splice(0);
  }

  async end(truncated: boolean): Promise<Chunk[]> {
    await this.read({ text: this.unread, truncated });
    if (this.calls.length === 0 && (this.spoken || !this.reasoned) && this.blank) this.emit(this.blank);
    return this.output.splice(0);
  }

  /** `source` is given once the reply has ended. */
  private async read(source?: Source): Promise<void> {
    const text = this.unread;
    const ended = source !== undefined;
    this.holding = undefined;
    let at = 0;
    while (at < text.length) {
      const char = text.charAt(at);
      let step: Step = 0;
      if (!this.spoken && !this.trailing && "{[`".includes(char)) step = await this.atUnmarked(at, source);
      if (step === 0 && !this.quoting.quoted) {
        const found = findInLine(text, at, ended) ?? (this.quoting.atLineStart && findAtLineStart(text, at, ended));
        if (found === UNDECIDED) break;
        if (found && found in THINK_TAGS) this.written = undefined;
        else if (found && THINK_CLOSERS.includes(found)) step = this.atThinkCloser(at, found, ended);
        else if (found) step = await this.atMarker(at, source);
      }
      if (step === UNDECIDED) break;
      if (step === 0) this.prose(char);
      at += step || 1;
    }
    this.unread = text.slice(at);
    this.offset += at;
  }

  private async atUnmarked(at: number, source?: Source): Promise<Step> {
    const head = this.unread.slice(at, at + HEAD_LENGTH);
    const likely = startsLikeCall(head, source !== undefined || head.length === HEAD_LENGTH);
    if (likely !== true) return likely || 0;
    const { mayBeUnmarked, readUnmarked } = await import("./formats.ts");
    if (!mayBeUnmarked(head, this.offered)) return 0;
    if (!source) return this.hold(head.length === HEAD_LENGTH ? "call" : "suspect");
    const read = readUnmarked(source, at, this.offered);
    return read ? this.accept(read, at) : 0;
  }

  private async atMarker(at: number, source?: Source): Promise<Step> {
    const text = this.unread;
    const { opensCall, readMarked } = await import("./formats.ts");
    if (!source) {
      if (text.length - at < HEAD_LENGTH) return this.hold("suspect");
      return opensCall(text, at) ? this.hold("call") : 0;
    }
    const read = readMarked(source, at);
    if (!read) return 0;
    let inLine = !this.quoting.atLineStart;
    // Calls that follow each other are all made, or all examples.
    while (read.calls.length > 0) {
      const gap = matchAt(BLANKS, text, read.end)?.[0] ?? "";
      const from = read.end + gap.length;
      const next = (findInLine(text, from, true) ?? findAtLineStart(text, from, true)) && readMarked(source, from);
      if (!next || next.calls.length === 0) break;
      inLine &&= !gap.includes("\n");
      for (const call of next.calls) read.calls.push(call);
      read.end = next.end;
    }
    const after = matchAt(INVENTED_RESULT, text, read.end) ? "" : text.slice(read.end, read.end + CONTEXT_LENGTH);
    const example = this.exampleInLine || isExample({ before: this.recent, after, inLine });
    if (read.calls.length > 0 && !example) return this.accept(read, at);
    for (const char of text.slice(at, read.end)) this.prose(char);
    this.exampleInLine = read.calls.length > 0;
    return read.end - at;
  }

  private atThinkCloser(at: number, closer: string, ended: boolean): Step {
    if (this.written === undefined) return 0;
    // Set off like a word in a sentence, the tag is being talked about.
    if (/[ "'(]$/.test(this.recent)) {
      const next = this.unread[at + closer.length];
      if (next === undefined && !ended) return UNDECIDED;
      if (next !== "\n") return 0;
    }
    this.output.push({ type: "draft", text: "", reasoning: this.written.slice(0, this.offset + at).trim() });
    this.afterReasoning();
    this.calls = [];
    this.trailing = undefined;
    this.spoken = false;
    this.quoting = new Quoting();
    this.recent = "";
    this.exampleInLine = false;
    return closer.length;
  }

  private hold(what: "suspect" | "call"): Step {
    this.holding = what;
    return UNDECIDED;
  }

  private accept({ calls, end }: Read, at: number): number {
    this.trailing ??= { calls: this.calls.length, offset: this.offset + at };
    for (const call of calls) this.calls.push(call);
    this.blank = "";
    this.recent = "";
    return (matchAt(INVENTED_RESULT, this.unread, end) ? this.unread.length : end) - at;
  }

  private prose(char: string): void {
    this.quoting.add(char);
    this.recent = (this.recent.length < 2 * CONTEXT_LENGTH ? this.recent : this.recent.slice(-CONTEXT_LENGTH)) + char;
    if (char === "\n") this.exampleInLine = false;
    if (char.trim() === "" && this.blank.length < BLANK_LIMIT) {
      this.blank += char;
      return;
    }
    const leading = !this.spoken && (this.reasoned || this.calls.length > 0);
    this.emit(leading ? char : this.blank + char);
    this.blank = "";
    this.spoken = true;
    this.trailing = undefined;
  }

  private emit(text: string): void {
    const last = this.output.at(-1);
    if (last?.type === "text") last.text += text;
    else this.output.push({ type: "text", text });
  }
}

/** The calls with which reasoning ends, and the reasoning without them. Earlier ones were only being considered. */
export async function callsEnding(reasoning: string, truncated: boolean): Promise<{ calls: RawCall[]; rest: string }> {
  // With no tools offered, only marked calls count.
  const reader = new AnswerReader([]);
  reader.afterReasoning();
  await reader.push(reasoning);
  await reader.end(truncated);
  const { calls, trailing } = reader;
  return { calls: trailing ? calls.slice(trailing.calls) : [], rest: reasoning.slice(0, trailing?.offset).trimEnd() };
}
