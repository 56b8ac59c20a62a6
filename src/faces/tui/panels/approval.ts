import { autoMeans, grantsOffered, otherArguments, ruleInWords, yesLabel } from "../../../client/approval.ts";
import { exposed } from "../../../client/exposed.ts";
import type { Answer, Args, Choice, Decision, Entry, EntryKinds, Form } from "../../../protocol/entries.ts";
import { badUsage } from "../../../protocol/errors.ts";
import { keyLabel } from "../terminal/keys.ts";
import { runEditor } from "../terminal/programs.ts";
import { diffParts } from "../text/diff.ts";
import { exposedParts } from "../text/expose.ts";
import { MarkdownStream } from "../text/markdown.ts";
import { GAP, hang, type Part, part, safe, safeLine, wrap } from "../text/rows.ts";
import { style } from "../text/style.ts";
import type { Ui } from "../ui.ts";
import { type Asking, type Option, Question } from "./question.ts";

type Asked = EntryKinds["question"];
export type Reply = (decision: Decision, more?: Omit<Answer, "decision">) => Promise<void>;
export type Content = Omit<Asking, "cancel">;
type Lender = Pick<Ui, "display">;

const prose = (text: string): Part => part((width) => wrap(text, width));
const bullet = (text: string): Part => part((width) => hang("• ", wrap(text, width - 2)));

function subjectParts(asked: Asked): Part[] {
  const { command, diff } = asked.preview;
  return [
    ...(command === undefined ? [] : exposedParts(command, "$ ")),
    ...otherArguments(asked).flatMap((line) => exposedParts(line)),
    ...(diff ? diffParts(exposed(diff)) : []),
  ];
}

function parseArguments(text: string): Args {
  try {
    const args: unknown = JSON.parse(text);
    if (args && typeof args === "object" && !Array.isArray(args)) return args as Args;
    throw new Error("they must be an object");
  } catch (error) {
    throw badUsage(`Nothing was run. Edit the arguments again: ${(error as Error).message}`);
  }
}

/** A command is edited in place; any other call as JSON, in the user's editor. */
function editOption(ui: Lender, { args }: Asked, reply: Reply): Option {
  const option = { label: "Edit, then run", key: "edit" } as const;
  if (typeof args.command === "string") {
    const field = { placeholder: "The command to run", text: args.command };
    return { ...option, field, choose: (command) => command.trim() && reply("once", { args: { ...args, command } }) };
  }
  let text = JSON.stringify(args, null, 2);
  const choose = async (): Promise<void> => {
    text = await ui.display.lend(() => runEditor(text, "arguments.json"));
    const edited = parseArguments(text);
    if (!Bun.deepEquals(edited, args)) await reply("once", { args: edited });
  };
  return { ...option, choose };
}

function approval(ui: Lender, asked: Asked, reply: Reply): Content {
  const { call, reason, grants, offersAuto, lasting, threadOnly } = asked;
  const rules = grants.map((rule) => ruleInWords(rule) ?? style.code(safe(exposed(rule)))).join(", ");
  const keys = `“${keyLabel("thread")}” ${threadOnly ? "allows" : `and “${keyLabel("always")}” allow`}`;
  const lead = lasting ? "A yes allows:" : `${keys}:`;
  const notes = [rules && `${style.faint(lead)} ${rules}`, offersAuto && style.faint(autoMeans(asked))]
    .filter(Boolean)
    .join("\n");
  return {
    title: `Allow ${safeLine(call.tool)}?`,
    preview: [
      prose(safe(reason.replace(/\s+/g, " "))),
      GAP,
      ...subjectParts(asked),
      ...(notes ? [GAP, prose(notes)] : []),
    ],
    options: [
      { label: yesLabel(asked), key: "yes", choose: () => reply("once") },
      ...grantsOffered(asked).map(([key, label]) => ({ label, key, grants: true, choose: () => reply(key) })),
      editOption(ui, asked, reply),
      { label: "No", key: "no", choose: () => reply("no") },
      {
        label: "No, with a note",
        field: { placeholder: "What should the model do instead?", takesTyping: true },
        choose: (note) => reply("no", { note: note || undefined }),
      },
    ],
  };
}

