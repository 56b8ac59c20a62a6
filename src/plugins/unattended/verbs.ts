import { badUsage } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { count, localTime, oneLine } from "../../protocol/text.ts";
import { secondsOf } from "../../sdk/given.ts";
import { TOLD_KINDS } from "../../sdk/notices/notice.ts";
import type { Caller } from "../../sdk/user-only.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { type DigestItem, FORM_NAMES, type Keeping } from "./contract.ts";

type Outcome = Promise<SubcommandOutcome>;

function trimOf({ flags }: Caller): Keeping["trim"] {
  const [how, other] = (["compact", "clear"] as const).filter((each) => flags[`${each}-at`] !== undefined);
  if (other) throw badUsage("Use either --compact-at or --clear-at, not both.");
  if (!how) return undefined;
  const typed = String(flags[`${how}-at`]).trim();
  const percent = /^(100|[1-9]\d?)%$/.exec(typed)?.[1];
  const at = percent ? Number(percent) / 100 : kinds.amount(1000).parse(typed);
  if (!at) throw badUsage(`--${how}-at takes at least 1000 tokens, as in 110k, or a share of the window, as in 70%.`);
  return { how, at };
}

function keepingWords({ prompt, afterLimit, trim, paused }: Keeping): string {
  const threshold = trim && (trim.at > 1 ? `${trim.at} tokens` : `${Math.round(trim.at * 100)}% of its window`);
  const parts = [
    paused && `at a usage limit${paused.resume ? ` until ${localTime(paused.resume)}` : ""}`,
    prompt && `is sent "${oneLine(prompt.text, 40)}" when idle, until ${localTime(prompt.until)}`,
    (afterLimit || prompt) && "goes on after a usage limit",
    trim && `${trim.how}s at ${threshold}`,
  ];
  return parts.filter(Boolean).join("; ");
}

export async function keep([member, ...words]: string[], caller: Caller): Outcome {
  const { host, flags, as } = caller;
  const asked = Object.keys(flags).length + words.length;
  if (member === undefined) {
    if (asked > 0) throw badUsage("Name the member: hearth fleet keep NAME");
    const data = await host.call("unattended.kept", { as });
    const rows = data.map((each) => [each.name, keepingWords(each)]);
    return {
      data,
      rows,
      text: data.length > 0 ? undefined : 'Nobody is kept going. Try: hearth fleet keep NAME "Go on"',
    };
  }
  if (flags.off) {
    if (asked > 1) throw badUsage("--off goes with nothing but a name.");
    await host.call("unattended.release", { member, as });
    return { data: { member }, text: `Nothing more is done for ${member}.` };
  }
  const patience = flags.patience === undefined ? undefined : kinds.amount().parse(flags.patience);
  if (flags.patience !== undefined && !patience) throw badUsage("--patience takes a number of turns, 1 or more.");
  const seconds = secondsOf(caller, "for");
  if (seconds === 0) throw badUsage("Re-prompting always has a time cap, such as --for 12h.");
  const prompt = words.length > 0 ? words.join(" ") : undefined;
  const wanted = { prompt, seconds, patience, afterLimit: !!flags["after-limit"], trim: trimOf(caller) };
  const data = await host.call("unattended.keep", { member, ...wanted, as });
  return { data, text: `${data.name}: ${keepingWords(data)}.` };
}

const NEEDS: Record<NonNullable<DigestItem["needs"]>, string> = {
  blocked: "waits for your answer (hearth fleet inbox)",
  restorable: "was ended by a reboot (hearth fleet restore)",
  failed: "failed",
  limited: "is at a usage limit",
  exited: "has exited",
};

function itemText({ member, name, state, needs, finished, failed, time, text, notes, mail }: DigestItem): string {
  const standing = needs
    ? NEEDS[needs]
    : state === "exited"
      ? NEEDS[state]
      : state
        ? `is ${state}`
        : member && "has left the fleet";
  const turns = [finished && `${count(finished, "turn")} finished`, failed && `${failed} failed`];
  const heading = [`${name || "Hearth"} ${standing}`.trim(), ...turns, localTime(time)].filter(Boolean).join(" · ");
  return [
    `  ${heading}`,
    ...[text, ...notes, ...mail.map((letter) => `Mail (hearth fleet inbox). ${letter}`)].flatMap((line) =>
      line ? `      ${line}` : [],
    ),
  ].join("\n");
}

export async function digest(_: string[], caller: Caller): Outcome {
  const { host, as } = caller;
  const seconds = secondsOf(caller, "since");
  const data = await host.call("unattended.digest", {
    since: seconds === undefined ? undefined : Date.now() - seconds * 1000,
    as,
  });
  if (seconds === undefined) await host.call("unattended.seen", { through: data.through, as });
  const since = data.since === undefined ? "so far" : `since ${localTime(data.since)}`;
  const { urgent = [], rest = [] } = Object.groupBy(data.items, ({ needs }) => (needs ? "urgent" : "rest"));
  const section = (title: string, items: DigestItem[]): string[] =>
    items.length > 0 ? [[title, ...items.map(itemText)].join("\n")] : [];
  const text = [...section("Needs you", urgent), ...section(`What happened ${since}`, rest)].join("\n\n");
  return { data, text: text || `Nothing has happened ${since}.` };
}

export async function webhooks(_: string[], { host, as }: Caller): Outcome {
  const data = await host.call("unattended.webhooks", { as });
  const rows = data.map(({ name, form, on, text, last }) => [
    name,
    form,
    on.join(","),
    text ? "with text" : "names only",
    last ? `${localTime(last.time)} ${last.problem ?? "delivered"}` : "",
  ]);
  return {
    data,
    rows,
    text: data.length > 0 ? undefined : "There are no webhooks. Add one: hearth webhooks add NAME URL",
  };
}

function oneOf<Word extends string>(flag: string, typed: string, words: readonly Word[]): Word {
  const word = kinds.choice(words).parse(typed);
  if (!word) throw badUsage(`--${flag} takes ${words.join(", ")}.`);
  return word;
}

export async function addWebhook([name = "", url = ""]: string[], { host, flags, options, as }: Caller): Outcome {
  const form = flags.form === undefined ? undefined : oneOf("form", String(flags.form), FORM_NAMES);
  const on = flags.on
    ?.toString()
    .split(",")
    .map((kind) => oneOf("on", kind, TOLD_KINDS));
  const wanted = { name, url, form, on, text: !!flags.text, insecure: !!options.insecure, as };
  const data = await host.call("unattended.addWebhook", wanted);
  return { data, text: `Added ${name}, in the ${data.form} form. Try it with: hearth webhooks test ${name}` };
}

export async function testWebhook([name = ""]: string[], { host, as }: Caller): Outcome {
  await host.call("unattended.testWebhook", { name, as });
  return { data: { name }, text: `${name} took the test message.` };
}

export async function removeWebhook([name = ""]: string[], { host, as }: Caller): Outcome {
  await host.call("unattended.removeWebhook", { name, as });
  return { data: { name }, text: `Removed ${name}.` };
}
