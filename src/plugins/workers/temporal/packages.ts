import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Dialog } from "../../../agent/dialog.ts";
import { HearthError } from "../../../protocol/errors.ts";
import { failureOf, fillOnce, installPackages, scriptStart } from "../../../sdk/npm.ts";
import buildSource from "./build.ts" with { type: "text" };
import type { Temporal } from "./port.ts";
import type { ClientSdk, WorkerSdk } from "./sdk.ts";
import workflowSource from "./workflow.ts" with { type: "text" };

type Site = Pick<Temporal, "folder" | "env">;

const VERSION = "1.28.0";
const SPECS = [
  ...["activity", "client", "worker", "workflow"].map((name) => `@temporalio/${name}@${VERSION}`),
  "@temporalio/envconfig@1.24.0",
];
const PROOF = "node_modules/@temporalio/worker/package.json";
const BUNDLE = "bundle.js";
const NEED = `Runs on workers need Temporal's npm packages (@temporalio ${VERSION}), which take about 300 MB.`;

export const packagesFolder = ({ folder }: Pick<Site, "folder">): string => join(folder, `temporal-${VERSION}`);

const isInstalled = (site: Site): boolean => existsSync(join(packagesFolder(site), PROOF));

/** The folder of the files that build.ts makes. Its name changes with what they are made from, and where. */
async function built(site: Site, dialog?: Dialog): Promise<string> {
  if (!isInstalled(site)) throw new HearthError("temporal_absent", `${NEED} Install them with: hearth worker install`);
  const inputs = [Bun.revision, realpathSync(packagesFolder(site)), buildSource, workflowSource];
  const stamp = Bun.hash(inputs.join("\0")).toString(36);
  const folder = join(packagesFolder(site), `built-${stamp}`);
  await fillOnce(folder, BUNDLE, async (staging) => {
    dialog?.progress({ label: "Bundling Temporal's packages" });
    await Bun.write(join(staging, "workflow.ts"), workflowSource);
    await Bun.write(join(staging, "build.ts"), buildSource);
    const { argv, cwd, env } = scriptStart(join(staging, "build.ts"));
    const why = await failureOf(argv, { cwd, env: { ...site.env, ...env } }, dialog?.signal);
    if (!why) return;
    const advice = `Remove ${packagesFolder(site)}, then run: hearth worker install`;
    throw new HearthError("temporal_absent", `Temporal's packages could not be bundled. ${why} ${advice}`);
  });
  return folder;
}

/** Installs the packages if they are missing and the user agrees, or has with `agreed`. Else it throws, and says how. */
export async function requirePackages(site: Site, dialog?: Dialog, agreed = false): Promise<void> {
  const folder = packagesFolder(site);
  const text = `${NEED}\n\nnpm downloads them into ${folder}.`;
  const question = { title: "Install Temporal's packages?", text, options: ["Install", "No"] };
  if (!isInstalled(site) && (agreed || (await dialog?.choose?.(question)) === "Install")) {
    const wanted = { title: "Temporal's packages", specs: SPECS, folder, proof: PROOF, code: "temporal_absent" };
    await installPackages(wanted, site.env, dialog);
  }
  await built(site, dialog);
}

export async function loadClient(site: Site): Promise<ClientSdk> {
  return require(join(await built(site), "client.js"));
}

export async function loadWorker(site: Site): Promise<{ sdk: WorkerSdk; bundle: string }> {
  const folder = await built(site);
  return { sdk: require(join(folder, "worker.js")), bundle: join(folder, BUNDLE) };
}
