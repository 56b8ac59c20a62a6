import { basename, resolve } from "node:path";
import { type Assignment, type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import type { Situation } from "../effects.ts";
import { isInterpreter, usageOf } from "./programs.ts";
import { changeFolder, forget, merge, type Scope, settle, spend, withVariable } from "./scope.ts";
import { sample } from "./tree.ts";
import { isKnown, keeping, pathsOf, touching, UNKNOWN, type Usage } from "./usage.ts";
import { evaluatesData, HOLDS_COMMAND, INJECTS, showsSecret, steers } from "./variables.ts";
import { expand, expandValue } from "./words.ts";

/** One thing that a command does: a program that it runs, a redirect, or a piece of syntax with an effect. */
export interface Part extends Usage {
  text: string;
  /** The program and its arguments, for a part that runs one. */
  words?: string[];
  /** For the other parts, what is the matter with them. */
  doubt?: string;
  folders: string[];
  /** The parts that run this one, outermost first. */
  wrappers: Part[];
}

interface Walk {
  parts: Part[];
  wrappers: Part[];
  depth: number;
}

const MAX_LENGTH = 256 * 1024;
const MAX_DEPTH = 200;
/** About one unit for each simple command. */
const BUDGET = 10_000;
const MAX_MADE = 200;
const SYSTEM_PROGRAM = /^(?:(?:\/usr)?\/bin\/)?[^/A-Z]+$/;
/** Builtins that set the variables they are given by name. */
const NAMES_VARIABLES = /^(?:read|mapfile|readarray|getopts|unset|let|export|declare|typeset|local|readonly)$/;

function doubt(text: string, why: string, scope: Scope, walk: Walk, hides = false): void {
  walk.parts.push({ text, doubt: why, readOnly: false, hides, folders: scope.folders, wrappers: walk.wrappers });
}

function assign(name: string, value: string, scope: Scope, walk: Walk): Scope {
  if (steers(name, value)) {
    doubt(`${name}=${value}`, "changes what later commands run", scope, walk, INJECTS.test(name));
    if (HOLDS_COMMAND.test(name)) script(value, scope, walk);
  }
  return withVariable(scope, name, value);
}

function assignment(node: Assignment, scope: Scope, walk: Walk): Scope {
  const value = node.value.type === "Word" && !node.append && !node.index ? expandValue(node.value, scope) : UNKNOWN;
  return assign(node.name, value, scope, walk);
}

function redirect({ operator, target, descriptor }: Redirect, scope: Scope, walk: Walk): void {
  const words = target ? expand(target, scope) : [UNKNOWN];
  if (operator.endsWith("&") && /^[12-]$/.test(words.join(" "))) return;
  const text = `${operator} ${target?.text ?? ""}`;
  // A file that is open for reading under another number can be opened again for writing, as /dev/stdout.
  if ((operator === "<" && descriptor) || words.some((word) => /^\/dev\/(?:tcp|udp)\//.test(word))) {
    doubt(text, "opens more than a file to read", scope, walk);
  }
  const reads = operator === "<" || operator === "<>" ? touching("read", words) : [];
  const writes = operator === "<" ? [] : touching("write", words);
  const readOnly = writes.every(({ word }) => /^\/dev\/(?:null|stdout|stderr|fd\/(?:1|2|63))$/.test(word));
  const touches = [...reads, ...(readOnly ? [] : operator.endsWith(">>") ? keeping(writes) : writes)];
  walk.parts.push({
    text,
    doubt: "redirects a file",
    readOnly,
    touches,
    folders: scope.folders,
    wrappers: walk.wrappers,
  });
}

/** A builtin that changes the shell itself. */
function builtin([name = "", ...args]: string[], scope: Scope, walk: Walk): [Usage, Scope] | undefined {
  if (name === "cd") return [{ readOnly: true }, changeFolder(scope, args)];
  if (name === "pushd" || name === "popd") {
    return [{ readOnly: true }, changeFolder(scope, name === "pushd" && args.length === 1 ? args : [UNKNOWN])];
  }
  if (!NAMES_VARIABLES.test(name)) return undefined;
  const operands = args.filter((word) => word !== "-r" && word !== "");
  const plain = operands.every((word) => /^[a-z_]\w*(?:=|$)/i.test(word));
  const after = operands.reduce((current, word) => {
    const [variable = "", value] = word.split(/=(.*)/s);
    return name === "export" && value === undefined ? current : assign(variable, value ?? UNKNOWN, current, walk);
  }, scope);
  const readOnly = plain && operands.length > 0 && (name === "read" || name === "export");
  return [
    { readOnly, hides: name === "let" || operands.some((word) => /^(?:-\w*[inC]|[^=]*[[\0])/.test(word)) },
    after,
  ];
}

function run(words: string[], scope: Scope, walk: Walk): Scope {
  const [program, ...args] = words;
  if (program === undefined) return scope;
  spend(scope, 1 + words.length / 100);
  if (walk.depth > MAX_DEPTH) throw new RangeError("too deeply nested");
  const name = basename(program).toLowerCase();
  const [usage, after] = builtin(words, scope, walk) ?? [usageOf(name, args, scope), scope];
  const folders = (usage.enters ?? []).reduce((from, word) => pathsOf(word, from), scope.folders);
  const readOnly = usage.readOnly && SYSTEM_PROGRAM.test(program) && isKnown(program);
  const hides = usage.hides || !isKnown(program);
  const touches = usage.touches?.map((touch, at) => ({
    ...touch,
    globbed: scope.globbed.has(touch.word),
    script: at === 0 && touch.word === words[1] && isInterpreter(name),
  }));
  const part: Part = {
    ...usage,
    touches,
    readOnly,
    hides,
    text: words.join(" "),
    words,
    folders,
    wrappers: walk.wrappers,
  };
  walk.parts.push(part);

  const inside: Walk = { parts: walk.parts, wrappers: [...walk.wrappers, part], depth: walk.depth + 10 };
  // Only these run commands in this very shell. Another may not see its variables, and cannot move it.
  const sameShell = /^(?:eval|command|builtin)$/.test(program);
  let inner: Scope = sameShell ? after : { ...forget(after), folders, input: undefined };
  for (const [variable = "", value = ""] of (usage.sets ?? []).map((word) => word.split(/=(.*)/s))) {
    inner = assign(variable, value, inner, walk);
  }
  for (const command of usage.runs ?? []) inner = run(command, inner, inside);
  if (usage.script !== undefined) inner = script(usage.script, inner, inside);
  if (sameShell) return inner;
  if (name === "source" || name === ".") return forget(after);
  if (name !== "mkdir") return after;
  const made = (usage.touches ?? []).flatMap(({ word }) => pathsOf(word, folders));
  return { ...after, made: [...after.made.slice(-MAX_MADE), ...made.map((path) => resolve(path))] };
}

function simpleCommand(node: Command, outer: Scope, walk: Walk): Scope {
  const scope = children(node, outer, walk);
  const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) => {
    if (word.type === "Word") return expand(word, scope);
    return `${word.name}=${word.value.type === "Word" && !word.append ? expandValue(word.value, scope) : UNKNOWN}`;
  });
  const assignments = node.prefix.filter((item) => item.type === "Assignment");
  const assigned = assignments.reduce((current, item) => assignment(item, current, walk), scope);
  if (words.length === 0) return assigned;
  const last = node.redirects.findLast(({ operator }) => operator.startsWith("<"));
  const here = last?.type === "HereString" && last.target ? expandValue(last.target, scope) : undefined;
  const literal = last?.type === "HereDoc" && (last.delimiter?.quoted || !/[$`\\]/.test(last.body.text));
  const input = last?.descriptor ? undefined : literal ? last.body.text : here;
  let after: Scope = { ...run(words, { ...assigned, input }, walk), input: undefined };
  // Whether an assignment outlives its command depends on the command and on the shell's mode.
  for (const { name } of assignments) after = withVariable(after, name, UNKNOWN);
  return after;
}

function children(node: SyntaxNode, start: Scope, walk: Walk): Scope {
  let scope = start;
  forEachChild(node, (child) => {
    scope = visit(child, scope, walk);
  });
  return scope;
}

/** A body that runs any number of times is walked again with less known, until a round changes nothing. */
function repeat(start: Scope, round: (scope: Scope) => Scope): Scope {
  const after = merge(start, round(start));
  const stable = after.variables.size === start.variables.size && after.folders.length === start.folders.length;
  return stable ? after : repeat(after, round);
}

function visit(node: SyntaxNode, scope: Scope, outer: Walk): Scope {
  if (outer.depth > MAX_DEPTH) throw new RangeError("too deeply nested");
  spend(scope, 0.02);
  const walk = { ...outer, depth: outer.depth + 1 };
  const text = "text" in node ? node.text : node.type === "ArithmeticWord" ? node.value : "an expression";
  if (evaluatesData(node, scope.variables)) {
    doubt(text, "makes the shell evaluate data", scope, walk, true);
    return forget(children(node, scope, walk));
  }
  if (showsSecret(node, scope.variables)) doubt(text, "may hold a secret", scope, walk);
  switch (node.type) {
    case "Script":
      if (node.errors?.[0]) doubt(node.errors[0].message, "is a syntax error", scope, walk, true);
      return children(node, scope, walk);
    case "Statement": {
      const after = settle(visit(node.command, scope, walk));
      return node.background ? scope : after;
    }
    case "AndOr": {
      let current = scope;
      let stopped: Scope | undefined;
      for (const [at, command] of node.commands.entries()) {
        const operator = node.operators[at - 1];
        // After `a || b`, the next command runs whichever of the two succeeded.
        const joined = operator === "||" || node.operators[at - 2] === "||";
        current = visit(command, joined && stopped ? stopped : current, walk);
        stopped = merge(stopped ?? current, current);
      }
      return stopped ?? scope;
    }
    case "Pipeline":
      if (node.commands.length === 1) return settle(children(node, scope, walk));
      for (const command of node.commands) visit(command, scope, walk);
      return scope;
    case "Subshell":
    case "ProcessSubstitution":
    case "CommandExpansion": {
      if (node.type !== "Subshell" && !node.script) doubt(text, "cannot be parsed", scope, walk, true);
      const after = children(node, { ...scope, stranded: undefined }, walk);
      // Unlike the others, `${ command; }` runs in this shell.
      return text.startsWith("${") ? after : scope;
    }
    case "Redirected":
      return visit(
        node.command,
        node.redirects.reduce((current, item) => visit(item, current, walk), scope),
        walk,
      );
    case "If":
    case "Elif":
    case "Case": {
      let reached = scope;
      forEachChild(node, (child) => {
        reached = merge(reached, visit(child, reached, walk));
      });
      return reached;
    }
    case "For":
    case "Select": {
      const start = (node.wordlist ?? []).reduce((current, word) => visit(word, current, walk), scope);
      const listed = (node.type === "For" && node.wordlist?.flatMap((word) => expand(word, start))) || [UNKNOWN];
      const values = sample(listed, scope.budget.left > BUDGET / 2 ? undefined : 1);
      const round = (value: string) => (current: Scope) =>
        visit(node.body, assign(node.name.value, value, current, walk), walk);
      return values.reduce(
        (current, value) => (isKnown(value) ? merge(current, round(value)(current)) : repeat(current, round(value))),
        start,
      );
    }
    case "While":
    case "ArithmeticFor":
      return repeat(scope, (current) => children(node, current, walk));
    case "Function":
    case "Coproc":
      doubt(node.name?.text ?? "coproc", "defines a command", scope, walk);
      return merge(scope, children(node, forget(scope), walk));
    case "Command":
      return simpleCommand(node, scope, walk);
    case "Redirect":
      redirect(node, scope, walk);
      return children(node, scope, walk);
    case "ParameterExpansion": {
      const after = children(node, scope, walk);
      const assigns = node.operation?.type === "Default" && node.operation.operator.endsWith("=");
      return assigns ? assign(node.parameter, UNKNOWN, after, walk) : after;
    }
    case "TestUnary":
      if (!/^-[nz]$/.test(node.operator)) run(["test", node.operator, expandValue(node.operand, scope)], scope, walk);
      return children(node, scope, walk);
    default:
      return children(node, scope, walk);
  }
}

function script(source: string, scope: Scope, walk: Walk): Scope {
  spend(scope, source.length / 100);
  if (!isKnown(source)) doubt(source, "is put together as the command runs", scope, walk, true);
  // Bash joins the lines before it looks for `$(` and `<(`, and the parser does not everywhere.
  if (/[$<>](?:\\\n)+[$(]/.test(source)) doubt(source, "splits a substitution over two lines", scope, walk, true);
  return visit(parse(source.replaceAll(UNKNOWN, "$?")), scope, walk);
}

/** Every part of a command, in order; a RangeError when it is too long or too deeply nested to follow. */
export function partsOf(command: string, situation: Situation): Part[] {
  if (command.length > MAX_LENGTH) throw new RangeError("too long");
  const variables = new Map([["HOME", situation.home]]);
  const scope: Scope = {
    situation,
    folders: [situation.workspace],
    variables,
    made: [],
    globbed: new Set(),
    budget: { left: BUDGET },
  };
  const walk: Walk = { parts: [], wrappers: [], depth: 0 };
  script(command, scope, walk);
  return walk.parts;
}
