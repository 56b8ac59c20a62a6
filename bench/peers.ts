// The harnesses that are measured side by side. Peers are installed in the download cache, never in the project.
import { join } from "node:path";
import { installedHearth } from "../test/support/install.ts";
import { condaProgram, npmPackages } from "../test/support/install-cache.ts";
import { scratch } from "../test/support/scratch.ts";

export interface Endpoint {
  /** Without `/v1`. */
  url: string;
  model: string;
  window: number;
  /** How much recent history a compaction keeps word for word, in a peer that has such a setting. */
  keptTokens?: number;
}

interface Setup {
  /** JSON files, by their path under the home folder. */
  files?: Record<string, unknown>;
  env?: Record<string, string>;
}

export interface Harness {
  title: string;
  /** Installs it, and gives the command that starts its terminal UI. */
  install(): Promise<string[]>;
  /** Points it at an endpoint, with no first-run questions and no telemetry. */
  setup(endpoint: Endpoint, cwd: string): Setup;
  /** The arguments of one turn with no UI. */
  headless(prompt: string): string[];
  /** The call with which its model reads a file. */
  read(path: string): [tool: string, args: unknown];
}

export interface Installed extends Harness {
  name: string;
  command: string[];
}

const KEY = "dummy";
/** Room for the longest reply of the benchmarks, and for a prompt in a small window. */
const outputLimit = (window: number): number => Math.min(32768, window / 4);

/** A script of an npm package, run by a Node that is new enough for it. */
async function onNode(name: string, spec: string, bin: string): Promise<string[]> {
  const node = await npmPackages("node-24.24.0", ["node@24.24.0"]);
  return [join(node, "node/bin/node"), join(await npmPackages(name, [spec]), ".bin", bin)];
}

export const PEERS = {
  pi: {
    title: "pi 1.11.0",
    install: () => onNode("pi-1.11.0", "@earendil-works/pi-coding-agent@1.11.0", "pi"),
    setup: ({ url, model, window, keptTokens = Math.min(20000, window / 8) }) => ({
      env: { PI_OFFLINE: "1" },
      files: {
        ".pi/agent/settings.json": {
          defaultProvider: "local",
          defaultModel: model,
          // Its defaults, 16,384 and 20,000 tokens, do not fit a small window.
          compaction: { reserveTokens: Math.min(16384, window / 4), keepRecentTokens: keptTokens },
        },
        ".pi/agent/models.json": {
          providers: {
            local: {
              baseUrl: `${url}/v1`,
              api: "openai-completions",
              apiKey: KEY,
              models: [{ id: model, contextWindow: window, maxTokens: outputLimit(window) }],
            },
          },
        },
      },
    }),
    headless: (prompt) => ["-p", prompt],
    read: (path) => ["read", { path }],
  },
  crush: {
    title: "Crush 0.46.1",
    install: async () => [await condaProgram("crush-0.46.1", "crush=0.46.1", "crush")],
    setup: ({ url, model, window }) => ({
      env: { CRUSH_DISABLE_METRICS: "1", CRUSH_DISABLE_PROVIDER_AUTO_UPDATE: "1" },
      files: {
        ".config/crush/crush.json": {
          models: { large: { provider: "local", model }, small: { provider: "local", model } },
          providers: {
            local: {
              type: "openai-compat",
              base_url: `${url}/v1`,
              api_key: KEY,
              models: [{ id: model, name: model, context_window: window, default_max_tokens: outputLimit(window) }],
            },
          },
        },
      },
    }),
    headless: (prompt) => ["run", "--quiet", prompt],
    read: (path) => ["view", { file_path: path }],
  },
  claude: {
    title: "Claude Code 2.1.358",
    install: async () => [
      join(await npmPackages("claude-2.1.358", ["@anthropic-ai/claude-code@2.1.358"]), ".bin/claude"),
    ],
    setup: ({ url, model }, cwd) => ({
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_AUTH_TOKEN: KEY,
        ANTHROPIC_MODEL: model,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
      files: {
        ".claude.json": { hasCompletedOnboarding: true, projects: { [cwd]: { hasTrustDialogAccepted: true } } },
      },
    }),
    headless: (prompt) => ["-p", prompt],
    read: (path) => ["Read", { file_path: path }],
  },
  qwen: {
    title: "Qwen Code 0.24.4",
    install: () => onNode("qwen-0.24.4", "@qwen-code/qwen-code@0.24.4", "qwen"),
    setup: ({ url, model }) => ({
      env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY, OPENAI_MODEL: model },
      files: {
        ".qwen/settings.json": {
          security: { auth: { selectedType: "openai" } },
          privacy: { usageStatisticsEnabled: false },
          general: { enableAutoUpdate: false },
        },
      },
    }),
    headless: (prompt) => ["-p", prompt],
    read: (path) => ["read_file", { file_path: path }],
  },
} satisfies Record<string, Harness>;

export const HEARTH: Harness = {
  title: "Hearth",
  install: async () => [await installedHearth()],
  setup: ({ url, model }) => ({ env: { HEARTH_BASE_URL: url, HEARTH_MODEL: model } }),
  headless: (prompt) => ["--yes", "-p", prompt],
  read: (path) => ["read", { path }],
};

const HARNESSES: Record<string, Harness> = { hearth: HEARTH, ...PEERS };

export function harnessNamed(name: string): Harness {
  const harness = HARNESSES[name];
  if (!harness) throw new Error(`unknown harness ${name}; there are ${Object.keys(HARNESSES).join(", ")}`);
  return harness;
}

/** Installs the harness of that name: `hearth`, or a key of `PEERS`. */
export async function install(name: string): Promise<Installed> {
  const harness = harnessNamed(name);
  return { ...harness, name, command: await harness.install() };
}

/** A bare environment with a fresh home, in which the harness works in `cwd` and talks to the endpoint. */
export function environment(harness: Harness, endpoint: Endpoint, cwd: string): Record<string, string> {
  const { files = {}, env } = harness.setup(endpoint, cwd);
  const home = scratch(Object.fromEntries(Object.entries(files).map(([path, json]) => [path, JSON.stringify(json)])));
  return { PATH: process.env.PATH ?? "", HOME: home, TMPDIR: scratch(), LANG: "C.UTF-8", ...env };
}

/** A harness set up in a project folder. */
export interface Workplace {
  harness: Installed;
  cwd: string;
  env: Record<string, string>;
}

export function workplace(harness: Installed, endpoint: Endpoint, files: Record<string, string> = {}): Workplace {
  const cwd = scratch({ "README.md": "# Example\n", ...files });
  return { harness, cwd, env: environment(harness, endpoint, cwd) };
}
