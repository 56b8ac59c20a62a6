import type { Ui } from "../ui.ts";
import type { Panel } from "./panel.ts";

/** The panels that are open, with the one for the thread's question among them. The last has the keyboard. */
export class PanelStack {
  /** When a question last went from the screen. */
  questionWent = -Infinity;
  private panels: Panel[] = [];
  private question: { id: string; panel?: Panel } | undefined;

  constructor(private readonly ui: Ui) {}

  get top(): Panel | undefined {
    return this.panels.at(-1);
  }

  /** Whether the top panel is one that the user opened, as against the thread's question. */
  get usersOwn(): boolean {
    return this.top !== this.question?.panel;
  }

  show(panel: Panel): void {
    this.restack([...this.panels, panel]);
    this.ui.display.typeAhead.release();
  }

  close(panel?: Panel): void {
    this.restack(this.panels.filter((other) => other !== panel));
  }

  closeAll(): void {
    this.restack([]);
  }

  syncQuestion(): void {
    const entry = this.ui.session.question;
    if (entry?.id === this.question?.id) return;
    if (this.question) this.questionWent = performance.now();
    this.close(this.question?.panel);
    const question: PanelStack["question"] = entry && { id: entry.id };
    this.question = question;
    if (!entry || !question) return;
    const shown = import("./approval.ts").then(({ questionPanel }) => {
      question.panel = questionPanel(this.ui, entry);
      if (this.question === question) this.show(question.panel);
    });
    this.ui.attempt(shown);
  }

  private restack(panels: Panel[]): void {
    const before = this.top;
    this.panels = panels;
    if (this.top !== before) this.top?.raised?.();
    this.ui.display.refresh();
  }
}
