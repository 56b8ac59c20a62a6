import { isLike, nearest } from "../../protocol/text.ts";
import { type Fault, type Program, spelling } from "./messages.ts";

const MOST_CHARACTERS = 1 << 20;
const WORD = /(?<![\w$])[A-Za-z_$][\w$]*/g;
const FENCE = /^(\s*)```\w*(\r?\n[\s\S]*\n)```\s*$/;
const DASHED_CALL = /\btools\.(\w+-[\w-]+)(?=\()/g;
const FREE = "$free$";

/** A call as notes spell it out, which a model with no other tool may copy as it stands. */
const QUOTED_USE = /^\s*(?:use\s*)?(\{\s*"tool"\s*:.*\})\s*$/s;

const NO_MODULES =
  "There are no modules, files, processes or network here; call tools.read, tools.bash and the others.";
const HOST_NAMES = /^(require|import|module|exports|fs|path|os|process|child_process|fetch|Bun|Deno|Buffer|__dirname)$/;
const HOST_GLOBAL = /\bglobalThis\W+(require|process|fetch|Bun|Deno)\b/;

export interface Prepared {
  /** An expression whose value is the program as an async function. */
  code: string;
  /** The line of the source that a line of `code` came from. */
  sourceLine(line: number): Promise<number>;
}

/** A macro would run outside the sandbox. Bun takes `macro: false`, though its types do not say so. */
const OPTIONS = { macro: false as never, deadCodeElimination: false, target: "browser" } as const;

function transpile(code: string, loader: "js" | "ts", define: Record<string, string> = {}): string {
  return new Bun.Transpiler({ ...OPTIONS, loader, define }).transformSync(code);
}

function isJavaScript(code: string, stripped: string): boolean {
  try {
    // `new Set<string>(list)` parses as both, with two meanings.
    return transpile(code, "js") === stripped;
  } catch {
    return false;
  }
}

/** Small models send a shell command as it stands. It is never run on that guess. */
function otherLanguage(source: string): string {
  const [, program] = /^([\w./-]+) [^=\n][^\n]{0,200}$/.exec(source) ?? [];
  if (!program || !(program.startsWith("./") || Bun.which(program))) return "Write JavaScript or TypeScript.";
  return `To run a command, send this source: return (await tools.bash({command: ${JSON.stringify(source)}})).text`;
}

function syntaxFault(error: unknown, source: string): Fault {
  const { message, position } = (error instanceof AggregateError ? error.errors[0] : error) as BuildMessage;
  const lines = source.split("\n");
  const line = Math.min(position?.line ?? 1, lines.length);
  const hint = /^\s*(import|export)\b/.test(lines[line - 1] ?? "") ? NO_MODULES : otherLanguage(source.trim());
  return { phase: "syntax", message, line, hint };
}

function unknownName(name: string, { tools, alone }: Program, known: readonly string[]): Omit<Fault, "phase"> {
  const prefix = alone ? "tools." : "";
  const otherTools = `To change a file call ${prefix}edit, and to run one call ${prefix}bash.`;
  const message = `${name} is not defined`;
  if (tools.includes(name)) return { message, hint: `Write tools.${name}.` };
  if (HOST_NAMES.test(name)) return { message, hint: `${NO_MODULES} ${otherTools}` };
  if (/^set(Timeout|Interval)$/.test(name)) return { message, hint: "There are no timers; run sleep with tools.bash." };
  const [likely = ""] = nearest(name, known);
  return {
    message,
    hint: isLike(name, likely) ? `Declare it, or did you mean ${likely}?` : `Declare it. ${otherTools}`,
  };
}

export function unknownTool(name: string, { tools }: Program): Omit<Fault, "phase"> {
  return { message: `there is no tool named ${name}`, hint: `Tools: ${nearest(name, tools).slice(0, 12).join(", ")}.` };
}

/** The tools that are called as `tools["name"](...)`, or taken out as in `const { name } = tools`. */
function toolsByOtherWays(marked: string): string[] {
  const quoted = [...marked.matchAll(/\$free\$tools\["([\w-]+)"\]\(/g)].map(([, name = ""]) => name);
  const lists = [...marked.matchAll(/\{([\w\s,:]+)\} = \$free\$tools[;,]/g)].map(([, names = ""]) => names);
  return [...quoted, ...lists.flatMap((names) => names.replace(/:\s*\w+/g, "").match(WORD) ?? [])];
}

/** The transpiler's `define` replaces a name only where no scope declares it, which marks the free names for us. */
function checkNames(code: string, program: Program, globals: ReadonlySet<string>): Fault | undefined {
  const words = new Set(code.match(WORD));
  const suspects = [...words].filter((word) => word === "tools" || !globals.has(word));
  const marked = transpile(code, "ts", Object.fromEntries(suspects.map((word) => [word, FREE + word])));
  const uses = [...marked.matchAll(/(typeof |for \()?\$free\$([\w$]+)(?:\.([\w$]+)|( = ))?/g)];
  // A name that is tested with typeof, or made by assigning to it, may well work.
  const excused = new Set(uses.filter(([, before, , , assigned]) => before || assigned).map(([, , name]) => name));
  for (const [, name] of code.matchAll(/\bglobalThis\.([\w$]+)/g)) excused.add(name);
  const fault = (problem: Omit<Fault, "phase">, text: string): Fault => {
    const use = new RegExp(`(?<![\\w$])${RegExp.escape(text)}(?![\\w$])`);
    const line = code.split("\n").findIndex((one) => use.test(one) && !one.trimStart().startsWith("//")) + 1;
    return { phase: "names", ...problem, line: line || undefined };
  };
  for (const name of toolsByOtherWays(marked)) {
    if (!program.spellings.has(spelling(name))) return fault(unknownTool(name, program), name);
  }
  for (const [, before, name = "", member] of uses) {
    if (name === "tools") {
      const missing = member && !before && !program.spellings.has(spelling(member));
      if (missing) return fault(unknownTool(member, program), `tools.${member}`);
    } else if (!excused.has(name) && words.has(name)) {
      const free = new Set(uses.map((use) => use[2]));
      const known = [...words, ...globals].filter((word) => !free.has(word));
      return fault(unknownName(name, program, known), name);
    }
  }
  return undefined;
}

/** The transpiler makes no source map, but it keeps words in order, so aligning them finds the line. */
async function alignLine(source: string, code: string, line: number): Promise<number> {
  const { diffArrays } = await import("diff");
  const wordsOf = (text: string): { word: string; line: number }[] =>
    text.split("\n").flatMap((one, index) => (one.match(WORD) ?? []).map((word) => ({ word, line: index + 1 })));
  const [written, emitted] = [wordsOf(source), wordsOf(code)];
  const changes = diffArrays(written, emitted, { comparator: (a, b) => a.word === b.word, timeout: 500 }) ?? [];
  let passed = 0;
  for (const { added, removed, value } of changes) {
    if (added) continue;
    // Words that both have are given as the second list holds them. A line's last word is the least ambiguous.
    const at = removed ? -1 : value.findLastIndex((word) => word.line === line);
    if (at >= 0) return written[passed + at]?.line ?? 0;
    passed += value.length;
  }
  return 0;
}

/** Checks a program and strips its types. JavaScript runs as it was written, so its lines are exact. */
export function prepare(program: Program, globals: ReadonlySet<string>): Prepared | Fault {
  const prepared = prepareAsWritten(program, globals);
  if (!("phase" in prepared)) return prepared;
  // Models write a name with a dash after a dot, where it is a subtraction.
  const source = program.source.replace(DASHED_CALL, (_, name: string) => `tools.${name.replaceAll("-", "_")}`);
  return source === program.source ? prepared : prepareAsWritten({ ...program, source }, globals);
}

function prepareAsWritten(program: Program, globals: ReadonlySet<string>): Prepared | Fault {
  if (program.source.length > MOST_CHARACTERS) {
    return { phase: "syntax", message: `the source has more than ${MOST_CHARACTERS} characters` };
  }
  const source = program.source
    .replace(FENCE, "$1$2")
    .replace(QUOTED_USE, "return (await tools.use($1)).text")
    .replace(/^#!.*/, "");
  const code = `(async function () {${source}\n})`;
  let stripped: string;
  try {
    stripped = transpile(code, "ts");
  } catch (error) {
    return syntaxFault(error, source);
  }
  const fault = checkNames(code, program, globals);
  if (fault) return fault;
  if (isJavaScript(code, stripped)) return { code, sourceLine: async (line) => line };
  return { code: stripped, sourceLine: (line) => alignLine(code, stripped, line) };
}

/** For errors that only running finds. */
export function hintFor(message: string, source: string): string {
  if (/call stack/.test(message)) return "Look for endless recursion.";
  if (/load module|(require|process|module|exports) is not defined/.test(message) || HOST_GLOBAL.test(source))
    return NO_MODULES;
  if (/^TypeError: (cannot read|not a function|value is not iterable)/.test(message))
    return "await tools.NAME({...}) gives {text, data, truncated}.";
  return "Mend the program, and run only what is left to do.";
}
