import { writeFileSync } from "node:fs";
import { failedWith, interpret, NOTHING_DONE, queueMessage } from "../../client/converse.ts";
import type { Image, ThreadInfo, TurnSummary } from "../../protocol/entries.ts";
import { badUsage, type Failure, HearthError, interruption, toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import { imageMime, MOST_IMAGE_BYTES } from "../../protocol/images.ts";
import type { Host, Opened } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { costText } from "../../protocol/usage.ts";
import { exitCodeOfTurn, receiptOf } from "./exit.ts";
import type { CommandLine } from "./flags.ts";
import { readNamedFile, readPipedInput } from "./input.ts";
import { openParams } from "./open.ts";
import { outcomeText, print, report } from "./print.ts";

const HELD_MS = 10;

const isNestedCall = (event: Event): boolean =>
  event.type === "entry" &&
  (event.entry.kind === "intent" || event.entry.kind === "result") &&
  !!event.entry.data.call.parent;

/** The line of progress that an event is worth on standard error, if any. */
function progressOf(event: Event): string | undefined {
  if (event.type === "toast") return event.text;
  if (event.type === "activity" && event.activity.phase === "queued")
    return "Waiting for the engine, which another thread is using.";
  if (event.type === "activity" && event.activity.phase === "working" && !event.activity.done)
    return event.activity.label;
  if (event.type === "activity" && event.activity.phase === "retrying") {
    return `Trying again in ${event.activity.delayMs / 1000} s: ${event.activity.reason}`;
  }
  if (event.type !== "entry") return undefined;
  const { kind, data } = event.entry;
  if (kind === "notice") return data.text;
  if (kind === "compaction")
    return `Compacted the conversation from ${data.tokensBefore} to ${data.tokensAfter} tokens.`;
  if (kind === "intent") return `${data.call.parent ? "  " : ""}→ ${data.call.tool} ${oneLine(data.call.title)}`;
  if (kind !== "result" || data.status === "ok") return undefined;
  const exit = data.data?.exitCode;
  return `  ${data.call.tool}: ${exit ? `exit ${exit}` : oneLine(data.text, 200)}`;
}

function readImage(path: string): Image {
  const bytes = readNamedFile("--image", path);
  const mime = imageMime(bytes);
  if (mime && bytes.length <= MOST_IMAGE_BYTES) return { mime, base64: bytes.toBase64() };
  throw badUsage(`--image: ${path} is not a PNG, JPEG, GIF or WebP image of at most 5 MiB.`);
}

async function readPrompt(words: readonly string[]): Promise<string> {
  const typed = (words.at(-1) === "-" ? words.slice(0, -1) : words).join(" ");
  const piped = await readPipedInput(words.at(-1) === "-" || !typed);
  const text = [typed, piped].filter((part) => part.trim()).join("\n\n");
  if (!text) throw badUsage('Give a prompt, as in: hearth -p "explain this project"');
  return text;
}

async function converse(host: Host, info: ThreadInfo, typed: string, images: Image[]): Promise<TurnSummary> {
  const outcome = await interpret(host, info, typed);
  if (outcome.send === undefined) return { ...NOTHING_DONE, status: "done", text: outcomeText(outcome) };
  return (await queueMessage(host, info.id, outcome.send, images)).ended;
}

function writeReceipt(path: string | undefined, text: string): void {
  try {
    if (path !== undefined) writeFileSync(path, text, { mode: 0o600 });
  } catch (error) {
    const { code } = toFailure(error);
    throw new HearthError(code === "disk_full" ? code : "usage", `--receipt: cannot write ${path} (${code}).`);
  }
}

function reportOpening({ info, untrusted, unresolved }: Opened): void {
  for (const { file } of untrusted)
    report(`hearth: ${file} is not trusted and was not used. Pass --trust, or run: hearth config trust`);
  for (const { id, call } of unresolved) {
    const how = `hearth threads resolve ${info.id} ${id} done|not-done`;
    report(
      `hearth: ${call.tool} ${oneLine(call.title)} was running when Hearth ended. Check what it did, then: ${how}`,
    );
  }
}

/** Runs one turn with no UI and returns the exit code. However it ends, a receipt says so. */
export async function runHeadless(host: Host, cwd: string, line: CommandLine): Promise<number> {
  const { flags, words } = line;
  let thread = "";
  let over = false;
  let joined = false;
  let outputFailure: Failure | undefined;
  const beforeThread = Promise.withResolvers<never>();
  const interrupt = (): void => {
    if (thread) host.call("thread.interrupt", { thread }).catch(() => {});
    else beforeThread.reject(interruption());
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, interrupt);
  // Emptied first, so that a bad path is found before the work and an old receipt never passes for this run's.
  writeReceipt(flags.receipt, "");
  const output = (text: string): void => {
    try {
      if (!outputFailure) print(text);
    } catch (error) {
      // Nobody reads any more, so work that goes on would go unseen.
      outputFailure = toFailure(error);
      if (!over) interrupt();
    }
  };
  const told = new Set<string>();
  const tellPlace = (away: string[] = []): void => {
    for (const who of new Set(away).difference(told)) report(`hearth: text leaves this machine, for ${oneLine(who)}.`);
    for (const who of away) told.add(who);
  };
  const held: Event[] = [];
  const flush = (): void => {
    const events = held.splice(0);
    const asJson = flags.json && !over;
    const spoken = asJson ? events.filter((event) => event.type === "entry" && event.entry.kind === "notice") : events;
    const lines = spoken.flatMap((event) => {
      const progress = progressOf(event);
      // Any other thread is a child of this one.
      return !progress ? [] : thread && event.thread !== thread ? `  │ ${progress}` : progress;
    });
    if (lines.length > 0) report(lines.join("\n"));
    if (asJson && events.length > 0) output(events.map((event) => JSON.stringify(event)).join("\n"));
  };
  // A write wakes the reader, which costs as much as a quick call, so the calls of a program are printed together.
  host.subscribe((event) => {
    if (event.type === "status") tellPlace(event.status.place?.away);
    held.push(event);
    if (!isNestedCall(event)) flush();
    else if (held.length === 1) setTimeout(flush, HELD_MS);
  });

  const run = async (): Promise<TurnSummary> => {
    const text = await Promise.race([readPrompt(words), beforeThread.promise]);
    const images = (flags.image ?? []).map(readImage);
    const opened = await host.call("thread.open", openParams(line, cwd));
    thread = opened.info.id;
    joined = !!opened.joined;
    reportOpening(opened);
    return converse(host, opened.info, text, images);
  };
  const summary = await run().catch((error: unknown) => failedWith(toFailure(error)));
  flush();
  over = true;
  const receipt = receiptOf(summary, thread);
  if (flags.json || summary.text) output(flags.json ? receipt : summary.text);
  try {
    writeReceipt(flags.receipt, `${receipt}\n`);
  } catch (error) {
    outputFailure ??= toFailure(error);
  }
  const cost = !flags.json && (told.size > 0 || summary.usage.cost) && costText(summary.usage);
  if (cost) report(`hearth: ${cost} for this run.`);
  if (outputFailure) report(`hearth: ${outputFailure.message}${thread && ` The work is kept in thread ${thread}.`}`);
  else if (summary.error) report(`hearth: ${summary.error.message}`);
  // Another client may have queued a message behind this one.
  if (thread && !joined && !outputFailure) await host.call("thread.wait", { thread }).catch(() => {});
  return outputFailure ? 1 : exitCodeOfTurn(summary);
}
