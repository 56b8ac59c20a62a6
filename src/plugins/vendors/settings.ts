import { kinds } from "../../store/setting-kinds.ts";
import { isRecord } from "../../store/settings-file.ts";
import { isAgentBackend, type SettingsTable } from "../../store/settings-table.ts";
import type { Row } from "./rows.ts";

const isText = (value: unknown): boolean => typeof value === "string" && value !== "";
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.length > 0 && value.every(isText);

const FIELDS = {
  command: [isTexts, "a list of a program and its arguments"],
  title: [isText, "text"],
  away: [isText, "text"],
  keys: [isTexts, "a list of variables' names"],
  env: [isRecord, "an object"],
  meta: [isRecord, "an object"],
  mode: [isText, "text"],
  harmless: [isTexts, "a list of tools' names"],
  login: [isText, "text"],
} satisfies { [Field in keyof Row]?: [(value: unknown) => boolean, string] };

type OwnRows = Record<string, Partial<Pick<Row, keyof typeof FIELDS>>>;

declare module "../../store/settings-table.ts" {
  interface Settings {
    vendors?: OwnRows;
    /** In seconds. */
    vendorTimeout: number;
  }
}

function problemIn(name: string, row: unknown): string | undefined {
  if (!isAgentBackend(`acp:${name}`)) return `the name ${name} must be a letter and then letters, digits, - or _.`;
  if (!isRecord(row)) return `${name} must be an object.`;
  if (!("command" in row) && !isAgentBackend(name)) return `${name} needs a command.`;
  for (const [field, value] of Object.entries(row)) {
    if (!Object.hasOwn(FIELDS, field)) return `${name} has no ${field}; a row has ${Object.keys(FIELDS).join(", ")}.`;
    const [isRight, expected] = FIELDS[field as keyof typeof FIELDS];
    if (!isRight(value)) return `${name}.${field} must be ${expected}.`;
  }
  return undefined;
}

const inLowerCase = (rows: object): OwnRows =>
  Object.fromEntries(Object.entries(rows).map(([name, row]) => [name.toLowerCase(), row]));

export const settings: SettingsTable = {
  vendors: {
    ...kinds.object((value) => (isRecord(value) ? inLowerCase(value) : undefined)),
    problem: (rows) =>
      Object.entries(rows)
        .map(([name, row]) => problemIn(name, row))
        .find(Boolean),
    secret: true,
    summary: "more agents that speak ACP, by name, for --backend acp:NAME",
  },
  vendorTimeout: { ...kinds.amount(), default: 60, summary: "seconds that a vendor's agent may take to start" },
};
