import { toFailure } from "../../protocol/errors.ts";
import type { Check } from "../../protocol/methods.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { ripgrepPath } from "../../workspace/ripgrep-program.ts";
import { editTool } from "./edit.ts";
import { keepingMarks } from "./marked.ts";
import { patchTool } from "./patch.ts";
import { readTool } from "./read.ts";
import { searchTool } from "./search.ts";
import { writeTool } from "./write.ts";

async function checkRipgrep(): Promise<Check> {
  try {
    const version = /^ripgrep \S+/.exec(Bun.spawnSync([await ripgrepPath(), "--version"]).stdout.toString())?.[0];
    if (!version) throw new Error("it printed no version");
    return { name: "search", status: "ok", detail: version };
  } catch (error) {
    const detail = `ripgrep does not run: ${toFailure(error).message}`;
    const fix = Bun.isStandaloneExecutable
      ? "It is unpacked in the data folder. Set HEARTH_HOME to one that is writable and not mounted noexec."
      : "Install Hearth again, without --omit=optional.";
    return { name: "search", status: "problem", detail, fix };
  }
}

export const filesPlugin: Plugin = {
  name: "files",
  setup: () => ({
    tools: [keepingMarks(readTool), keepingMarks(searchTool), editTool, writeTool, patchTool],
    checks: async () => [await checkRipgrep()],
  }),
};
