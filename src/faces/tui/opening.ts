import { changedText, unresolvedText } from "../../client/opened.ts";
import type { TuiStart } from "../../client/start.ts";
import { latest } from "../../protocol/entries.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Host, Opened } from "../../protocol/methods.ts";
import { THEMES } from "./text/style.ts";
import type { Ui } from "./ui.ts";

const NOTHING_THERE = new Set(["no_engine", "no_model"]);
/** Longer than the search for an engine takes. */
const SEARCH_MS = 4000;

/** The projects' settings that the user has turned down in this run. */
const declined = new Set<string>();

const MODEL_FLAGS = ["model", "backend", "baseUrl", "apiKeyEnv"];

/** Whether the flags would take the thread, and so its history, away from the model that it has. */
async function runsElsewhere(host: Host, thread: string, flags: Record<string, unknown>): Promise<boolean> {
  const { entries } = await host.call("thread.read", { thread, last: 1, kinds: ["model"] });
  const own = latest(entries, "model");
  if (!own) return false;
  const { model = own.id, backend = own.backend, baseUrl = own.baseUrl } = flags;
  return model !== own.id || backend !== own.backend || !`${baseUrl}/`.startsWith(`${own.baseUrl}/`);
}

/** A new thread takes on the present one's own settings, such as its agent. An old one keeps its own, whatever the flags said. */
export async function openNext(
  { host, info, view }: Ui["session"],
  { open }: TuiStart,
  thread?: string,
): Promise<Opened> {
  const options = { ...open.options };
  for (const { key, sticky, firm, onlyFor } of await host.call("settings.describe", {})) {
    const isThreads = sticky && !firm && (thread || view.options);
    if (isThreads || onlyFor === "first" || (onlyFor === "new" && thread)) delete options[key];
  }
  const { localOnly, maxCost } = options;
  if (!thread) Object.assign(options, view.options, localOnly && { localOnly }, maxCost !== undefined && { maxCost });
  else if (await runsElsewhere(host, thread, options)) for (const key of MODEL_FLAGS) delete options[key];
  return host.call("thread.open", { ...open, options, cwd: info.cwd, thread, latest: false, move: false });
}

/** What comes between opening a thread and its first message. No engine is contacted until trust is settled. */
export async function prepare(ui: Ui, opened: Opened, { open: how, prompt, attachment }: TuiStart): Promise<void> {
  const { host, thread, view } = ui.session;
  if (attachment?.watching) return ui.loadCommands();
  if (opened.settings.clientTools && !attachment?.lends)
    ui.toast("info", "This thread's files are a client's. Its tools need: hearth attach --client-tools");
  if (opened.settings.check && attachment?.lends)
    ui.toast("warning", "With --client-tools, the check is not run after edits.");
  const { untrusted } = opened;
  let { settings } = opened;
  const accepted = new Set<string>();
  for (const shown of untrusted.filter(({ file }) => !declined.has(file))) {
    const trusted = await (await import("./panels/trust.ts")).askTrust(ui, shown);
    (trusted ? accepted : declined).add(shown.file);
  }
  if (accepted.size > 0) {
    // Settings that do not parse are reported, and the thread goes on with those that it had.
    const again = await host.call("thread.open", { ...how, thread, latest: false, move: false }).catch(ui.report);
    for (const { file } of again?.untrusted ?? []) if (accepted.has(file)) ui.toast("warning", changedText(file));
    settings = again?.settings ?? settings;
    ui.apply(settings);
  }
  if (settings.theme && settings.theme !== "auto" && !Object.hasOwn(THEMES, String(settings.theme)))
    ui.toast("warning", `There is no theme "${settings.theme}". /theme lists them.`);
  const inDoubt = unresolvedText(opened);
  if (inDoubt) ui.toast("warning", inDoubt);
  const connected = host.call("thread.connect", { thread }).then((model) => {
    view.model = model.id;
  });
  const setUp = (error: unknown): void => {
    // Whoever has named an engine or a model, or turned the search off, is no newcomer.
    const chosen = settings.baseUrl || settings.backend || settings.model || `${settings.engines}` === "";
    if (chosen || !NOTHING_THERE.has(toFailure(error).code) || !ui.commands.some(({ name }) => name === "setup"))
      throw error;
    ui.attempt(ui.run("/setup").catch((fault) => Promise.reject(toFailure(fault).code === "refused" ? error : fault)));
  };
  const commands = ui.loadCommands();
  const settled = Promise.allSettled([connected, commands]).then(() => connected.catch(setUp));
  ui.attempt(settled);
  await commands;
  // A message that is already waiting goes behind the set-up, not before it.
  if (prompt) await Promise.race([settled.catch(() => {}), Bun.sleep(SEARCH_MS)]);
}
