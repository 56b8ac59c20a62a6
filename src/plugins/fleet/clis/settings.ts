import { kinds } from "../../../store/setting-kinds.ts";
import { isRecord, type Values } from "../../../store/settings-file.ts";
import type { SettingsTable } from "../../../store/settings-table.ts";

declare module "../../../store/settings-table.ts" {
  interface Settings {
    clis?: Record<string, Values>;
  }
}

/** A row is checked when it is used, so that a bad one stops only itself. */
export const cliSettings: SettingsTable = {
  clis: {
    ...kinds.object((value) =>
      isRecord(value) && Object.values(value).every(isRecord) ? (value as Record<string, Values>) : undefined,
    ),
    expects: 'rows by name, as in { "aider": { "programs": ["aider"], "screen": { "ready": ">$" } } }',
    addsUp: true,
    secret: true,
    summary: "more programs that the fleet can run, and changes to the built-in ones",
  },
};
