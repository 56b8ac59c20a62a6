import { readArtifact } from "../../client/artifact.ts";
import { namesJsonl, writeExport } from "../../client/export-file.ts";
import type { ThreadInfo } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import { toJsonl, toMarkdown } from "../../protocol/export.ts";
import { cleanText, localTime } from "../../protocol/text.ts";
import { columns, outcomeText, write } from "./print.ts";
import type { Subcommand } from "./subcommand.ts";

const FORMATS = { md: toMarkdown, markdown: toMarkdown, jsonl: toJsonl };

const rowOf = ({ id, updated, cwd }: ThreadInfo): string[] => [id, localTime(updated), cwd];

const commands: Omit<Subcommand, "group">[] = [
  {
    verb: "list",
    summary: "all threads, newest first; with --cwd, that folder's",
    async run(_, { host, cwd, flags }) {
      const threads = await host.call("thread.list", { cwd: flags.cwd && cwd });
      return { data: threads, text: columns(threads.map((info) => [...rowOf(info), info.title])) || "No threads yet." };
    },
  },
  {
    verb: "running",
    summary: "the Hearths that run, and the threads that each has",
    async run(_, { host }) {
      const hosts = await host.call("host.list", {});
      const rows = hosts.map(({ pid, started, url = "", threads }) => [
        `process ${pid}`,
        localTime(started),
        threads.map(({ thread, working }) => (working ? `${thread} (at work)` : thread)).join(", ") || "no threads",
        url,
      ]);
      return { data: hosts, text: columns(rows) || "No Hearth is running." };
    },
  },
  {
    verb: "show",
    takes: "ID",
    summary: "print a thread",
    async run([thread = ""], { host }) {
      const whole = await host.call("thread.read", { thread });
      return { data: whole, text: toMarkdown(whole).trimEnd() };
    },
  },
  {
    verb: "search",
    takes: "TEXT...",
    summary: "threads that hold all the words",
    async run(words, { host }) {
      const hits = await host.call("thread.search", { text: words.join(" "), limit: Number.MAX_SAFE_INTEGER });
      const data = hits.map(({ thread, snippet }) => ({ ...thread, snippet }));
      return { data, text: columns(data.map((hit) => [...rowOf(hit), hit.snippet])) || "No thread matches." };
    },
  },
  {
    verb: "export",
    takes: "ID [FILE]",
    summary: "as Markdown or JSONL, to standard output or a new file",
    async run([thread = "", named], { host, flags }) {
      const file = named ?? flags.output;
      const format = flags.format?.toLowerCase() ?? ((file ? namesJsonl(file) : flags.json) ? "jsonl" : "md");
      if (!Object.hasOwn(FORMATS, format)) throw badUsage(`--format must be md or jsonl, not "${format}".`);
      const text = FORMATS[format as keyof typeof FORMATS](await host.call("thread.read", { thread }));
      if (!file) return void write(text);
      writeExport(file, text);
      return { data: { file }, text: `Wrote ${file}` };
    },
  },
  {
    verb: "output",
    takes: "ID ARTIFACT",
    summary: "print the whole output of a call that was cut",
    async run([thread = "", given = ""], { host, flags }) {
      const name = given.includes(":") ? given : `artifact:${given}`;
      const text = await readArtifact(host, thread, name);
      return flags.json ? { data: { name, text }, text } : void write(cleanText(text));
    },
  },
  {
    verb: "resolve",
    forUser: true,
    takes: "ID [CALL] [done|not-done] [NOTE]...",
    summary: "list the calls that a crash left in doubt, or record what became of one",
    async run([id = "", ...words], { host, cwd }) {
      const { info } = await host.call("thread.open", { cwd, thread: id, attended: false });
      const outcome = await host.call("command.run", { thread: info.id, name: "resolve", text: words.join(" ") });
      return { data: outcome, text: outcomeText(outcome).replaceAll("/resolve", `hearth threads resolve ${info.id}`) };
    },
  },
  {
    verb: "fork",
    takes: "ID",
    summary: "copy a thread and print the copy's id",
    async run([thread = ""], { host }) {
      const fork = await host.call("thread.fork", { thread });
      return { data: fork, text: fork.id };
    },
  },
  {
    verb: "delete",
    takes: "ID",
    summary: "remove a thread and all that it left",
    async run([thread = ""], { host }) {
      const info = await host.call("thread.delete", { thread });
      return { data: info, text: `Deleted ${info.id}: ${info.title}` };
    },
  },
];

export const threadCommands: Subcommand[] = commands.map((command) => ({ group: "threads", ...command }));
