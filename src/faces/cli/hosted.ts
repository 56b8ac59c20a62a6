import { isatty } from "node:tty";
import type { Choice } from "../../protocol/entries.ts";
import type { Event } from "../../protocol/events.ts";
import type { SubcommandRow } from "../../protocol/methods.ts";
import { openParams } from "./open.ts";
import { columns, report } from "./print.ts";
import { ProgressLine } from "./progress.ts";
import type { Subcommand } from "./subcommand.ts";

/** A number picks an option, and so does a start that only one has, such as "y". */
async function ask({ text, options }: Choice, signal: AbortSignal): Promise<string | undefined> {
  const { createInterface } = await import("node:readline");
  report(`${text}\n\n${options.map((option, index) => `  ${index + 1}. ${option}`).join("\n")}\n`);
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false, signal });
  lines.setPrompt(`Choose 1 to ${options.length}: `);
  lines.prompt();
  try {
    for await (const line of lines) {
      const typed = line.trim().toLowerCase();
      const alike = options.filter((option) => option.toLowerCase().startsWith(typed));
      const chosen = options[Number(typed) - 1] ?? (alike.length === 1 ? alike[0] : undefined);
      if (chosen) return chosen;
      lines.prompt();
    }
    return undefined;
  } finally {
    lines.close();
  }
}

/** A plugin's subcommand, with its progress and its questions on standard error. */
export function hosted(row: SubcommandRow): Subcommand {
  return {
    ...row,
    async run(words, { host, cwd, options, flags }) {
      const id = crypto.randomUUID();
      const line = new ProgressLine();
      const stop = new AbortController();
      const show = async (event: Event): Promise<void> => {
        if (event.type === "activity" && event.activity.phase === "working") return line.show(event.activity);
        line.clear();
        if (event.type === "toast") report(event.text);
        if (event.type === "choice")
          await host.call("subcommand.answer", { id, option: await ask(event.choice, stop.signal) });
      };
      host.subscribe((event) => void (event.thread === id && show(event)));
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
        process.once(signal, () => host.call("subcommand.interrupt", { id }).then(() => stop.abort()));
      const attended = isatty(0) && isatty(2);
      const own = Object.entries(flags).filter(([given]) => row.flags?.some(({ name }) => name === given));
      const { data, rows, text, remark, failed, stopped } = await host
        .call("subcommand.run", {
          id,
          group: row.group,
          verb: row.verb,
          words,
          cwd,
          project: flags.project,
          flags: Object.fromEntries(own),
          options: openParams({ flags, options, words }, cwd).options,
          attended,
        })
        .finally(() => line.clear());
      return { data, remark, failed, stopped, text: [rows && columns(rows), text].filter(Boolean).join("\n\n") };
    },
  };
}
