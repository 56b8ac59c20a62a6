// The real programs of the fleet's rows, pinned. Run them only inside `offlineTests`.
import { join } from "node:path";
import { ROWS } from "../../src/plugins/fleet/clis/rows/index.ts";
import { npmPackages } from "./install-cache.ts";
import { isOffline } from "./offline.ts";
import { scratch } from "./scratch.ts";

const PACKAGES = {
  claude: "@anthropic-ai/claude-code",
  codex: "@openai/codex",
  opencode: "opencode-ai",
  pi: "@earendil-works/pi-coding-agent",
  gemini: "@google/gemini-cli",
  qwen: "@qwen-code/qwen-code",
  copilot: "@github/copilot",
};
export type CliName = keyof typeof PACKAGES;

/** Installs each in the version that its row claims to be tried with, and gives the folders for the PATH. */
export async function installClis(names: CliName[]): Promise<string[]> {
  const folders = [join(await npmPackages("node-24.24.0", ["node@24.24.0"]), "node/bin")];
  for (const name of names) {
    const { tried } = ROWS[name];
    folders.push(join(await npmPackages(`${name}-${tried}`, [`${PACKAGES[name]}@${tried}`]), ".bin"));
  }
  return folders;
}

/** The environment of a user who has been through each program's first run, trusts `cwd`, and wants to be asked. */
export async function usedBefore(names: CliName[], url: string, cwd: string): Promise<Record<string, string>> {
  if (!isOffline()) throw new Error("A vendor's program runs only where there is nothing but loopback.");
  const quiet = { privacy: { usageStatisticsEnabled: false }, general: { enableAutoUpdate: false } };
  const json = {
    ".claude.json": { hasCompletedOnboarding: true, projects: { [cwd]: { hasTrustDialogAccepted: true } } },
    ".config/opencode/opencode.json": { $schema: "https://opencode.ai/config.json", permission: { bash: "ask" } },
    ".qwen/settings.json": { ...quiet, memory: { enableManagedAutoMemory: false }, tools: { approvalMode: "default" } },
    ".gemini/settings.json": { ...quiet, security: { auth: { selectedType: "gemini-api-key" } } },
    ".gemini/trustedFolders.json": { [cwd]: "TRUST_FOLDER" },
    ".copilot/config.json": { trustedFolders: [cwd] },
  };
  const HOME = scratch({
    ...Object.fromEntries(Object.entries(json).map(([path, value]) => [path, JSON.stringify(value)])),
    ".codex/config.toml": 'approval_policy = "on-request"\ncheck_for_update_on_startup = false\n',
  });
  const gemini = { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy", GEMINI_MODEL: "gemini-2.5-flash" };
  const PATH = [...(await installClis(names)), process.env.PATH].join(":");
  return { PATH, HOME, LANG: "C.UTF-8", PI_OFFLINE: "1", OPENCODE_DISABLE_AUTOUPDATE: "1", ...gemini };
}
