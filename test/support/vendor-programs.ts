// The real programs of other vendors, pinned, and set up to talk to `vendorMock`. Run them only inside `offlineTests`.
import { join } from "node:path";
import { npmPackages } from "./install-cache.ts";
import { isOffline } from "./offline.ts";
import { scratch } from "./scratch.ts";

const KEY = "dummy";

interface Vendor {
  spec: string;
  /** Files by their path under the home folder, and variables: no first-run questions, and no telemetry. */
  setup(url: string, cwd: string): { files: Record<string, string>; env: Record<string, string> };
}

const VENDORS = {
  claude: {
    spec: "@anthropic-ai/claude-code@2.1.358",
    setup: (url, cwd) => ({
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
      files: {
        ".claude.json": JSON.stringify({
          hasCompletedOnboarding: true,
          projects: { [cwd]: { hasTrustDialogAccepted: true } },
        }),
      },
    }),
  },
  codex: {
    spec: "@openai/codex@0.177.4",
    setup: (url) => ({
      env: { MOCK_KEY: KEY },
      files: {
        ".codex/config.toml": `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`,
      },
    }),
  },
  opencode: {
    spec: "opencode-ai@1.19.5",
    setup: (url) => ({
      env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_PURE: "1" },
      files: {
        ".config/opencode/opencode.json": JSON.stringify({
          model: "mock/local",
          provider: {
            mock: {
              npm: "@ai-sdk/anthropic",
              options: { baseURL: `${url}/v1`, apiKey: KEY },
              models: { local: { limit: { context: 131072, output: 8192 } } },
            },
          },
        }),
      },
    }),
  },
} satisfies Record<string, Vendor>;

export type VendorName = keyof typeof VENDORS;

/** Installs the program in the download cache, and gives the folder to put on the PATH. */
export async function installVendor(name: VendorName): Promise<string> {
  const { spec } = VENDORS[name];
  return join(await npmPackages(`${name}-${spec.split("@").at(-1)}`, [spec]), ".bin");
}

/** A bare environment with a fresh home, in which the program is on the PATH and talks to the mock at `url`. */
export async function vendorEnv(name: VendorName, url: string, cwd: string): Promise<Record<string, string>> {
  if (!isOffline()) throw new Error("A vendor's program runs only where there is nothing but loopback.");
  const { files, env } = VENDORS[name].setup(url, cwd);
  const PATH = `${await installVendor(name)}:${process.env.PATH}`;
  return { PATH, HOME: scratch(files), TMPDIR: scratch(), LANG: "C.UTF-8", ...env };
}
