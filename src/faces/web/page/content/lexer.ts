// The lexer's work grows with the square of a text's signs, depth or table size, so these have limits.
import { Lexer, type Token, Tokenizer } from "marked";

const DEEPEST = 12;
const MOST_COLUMNS = 64;
/** In one paragraph, item or cell. */
const MOST_SIGNS = 200;
const SIGN = /\*{1,3}|_{1,3}|~{1,2}|\[/g;
/** The line under a table's head. */
const TOO_WIDE = new RegExp(`(?:\\|[ \\t]*:?-+:?[ \\t]*){${MOST_COLUMNS + 1}}`);

class WithoutHtml extends Tokenizer {
  override html = (): undefined => undefined;
  override tag = (): undefined => undefined;
  /** A block is parsed on its own, so a link's definition stays in sight. */
  override def = (): undefined => undefined;
}

class Bounded extends Lexer {
  private depth = 0;

  override blockTokens(source: string, tokens?: Token[], clipped?: boolean): never {
    if (this.depth++ > DEEPEST) throw new RangeError("Nested too deeply");
    const all = super.blockTokens(source, tokens, clipped);
    this.depth--;
    return all as never;
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if ((source.match(SIGN)?.length ?? 0) <= MOST_SIGNS) return super.inlineTokens(source, tokens);
    tokens.push({ type: "text", raw: source, text: source });
    return tokens;
  }
}

/** Undefined for a block that is to be shown as it was written. */
export function lex(source: string, breaks = true): Token[] | undefined {
  if (TOO_WIDE.test(source)) return undefined;
  try {
    return new Bounded({ gfm: true, breaks, tokenizer: new WithoutHtml() }).lex(source);
  } catch {
    return undefined;
  }
}
