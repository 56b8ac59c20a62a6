import type { Level } from "../../client/items.ts";
import type { TuiStart } from "../../client/start.ts";
import type { TerminalSettings } from "../../plugins/composer/contract.ts";
import type { Composer } from "./composer/composer.ts";
import type { Panel } from "./panels/panel.ts";
import type { Display } from "./terminal/display.ts";
import type { Session } from "./thread/session.ts";
import type { Transcript } from "./thread/transcript.ts";

/** What a command can do with the UI. */
export interface Ui {
  readonly start: TuiStart;
  readonly session: Session;
  readonly transcript: Transcript;
  readonly composer: Composer;
  readonly display: Display;
  /** The UI's own commands, then the host's. */
  readonly commands: Command[];
  loadCommands(): Promise<void>;
  showThinking: boolean;
  /** A message above the composer, until the next one is sent. */
  toast(level: Level, text: string): void;
  /** Shows a failure as a toast. */
  report(error: unknown): undefined;
  /** Lets work go on in the background, and reports it if it fails. */
  attempt(work: unknown): void;
  /** Puts a panel over any others. */
  show(panel: Panel): void;
  close(panel: Panel): void;
  copy(text: string): void;
  /** Runs a command line, such as `/rewind 3`. */
  run(line: string): Promise<void>;
  /** The same for a line that the host has offered. */
  runOffered(line: string): Promise<void>;
  /** Sends a message to the model, whatever it starts with. */
  send(text: string): Promise<void>;
  /** Returns the last waiting message to the composer. */
  takeBack(): Promise<void>;
  interrupt(): Promise<void>;
  /** Switches to the thread, or to a new one. */
  open(thread?: string): Promise<void>;
  /** Takes on the settings that are the UI's own. */
  apply(settings: Partial<TerminalSettings>): void;
  quit(code: number): void;
}

export interface Command {
  name: string;
  /** What other programs call it. */
  alias?: string;
  hint?: string;
  summary: string;
  run(ui: Ui, text: string): unknown;
}
