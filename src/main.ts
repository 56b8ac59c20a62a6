import { version } from "../package.json";
import type { PageFiles } from "./client/start.ts";
import { runCli } from "./faces/cli/index.ts";
import { createHost } from "./host/host.ts";
import { settingsTable } from "./host/registry.ts";
import { accessPlugin } from "./plugins/access/index.ts";
import { agentsPlugin } from "./plugins/agents/index.ts";
import { askPlugin } from "./plugins/ask/index.ts";
import { backupsPlugin } from "./plugins/backups/index.ts";
import { checkPlugin } from "./plugins/check/index.ts";
import { clientToolsPlugin } from "./plugins/client-tools/index.ts";
import { codePlugin } from "./plugins/code/index.ts";
import { collectPlugin } from "./plugins/collect/index.ts";
import { compactionPlugin } from "./plugins/compaction/index.ts";
import { composerPlugin } from "./plugins/composer/index.ts";
import { controlsPlugin } from "./plugins/controls/index.ts";
import { explorerPlugin } from "./plugins/explorer/index.ts";
import { filesPlugin } from "./plugins/files/index.ts";
import { fleetPlugin } from "./plugins/fleet/index.ts";
import { fleetToolsPlugin } from "./plugins/fleet-tools/index.ts";
import { goalPlugin } from "./plugins/goal/index.ts";
import { guardPlugin } from "./plugins/guard/index.ts";
import { hooksPlugin } from "./plugins/hooks/index.ts";
import { hostedPlugin } from "./plugins/hosted/index.ts";
import { inspectorPlugin } from "./plugins/inspector/index.ts";
import { instructionsPlugin } from "./plugins/instructions/index.ts";
import { localityPlugin } from "./plugins/locality/index.ts";
import { marketplacePlugin } from "./plugins/marketplace/index.ts";
import { mcpPlugin } from "./plugins/mcp/index.ts";
import { memoryPlugin } from "./plugins/memory/index.ts";
import { modelcfgPlugin } from "./plugins/modelcfg/index.ts";
import { modelsPlugin } from "./plugins/models/index.ts";
import type { ModChoice } from "./plugins/mods/contract.ts";
import { withMods } from "./plugins/mods/index.ts";
import { permissionsPlugin } from "./plugins/permissions/index.ts";
import { planPlugin } from "./plugins/plan/index.ts";
import { profilePlugin } from "./plugins/profile/index.ts";
import { projectsPlugin } from "./plugins/projects/index.ts";
import { promptsPlugin } from "./plugins/prompts/index.ts";
import { pushPlugin } from "./plugins/push/index.ts";
import { queuePlugin } from "./plugins/queue/index.ts";
import { recoveryPlugin } from "./plugins/recovery/index.ts";
import { retryPlugin } from "./plugins/retry/index.ts";
import { routingPlugin } from "./plugins/routing/index.ts";
import { sandboxPlugin } from "./plugins/sandbox/index.ts";
import { savedCachePlugin } from "./plugins/saved-cache/index.ts";
import { schedulePlugin } from "./plugins/schedule/index.ts";
import { servicePlugin } from "./plugins/service/index.ts";
import { shellPlugin } from "./plugins/shell/index.ts";
import { skillsPlugin } from "./plugins/skills/index.ts";
import { spendingPlugin } from "./plugins/spending/index.ts";
import { subagentsPlugin } from "./plugins/subagents/index.ts";
import { terminalsPlugin } from "./plugins/terminals/index.ts";
import { todoPlugin } from "./plugins/todo/index.ts";
import { unattendedPlugin } from "./plugins/unattended/index.ts";
import { undoPlugin } from "./plugins/undo/index.ts";
import { usePlugin } from "./plugins/use/index.ts";
import { vendorsPlugin } from "./plugins/vendors/index.ts";
import { versionsPlugin } from "./plugins/versions/index.ts";
import { warmPlugin } from "./plugins/warm/index.ts";
import { webPlugin } from "./plugins/web/index.ts";
import { workersPlugin } from "./plugins/workers/index.ts";
import { workersSettings } from "./plugins/workers/settings.ts";
import type { Host } from "./protocol/methods.ts";
import type { Guest } from "./sdk/placement.ts";
import type { Plugin } from "./sdk/plugin.ts";
import { type Env, findPaths } from "./store/paths.ts";
import { describe } from "./store/setting-rows.ts";
import { unpackRipgrepIn } from "./workspace/ripgrep-program.ts";

