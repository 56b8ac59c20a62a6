import type { Action, Handlers } from "../terminal/keys.ts";
import type { Ui } from "../ui.ts";
import { setMode } from "./commands.ts";

async function writeInEditor({ composer, display }: Ui): Promise<void> {
  const { runEditor } = await import("../terminal/programs.ts");
  const text = await display.lend(() => runEditor(composer.text, "message.md"));
  if (text.trim()) composer.text = text;
}

/** For an action that leads to a panel. */
const opening =
  (open: (ui: Ui) => Promise<void>) =>
  (ui: Ui): Promise<void> =>
    ui.display.typeAhead.during(open(ui));

/** What keys do beyond editing and scrolling. The palette lists these. */
const ACTIONS = {
  find: opening(async (ui) => ui.show(new (await import("../panels/find.ts")).Find(ui))),
  output: opening(async (ui) => (await import("../panels/outputs.ts")).showOutputs(ui)),
  inspector: (ui) => ui.run("/inspect"),
  thinking: async (ui) => {
    ui.showThinking = !ui.showThinking;
  },
  mode: (ui) => setMode(ui),
  editor: writeInEditor,
  pasteImage: async (ui) => ui.composer.insert(await (await import("../composer/attachments.ts")).saveClipboardImage()),
  takeBack: (ui) => ui.takeBack(),
  suspend: (ui) => ui.display.lend(() => process.kill(0, "SIGTSTP")),
} satisfies Partial<Record<Action, (ui: Ui) => Promise<unknown>>>;

export function actionKeys(ui: Ui): Record<keyof typeof ACTIONS | "palette", () => void> & Handlers {
  const palette = opening(async () => (await import("./help.ts")).palette(ui, ACTIONS));
  const all = Object.entries({ ...ACTIONS, palette }).map(([action, run]) => [action, () => ui.attempt(run(ui))]);
  return Object.fromEntries(all);
}
