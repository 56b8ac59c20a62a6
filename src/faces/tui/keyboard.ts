import { actionKeys } from "./commands/actions.ts";
import type { Stage } from "./layout.ts";
import { scrollBy } from "./panels/panel.ts";
import type { PanelStack } from "./panels/stack.ts";
import type { Input } from "./terminal/input.ts";
import { keyLabel, onKey, pressed } from "./terminal/keys.ts";
import type { Ui } from "./ui.ts";

/** How long a key that asks to be pressed again waits for that. */
const AGAIN_MS = 1500;
/** An Enter this soon after a question went was meant for the question, not for the draft. */
const LATE_ENTER_MS = 500;

/** Decides what a key is for: leaving, a panel, scrolling, an action, or else the composer. */
export class Keyboard {
  private readonly actions: ReturnType<typeof actionKeys>;
  /** What the latest run of Ctrl+C took out of the composer. */
  private cleared = "";
  private expiry: Timer | undefined;

  constructor(
    private readonly ui: Ui & Pick<Stage, "flash" | "toasts">,
    private readonly panels: PanelStack,
  ) {
    this.actions = actionKeys(ui);
  }

  input(input: Input): void {
    const { ui, panels, actions } = this;
    const { composer, session, flash } = ui;
    const { top: panel } = panels;
    const { scroller } = ui.transcript;
    const late = !panel && performance.now() - panels.questionWent < LATE_ENTER_MS;
    panels.questionWent = -Infinity;
    if (late && pressed(input, "confirm")) return;
    ui.flash = undefined;
    clearTimeout(this.expiry);
    const twice = (warning: string): boolean => {
      if (flash !== warning) this.warn(warning);
      return flash === warning;
    };
    if (!pressed(input, "clear")) this.cleared = "";
    if (pressed(input, "clear")) this.clear(twice);
    else if (onKey(input, { cancel: () => this.cancel(), suspend: actions.suspend })) return;
    else if (panel) {
      const { inspector, output } = actions;
      if (panel.place !== "bottom" || !onKey(input, { inspector, output })) panel.input(input);
    } else if (pressed(input, "quit") && !composer.text) {
      if (!session.busy || session.elsewhere || twice(`${keyLabel("quit")} again to interrupt and quit`)) ui.quit(0);
    } else if (!(scroller && scrollBy(scroller, input)) && !onKey(input, actions)) composer.input(input);
  }

  /** A running turn is interrupted before any press counts towards quitting. A server's goes on. */
  private clear(twice: (warning: string) => boolean): void {
    const { ui, panels } = this;
    const { composer } = ui;
    const spares = !!ui.start.attachment && !panels.usersOwn;
    const early = ui.session.busy && !spares && (panels.top || composer.text);
    if (!early && twice(`${keyLabel("clear")} again to quit`)) {
      // The earlier presses were part of quitting, so what they cleared is still the draft.
      composer.restore(this.cleared);
      ui.quit(130);
    } else if (!panels.top && composer.text) {
      this.cleared = composer.text;
      composer.clear();
    } else if (!spares) this.cancel();
  }

  /** Closes what is open, else gives up what a command began, else interrupts. */
  private cancel(): void {
    const { ui, panels } = this;
    const { offer, busy } = ui.session;
    if (panels.top) panels.top.cancel();
    else if (ui.composer.dismiss()) return;
    else if (!offer?.cancel || busy) ui.attempt(ui.interrupt());
    else {
      ui.toasts = [];
      if (ui.composer.text) ui.composer.clear();
      ui.attempt(ui.runOffered(offer.cancel.command));
    }
  }

  private warn(warning: string): void {
    const { ui } = this;
    ui.flash = warning;
    this.expiry = setTimeout(() => {
      ui.flash = undefined;
      ui.display.refresh();
    }, AGAIN_MS).unref();
  }
}