/** Tools are listed to the model in this order, and an earlier plugin wraps a later one. */
const plugins = [
  localityPlugin,
  modelcfgPlugin,
  filesPlugin,
  shellPlugin,
  codePlugin,
  usePlugin,
  hostedPlugin,
  subagentsPlugin,
  clientToolsPlugin,
  goalPlugin,
  planPlugin,
  undoPlugin,
  hooksPlugin,
  agentsPlugin,
  warmPlugin,
  spendingPlugin,
  guardPlugin,
  compactionPlugin,
  sandboxPlugin,
  checkPlugin,
  instructionsPlugin,
  vendorsPlugin,
  routingPlugin,
  retryPlugin,
  profilePlugin,
  modelsPlugin,
  queuePlugin,
  savedCachePlugin,
  permissionsPlugin,
  recoveryPlugin,
  controlsPlugin,
  versionsPlugin,
  promptsPlugin,
  inspectorPlugin,
  askPlugin,
  todoPlugin,
  collectPlugin,
  composerPlugin,
  accessPlugin,
  mcpPlugin,
  skillsPlugin,
  marketplacePlugin,
  memoryPlugin,
  webPlugin,
  terminalsPlugin,
  fleetPlugin,
  fleetToolsPlugin,
  unattendedPlugin,
  pushPlugin,
  schedulePlugin,
  projectsPlugin,
  explorerPlugin,
  servicePlugin,
  backupsPlugin,
];

async function hostWith(builtIn: readonly Plugin[], mods: ModChoice, env: Env, guest?: Guest): Promise<Host> {
  unpackRipgrepIn(findPaths(env).data);
  const { plugins: all, partial } = await withMods(builtIn, mods, env);
  return createHost(all, env, { partial, guest });
}

/** A worker builds a host of the other plugins for each of its runs. */
const withWorkers = (mods: ModChoice): Plugin[] => [
  ...plugins,
  workersPlugin({
    connect: async (server) => (await import("./client/http.ts")).connect(server),
    host: (run, guest) => hostWith([run, ...plugins], mods, process.env, guest),
  }),
];

// Were the event loop to run dry before the end, that would be no success.
process.exitCode = 1;
// Not awaited: with a top-level await, the bundler leaves the start path in a hundred pieces.
runCli(process.argv.slice(2), {
  version,
  settings: describe(settingsTable([...plugins, { settings: workersSettings }])),
  host: (mods) => hostWith(withWorkers(mods), mods, process.env),
  async demo(paced, mods) {
    const { plugin, home, cwd, request } = (await import("./plugins/demo/index.ts")).prepareDemo(paced);
    return {
      host: await hostWith([...withWorkers(mods), plugin], mods, { ...process.env, HEARTH_HOME: home }),
      cwd,
      request,
    };
  },
  tui: async (host, start) => (await import("./faces/tui/index.ts")).runTui(host, start),
  fleet: async (host, start) => (await import("./faces/tui/fleet/index.ts")).runFleet(host, start),
  faces: {
    async serve() {
      const { runServer } = await import("./faces/server/index.ts");
      const page = async (): Promise<PageFiles> => (await import("./faces/web/files.ts")).pageFiles();
      return (host, start) => runServer(host, { ...start, page });
    },
    rpc: async () => (await import("./faces/rpc/index.ts")).runRpc,
    acp: async () => (await import("./faces/acp/index.ts")).runAcp,
    "mcp serve": async () => (await import("./faces/mcp/index.ts")).runMcpServer,
  },
}).then(process.exit);
