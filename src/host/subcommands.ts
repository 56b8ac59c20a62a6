import type { Dialog } from "../agent/dialog.ts";
import { badUsage, HearthError, interruption, toFailure } from "../protocol/errors.ts";
import type { Delta } from "../protocol/events.ts";
import type { ParamsOf, SubcommandOutcome, SubcommandRow } from "../protocol/methods.ts";
import type { CommandContext, Subcommand } from "../sdk/plugin.ts";
import type { Settings } from "../store/settings-table.ts";
import { realFolder } from "../workspace/real-folder.ts";
import { keyVariables, withoutKeys } from "./keys.ts";
import { findModel, rememberModel } from "./model-link.ts";
import type { Services } from "./services.ts";
import { MOST_WARNINGS, WatchedRuns } from "./watched-runs.ts";

/** Runs the subcommands of plugins. They have no thread, so their events carry the id that the caller gave the run. */
export class Subcommands {
  private readonly running = new Map<string, { stop: AbortController; answer?(option?: string): void }>();
  readonly watched = new WatchedRuns();

  constructor(private readonly services: Services) {}

  /** A later one replaces an earlier one of the same words. */
  private all(): Subcommand[] {
    const rows = this.services.registry.contributions.flatMap(({ subcommands }) => subcommands ?? []);
    return [...new Map(rows.map((row) => [`${row.group} ${row.verb}`, row])).values()];
  }

  list(): SubcommandRow[] {
    return this.all().map(({ run: _, ...row }) => row);
  }

  async run(params: ParamsOf<"subcommand.run">): Promise<SubcommandOutcome> {
    const { id, title } = params;
    if (this.running.has(id)) throw new HearthError("busy", `The run ${id} has not ended.`);
    const stop = new AbortController();
    this.running.set(id, { stop });
    if (title) this.watched.begin(id, title);
    try {
      const outcome = await this.perform(params, stop);
      this.watched.end(id, { text: outcome.text, failed: outcome.failed });
      return outcome;
    } catch (thrown) {
      const error = stop.signal.aborted ? interruption() : thrown;
      this.watched.end(id, { error: toFailure(error) });
      throw error;
    } finally {
      this.running.delete(id);
    }
  }

  private async perform(
    { id, group, verb, words, cwd, project, options = {}, flags = {}, attended }: ParamsOf<"subcommand.run">,
    stop: AbortController,
  ): Promise<SubcommandOutcome> {
    const command = this.all().find((row) => row.group === group && row.verb === verb);
    if (!command) throw badUsage(`There is no command "${[group, verb].join(" ").trim()}".`);
    const { settings, trusted } = command.withoutSettings
      ? { settings: this.services.settings.defaults(), trusted: new Map() }
      : await this.services.settings.load(realFolder(cwd), options);
    const emit = (delta: Delta): void => {
      this.watched.note(id, delta);
      this.services.feed.publish({ ...delta, thread: id });
    };
    const choose: Dialog["choose"] = (choice) =>
      new Promise((answer) => {
        this.running.set(id, { stop, answer });
        emit({ type: "choice", choice });
      });
    const warnings: string[] = [];
    const dialog: Dialog = {
      signal: stop.signal,
      progress: (progress) => emit({ type: "activity", activity: { phase: "working", ...progress } }),
      warn(text) {
        if (warnings.length < MOST_WARNINGS) warnings.push(text);
        emit({ type: "toast", level: "warning", text });
      },
      choose: attended ? choose : undefined,
    };
    const useModel: CommandContext["useModel"] = async (more, prepare) => {
      const model = await findModel(this.services, realFolder(cwd), { ...options, ...more }, dialog);
      await prepare?.(model);
      await rememberModel(this.services.store, model);
      return model;
    };
    const env = withoutKeys(this.services.env, keyVariables(settings));
    const settingsNow = async (): Promise<Settings> =>
      (await this.services.settings.load(realFolder(cwd), options)).settings;
    const given = { cwd: realFolder(cwd), project, trusted, env, settings, options, flags };
    stop.signal.throwIfAborted();
    const outcome = await command.run(words, { ...given, dialog, useModel, settingsNow });
    return warnings.length > 0 ? { ...outcome, warnings } : outcome;
  }

  answer(id: string, option?: string): void {
    this.watched.update(id, { choice: undefined });
    this.running.get(id)?.answer?.(option);
  }

  interrupt(id: string): void {
    this.running.get(id)?.stop.abort();
    this.answer(id);
    this.watched.forget(id);
  }
}
