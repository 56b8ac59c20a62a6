import { resolve } from "node:path";
import { kinds } from "../../store/setting-kinds.ts";
import { isRecord, type Values } from "../../store/settings-file.ts";
import type { SettingsTable } from "../../store/settings-table.ts";
import type {} from "./contract.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    mcpServers?: Record<string, Values>;
    mcpConfig?: string[];
    /** In seconds. */
    mcpTimeout: number;
    mcpStartTimeout: number;
  }
}

/** Lowest precedence first. */
export const PROJECT_FILES = [".mcp.json", "mcp.json", ".hearth/mcp.json"];
export const HOLDS_SERVERS = /"(?:mcp[-_]?)?servers"/i;

/** `mcpServers` both defines servers and selects them. A selection is held under this name, so that the two add up. */
export const SELECTION = "*";

function parseServers(value: unknown): Record<string, Values> | undefined {
  if (isRecord(value)) return Object.values(value).every(isRecord) ? (value as Record<string, Values>) : undefined;
  // A client's servers on top of the flag that its Hearth was started with.
  if (Array.isArray(value) && value.some(isRecord)) {
    const parts = value.map((part) => kinds.object(parseServers).parse(part));
    return parts.includes(undefined) ? undefined : Object.assign({}, ...parts);
  }
  const names = kinds
    .list("NAME")
    .parse(value)
    ?.flatMap((part) => part.match(/[^,\s][^,]*/g) ?? []);
  const word = names?.join().trim().toLowerCase();
  return names && { [SELECTION]: { only: word === "all" ? undefined : word === "none" ? [] : names } };
}

export const settings: SettingsTable = {
  mcpServers: {
    ...kinds.object(parseServers),
    expects: 'servers by name, as in {"docs": {"url": "…"}}, or the names to use, "all" or "none"',
    hint: "none|A,B",
    flag: true,
    addsUp: true,
    secret: true,
    summary: "the MCP servers to use; as an object, it defines them",
  },
  mcpConfig: {
    ...kinds.list("FILE"),
    parse: (value) =>
      kinds
        .list("FILE")
        .parse(value)
        ?.map((path) => resolve(path)),
    flagOnly: true,
    summary: "more MCP servers, from a file that is trusted because you name it",
  },
  mcpTimeout: { ...kinds.amount(), default: 60, summary: "seconds that an MCP call may go without progress" },
  mcpStartTimeout: { ...kinds.amount(), default: 30, summary: "seconds that an MCP server may take to start" },
  mcpServeTasks: {
    ...kinds.amount(),
    default: 4,
    flag: true,
    summary: "with mcp serve, the most tasks at work at once",
  },
  mcpServeCli: {
    ...kinds.list("CLI"),
    default: [],
    flagOnly: true,
    summary: "with mcp serve, let the client spawn this program in a terminal, where it runs unconfined",
  },
  mcpServeReadAll: {
    ...kinds.switch(),
    flagOnly: true,
    summary: "with mcp serve, let the client read all threads of the folder",
  },
};
