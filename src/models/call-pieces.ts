import type { RawCall } from "../agent/model.ts";
import { type Fields, fieldsOf, isFields, parseJson, textOf } from "./loose-json.ts";
import { INCOMPLETE } from "./repair-json.ts";

/** A call that is still arriving, and how far its JSON has got. */
interface PartCall {
  index: unknown;
  id: string;
  name: string;
  args: string;
  depth: number;
  inString: boolean;
  escaped: boolean;
  /** The fragments as they came, once one was taken to hold the earlier ones again. */
  verbatim?: string;
  /** Opened by a repeat of the name before it, which means nothing unless arguments follow. */
  echo?: boolean;
}

type Piece = Pick<PartCall, "index" | "id" | "name" | "args">;

const isOpen = (call: PartCall): boolean => call.depth > 0 || call.inString;
const parses = (text: string): boolean => parseJson(text) !== undefined;
/** A fragment that was wrongly taken for a resend has thrown the count of brackets off. */
const isWhole = (call: PartCall): boolean =>
  !isOpen(call) && call.args.trim() !== "" && (!call.verbatim || parses(call.args));

function append(call: PartCall, text: string): void {
  call.args += text;
  for (const char of text) {
    if (call.escaped) call.escaped = false;
    else if (char === '"') call.inString = !call.inString;
    else if (call.inString) call.escaped = char === "\\";
    else if (char === "{" || char === "[") call.depth++;
    else if (char === "}" || char === "]") call.depth--;
  }
}

/** Puts streamed tool calls together. Servers omit, reuse and renew both `index` and `id`, so the JSON has a say too. */
export class CallPieces {
  private readonly calls: PartCall[] = [];

  constructor(private readonly toolNames: readonly string[]) {}

  get count(): number {
    return this.calls.length;
  }

  /** Takes one item of `tool_calls`, and returns the text that is new in it. */
  add(item: Fields): string {
    const { name, arguments: given } = fieldsOf(item.function ?? item);
    const args = typeof given === "string" ? given : given == null ? "" : JSON.stringify(given);
    const piece = { index: item.index ?? undefined, id: textOf(item.id).slice(0, 200), name: textOf(name), args };
    const owner = this.owner(piece);
    if (owner && isWhole(owner) && args && !this.isAnother(owner, piece)) {
      if (isWholeResend(owner, args)) return "";
      // An empty object as a placeholder, or a newer state of an object.
      if (owner.args === "{}" || (isFields(given) && !piece.name)) owner.args = "";
    }
    const call = owner && !this.isAnother(owner, piece) && !startsOver(owner, piece) ? owner : this.open(piece, owner);

    call.id ||= piece.id;
    const newName = piece.name.startsWith(call.name) ? piece.name.slice(call.name.length) : piece.name;
    call.name += newName;
    const cumulative = args.length >= call.args.length && call.args !== "" && args.startsWith(call.args);
    if (cumulative) call.verbatim ??= call.args;
    if (call.verbatim) call.verbatim += args;
    const newArgs = cumulative ? args.slice(call.args.length) : args;
    append(call, newArgs);
    return newName + newArgs;
  }

  /** The calls, once the reply has ended. `limited` says that the output limit ended it. */
  finish(limited: boolean): RawCall[] {
    const calls = this.calls.filter((call) => call.args || (call.name && !call.echo));
    return calls.map((call, position) => {
      // `{"a":` and then `{"a":1}` looks like a resend, but may have been nesting.
      const args = call.verbatim && !parses(call.args) && parses(call.verbatim) ? call.verbatim : call.args;
      const cutOff = limited && position === calls.length - 1 && !parses(args);
      const given = isOpen(call) && !parses(args) ? INCOMPLETE : args.trim() || "{}";
      const ownId = call.id && calls.findIndex((other) => other.id === call.id) === position;
      return { ...(ownId && { id: call.id }), name: call.name, args: given, ...(cutOff && { cutOff }) };
    });
  }

  /** The call that a piece points to. */
  private owner({ index, id, name }: Piece): PartCall | undefined {
    const indexed = this.calls.filter((call) => index === undefined || call.index === index);
    // Only a name opens a call under a new index while another is unfinished: some servers number every fragment.
    const candidates = indexed.length || name ? indexed : this.calls.filter((call) => !isWhole(call));
    return candidates.findLast((call) => id !== "" && call.id === id) ?? candidates.at(-1);
  }

  /** Whether the piece's name or id shows that it is not part of the call. */
  private isAnother(call: PartCall, { id, name, args }: Piece): boolean {
    if (!name || !call.name) return false;
    if (id && call.id && id !== call.id) return !isOpen(call) || name !== call.name || /^\s*(?:\{|$)/.test(args);
    if (name === call.name) return false;
    if (call.args) return true;
    const grown = name.startsWith(call.name) ? name : call.name + name;
    return this.toolNames.includes(call.name) && !this.toolNames.some((tool) => tool.startsWith(grown));
  }

  private open({ index, id, name }: Piece, before?: PartCall): PartCall {
    const echo = before?.name === name && (!id || id === before.id);
    const inherited = name ? "" : (before?.name ?? "");
    const call = { index, id, name: inherited, args: "", depth: 0, inString: false, escaped: false, echo };
    this.calls.push(call);
    return call;
  }
}

/** Whether the arguments are the call's own once more, as some servers send them at the end. */
function isWholeResend(call: PartCall, args: string): boolean {
  const value = parseJson(args);
  return isFields(value) && Bun.deepEquals(value, parseJson(call.args));
}

/** Whether a second call begins under the index and id of a finished one. */
function startsOver(call: PartCall, { name, args }: Piece): boolean {
  if (!call.name || !isWhole(call)) return false;
  return args ? args.trimStart().startsWith("{") : name !== "";
}
