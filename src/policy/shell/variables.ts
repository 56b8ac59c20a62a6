import type { SyntaxNode } from "unbash";
import { isKnown, UNKNOWN } from "./usage.ts";

/** Variables that change which code a program runs, or how the shell reads what follows. */
const STEERING = [
  /^(?:LD_|DYLD_|GIT_|BASH|XDG_|LESS|PERL|RUBY|BUN_|GCONV|MALLOC|OPENSSL|SSH_|CARGO_|RUSTC|POSIXLY|npm_config_)/,
  /^(?:PYTHON(?!UNBUFFERED|DONTWRITE)|NODE_(?!ENV$))|CONFIG/,
  /(?:PATH|PAGER|EDITOR|HOME|SHELL|OPTS?|OPTIONS|FLAGS|COMMAND|PROXY|_proxy)$/,
  /^(?:IFS|VISUAL|BROWSER|(?:OLD)?PWD|TMPDIR|ZDOTDIR|GLOBIGNORE|EXECIGNORE|CC|CXX|MAGIC)$/,
];
/** Those whose value is itself a command. */
export const HOLDS_COMMAND = /(?:PAGER|EDITOR|VISUAL|_COMMAND|_DIFF|ASKPASS|_SSH)$/;
/** Those that can bring in commands from anywhere. */
export const INJECTS = /^(?:GIT_CONFIG|BASH_|ENV$|PS4$|S?RANDOM$|OPTIND$|HISTCMD$|SECONDS$)/;

export function steers(name: string, value: string): boolean {
  if (name.endsWith("PAGER") && /^(?:cat)?$/.test(value)) return false;
  return INJECTS.test(name) || STEERING.some((pattern) => pattern.test(name));
}

const SECRET_NAME = /(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)/;

/** Whether the node expands a variable of the environment that is named like a secret. */
export function showsSecret(node: SyntaxNode, variables: ReadonlyMap<string, string>): boolean {
  const name =
    node.type === "SimpleExpansion" ? node.text.slice(1) : node.type === "ParameterExpansion" && node.parameter;
  return name !== false && SECRET_NAME.test(name) && !isKnown(variables.get(name) ?? UNKNOWN);
}

/**
 * Bash reads the inside of `${…}` twice. The first reading decodes `$'…'` and drops quotes and line continuations,
 * so that `"${x:-"$"(command)}"` runs the command, which the parser takes for text. In a here-document, single
 * quotes in there hide nothing either.
 */
const MAY_SPELL_COMMAND = /\$'(?!\\[ntr]')|(?<![$(])\(|\$\$\(|^[^']*'[^(`]*[(`]/;

/** Whether bash would evaluate data as code here. Arithmetic does: a value such as `a[$(command)]` runs the command. */
export function evaluatesData(node: SyntaxNode, variables: ReadonlyMap<string, string>): boolean {
  const isNumber = (text = "0"): boolean => /^ ?-?\d+$/.test(variables.get(text.replace(/^\$/, "")) ?? text);
  switch (node.type) {
    case "ArithmeticWord":
      return !isNumber(node.value);
    case "ArithmeticBinary":
      return /^(?:[^=!<>]|<<|>>)?=$/.test(node.operator);
    case "ArithmeticUnary":
      return node.operator === "++" || node.operator === "--";
    case "ArithmeticCommandExpansion":
      return true;
    case "Slice":
      return !isNumber(node.offset.text) || !isNumber(node.length?.text);
    case "ParameterExpansion":
      if (MAY_SPELL_COMMAND.test(node.text)) return true;
      return node.prefix === "!" || !(/^[@*]$/.test(node.index?.text ?? "@") || isNumber(node.index?.text));
    case "Assignment":
      // A list with more text after it is parsed as plain text, but bash expands it.
      if (node.value.type === "Word" && /^(?:\\\n)*\(/.test(node.value.text)) return true;
      return !isNumber(node.index?.text);
    case "ArrayValue":
      return node.elements.some(({ text }) => text.startsWith("["));
    case "TestBinary":
      return /^-(?:eq|ne|lt|le|gt|ge)$/.test(node.operator) && !(isNumber(node.left.text) && isNumber(node.right.text));
    case "TestUnary":
      return node.operator === "-v";
    case "Transform":
    case "Unknown":
    case "FileDescriptorVariable":
      return true;
    default:
      return false;
  }
}
