// A small agent for a terminal, with an input box, hooks, dialogs and conversations. Run it with `standInRow`.
import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";

const args = process.argv.slice(2);
if (args[0] === "--version") {
  console.log("stand-in 1.0");
  process.exit();
}
const flag = (name: string) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
let conversation = flag("--resume") ?? flag("--new") ?? "none";
const history = () => (existsSync(`${conversation}.txt`) ? readFileSync(`${conversation}.txt`, "utf8") : "");
const hook = (event: string, more = {}) => {
  if (args.includes("--hooks"))
    appendFileSync(process.env.HEARTH_EVENTS as string, `${JSON.stringify({ event, conversation, ...more })}\n`);
};

const lines: string[] = [];
let [input, status, dialog, deaf] = ["", "", "", Number(flag("--deaf") ?? 0)];
let onKey: ((key: string) => void) | undefined;
let stop: (() => void) | undefined;

function draw() {
  const bottom = dialog || `${status}\n[[${input.replaceAll("\n", " ")}]]`;
  process.stdout.write(`\x1b[H\x1b[2J${[...lines.slice(-20), bottom].join("\n").replaceAll("\n", "\r\n")}`);
}

function ask(text: string) {
  dialog = text;
  hook("asked");
  draw();
  return new Promise<string>((resolve) => {
    onKey = (key) => {
      [dialog, onKey] = ["", undefined];
      resolve(key);
    };
  });
}

/** Until the test makes the file `go`. */
async function held(): Promise<boolean> {
  let stopped = false;
  stop = () => {
    stopped = true;
  };
  while (!stopped && !existsSync("go")) await Bun.sleep(5);
  rmSync("go", { force: true });
  return !stopped;
}

function finish(event: string, text?: string) {
  status = "";
  if (text) lines.push(text);
  hook(event, { text, used: 1200, window: 8000 });
  draw();
}

async function turn(prompt: string) {
  if (prompt === "/clear") {
    conversation = crypto.randomUUID();
    lines.length = 0;
    return finish("opened");
  }
  const [verb, ...words] = prompt.split(" ");
  const earlier = history();
  appendFileSync(`${conversation}.txt`, `${prompt}\n`);
  appendFileSync("prompts", `${JSON.stringify(prompt)}\n`);
  lines.push(`you: ${prompt}`);
  status = verb === "lurk" ? "" : "(busy)";
  hook("began", { text: prompt });
  draw();
  if (verb === "die") process.exit(9);
  if (verb === "recall") return finish("ended", `before: ${earlier.trim()}`);
  if (verb === "list") return finish("ended", "May I?\n1. Sure\n2. Never");
  if (verb === "limit") return finish("failed", "Allowance spent; try again in 2 hours");
  if (verb === "ask") {
    const keys = [];
    for (const _ of [1, 2]) keys.push(await ask("May I?\n1. Sure\n2. Never"));
    return finish("ended", `picked ${keys}`);
  }
  if (verb === "delegate") hook("waiting", { text: "started" });
  if (verb === "narrate") hook("said", { text: "First I look." });
  if (["hold", "lurk", "delegate"].includes(verb) && !(await held())) {
    // No hook tells of an interrupt, and the prompt is put back.
    [status, input] = ["", prompt];
    return draw();
  }
  finish("ended", words.join(" ").toUpperCase());
}

let pasted: string | undefined;
process.stdin.setRawMode(true);
process.stdout.write("\x1b[?2004h");
process.stdin.setEncoding("utf8").on("data", (data: string) => {
  appendFileSync("keys", data);
  for (const key of data.match(/\p{Cc}\[20[01]~|./gsu) ?? []) {
    if (key === "\x1b[200~") pasted = "";
    else if (key === "\x1b[201~") [input, pasted] = [input + pasted, undefined];
    else if (pasted !== undefined) pasted += key === "\r" ? "\n" : key;
    else if (onKey) onKey(key);
    else if (key === "\x1b") stop?.();
    else if (key === "\x15") input = "";
    else if (key !== "\r") input += key;
    else if (deaf-- <= 0) {
      const prompt = input;
      input = "";
      turn(prompt);
    }
  }
  if (!dialog) draw();
});

if (args.includes("--distrust") && (await ask("Is this folder yours?\n1. Leave\n2. It is")) !== "2") process.exit(1);
hook("opened");
draw();