function form(text: string, { type, choices }: Form, reply: Reply): Content {
  const offered = choices.map(
    (note, index): Option => ({
      label: safeLine(note),
      key: type === "confirm" ? (index ? "no" : "yes") : undefined,
      digit: index < 9 ? index + 1 : undefined,
      choose: () => reply("once", { note }),
    }),
  );
  // A row of the menu is cut to the screen, so long choices are written out above it.
  const long = choices.some((choice) => choice.length > 32);
  const spelled = long
    ? [GAP, ...choices.map((choice, index) => prose(style.faint(`${index + 1}. ${safe(choice)}`)))]
    : [];
  return {
    title: "A question for you",
    preview: [prose(safe(text)), ...spelled],
    typed: type === "text",
    options: [
      ...offered,
      {
        label: "Type an answer",
        field: { placeholder: "Your answer", takesTyping: true },
        choose: (note) => note.trim() && reply("once", { note }),
      },
      { label: "Do not answer", choose: () => reply("no") },
    ],
  };
}

function choice({ title, text, options }: Choice, reply: Reply): Content {
  const keyOf = (option: string): Option["key"] =>
    /^Yes\b/.test(option) ? "yes" : /^No\b/.test(option) ? "no" : undefined;
  const numbered = options.filter((option) => !keyOf(option)).slice(0, 9);
  return {
    title: safeLine(title),
    preview: text
      .split("\n")
      .map((line) => (line.startsWith("- ") ? bullet(safe(line.slice(2))) : line ? prose(safe(line)) : GAP)),
    options: options.map((note) => ({
      label: safeLine(note),
      key: keyOf(note),
      digit: numbered.indexOf(note) + 1 || undefined,
      choose: () => reply("once", { note }),
    })),
  };
}

function plan(ui: Lender, { title, text, options: [yes = "Yes", no = "No"] }: Choice, reply: Reply): Content {
  const build = (more?: Parameters<Reply>[1]): Promise<void> => reply("once", more);
  const approve = (edited: string): Promise<void> => {
    if (!edited.trim()) throw badUsage("The plan is empty, so nothing was approved.");
    return build({ args: { text: edited } });
  };
  const inEditor = async (): Promise<void> => {
    const edited = await ui.display.lend(() => runEditor(`${text}\n`, "plan.md"));
    if (edited.trim() !== text) await approve(edited);
  };
  return {
    title: safeLine(title),
    preview: MarkdownStream.of(text),
    options: [
      { label: safeLine(yes), key: "yes", choose: () => build() },
      { label: "Edit, then build", key: "edit", field: { placeholder: "Your plan", text }, choose: approve },
      { label: "Edit in $EDITOR, then build", choose: inEditor },
      { label: safeLine(no), key: "no", choose: () => reply("no") },
      {
        label: "No, with a note",
        field: { placeholder: "What should change in the plan?", takesTyping: true },
        choose: (note) => reply("no", { note: note || undefined }),
      },
    ],
  };
}

/** What an open question shows and offers: an approval, a question of the model's, or one of Hearth's. */
export function contentOf(ui: Lender, { kind, data }: Entry<"question" | "choice">, reply: Reply): Content {
  const asker = data.from ? [prose(style.accent(`From the subagent “${safeLine(data.from.title)}”`))] : [];
  const own = (): Content => {
    if (kind === "choice") return data.plan ? plan(ui, data, reply) : choice(data, reply);
    return data.form ? form(data.reason, data.form, reply) : approval(ui, data, reply);
  };
  const content = own();
  return { ...content, preview: [...asker, ...content.preview] };
}

/** The panel for a thread's open question. */
export function questionPanel(ui: Ui, entry: Entry<"question" | "choice">): Question {
  const { host, thread, attachment } = ui.session;
  const { id, kind, data } = entry;
  const reply: Reply = async (decision, more) => {
    if (kind === "choice" && data.plan && decision === "once") await attachment?.allowBuilding();
    return host.call("thread.answer", { thread, question: id, decision, ...more });
  };
  const content = contentOf(ui, entry, reply);
  if (attachment?.lends) {
    const own = attachment.questions.some((question) => question.id === id);
    content.preview.unshift(prose(style.accent(own ? "On this machine" : "From the server")));
  }
  const cancel: Asking["cancel"] =
    kind === "choice" ? ["closes", () => reply("no")] : ["interrupts", () => ui.interrupt()];
  return new Question(ui, { ...content, cancel });
}
