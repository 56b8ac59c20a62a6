import type { Check } from "../../protocol/methods.ts";
import { columns } from "./print.ts";
import type { Subcommand } from "./subcommand.ts";

const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value ?? null));

export const configCommands: Subcommand[] = [
  {
    group: "config",
    verb: "list",
    summary: "the settings that are set, and where; a later row outranks an earlier",
    async run(_, { host, cwd, options }) {
      const values = await host.call("settings.list", { cwd, options });
      const rows = values.map(({ key, value, source }) => [key, shown(value), source]);
      return { data: values, text: columns(rows) || "Nothing is set. See what can be with: hearth config keys" };
    },
  },
  {
    group: "config",
    verb: "keys",
    summary: "every setting, with its variable",
    async run(_, { host }) {
      const rows = (await host.call("settings.describe", {})).filter((row) => row.variable);
      return { data: rows, text: columns(rows.map(({ key, variable = "", summary }) => [key, variable, summary])) };
    },
  },
  {
    group: "config",
    verb: "set",
    forUser: true,
    takes: "KEY VALUE",
    summary: "save a setting; a list is written as JSON",
    async run([key = "", value], { host, cwd, flags }) {
      const data = await host.call("settings.set", { cwd, key, value, project: flags.project });
      return {
        data,
        text: `Saved ${key} in ${data.file}${data.before === undefined ? "" : `, in place of ${shown(data.before)}`}`,
      };
    },
  },
  {
    group: "config",
    verb: "unset",
    forUser: true,
    takes: "KEY",
    summary: "remove a setting",
    async run([key = ""], { host, cwd, flags }) {
      const data = await host.call("settings.set", { cwd, key, project: flags.project });
      return { data, text: `Removed ${key} from ${data.file}` };
    },
  },
  {
    group: "config",
    verb: "trust",
    forUser: true,
    summary: "use this folder's own settings, hooks and MCP servers until they change",
    async run(_, { host, cwd }) {
      const data = await host.call("project.trust", { cwd });
      return { data, text: data.files.map((file) => `Trusted ${file} as it is now.`).join("\n") };
    },
  },
];

function rowsOf({ status, name, detail, fix }: Check): string[][] {
  return [[status, name, detail], ...(fix ? [["", "", `→ ${fix}`]] : [])];
}

export const doctorCommand: Subcommand = {
  group: "doctor",
  summary: "check the set-up and name the fix for each problem",
  async run(_, { host, cwd, options }) {
    const checks = await host.call("host.doctor", { cwd, options });
    return {
      data: checks,
      text: columns(checks.flatMap(rowsOf)),
      failed: checks.some(({ status }) => status === "problem"),
    };
  },
};
