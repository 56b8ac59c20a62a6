import type { Dialog } from "../agent/dialog.ts";
import type { Model } from "../agent/model.ts";
import { latest, type ModelChoice } from "../protocol/entries.ts";
import { HearthError } from "../protocol/errors.ts";
import type { Values } from "../store/settings-file.ts";
import { namesOtherModel } from "../store/settings-table.ts";
import type { Store } from "../store/store.ts";
import type { OpenThread } from "./open-thread.ts";
import type { Services } from "./services.ts";

const LAST_MODEL = "host:last-model";

/** Stands in for work that asks no model, so that it runs without an engine too. */
export const NO_MODEL: Model = {
  info: { backend: "", baseUrl: "", id: "no model", window: 8192, windowKnown: false, nativeTools: true },
  mayWarm: async () => false,
  stream() {
    throw new HearthError("no_engine", "No model is connected.");
  },
};

export function choiceOf({ info: { backend, baseUrl, id, window, apiKeyEnv, file, away, via } }: Model): ModelChoice {
  const place = { ...(away && { away }), ...(via && { via }) };
  return { backend, baseUrl, id, window, ...(apiKeyEnv && { apiKeyEnv }), ...(file && { file }), ...place };
}

export const lastModel = (store: Store): Promise<ModelChoice | undefined> => store.getState(LAST_MODEL);

export async function rememberModel(store: Store, model: Model): Promise<void> {
  // A new thread goes to a hosted API only when it is told to.
  if (!model.info.fleeting && !model.info.hosted) await store.updateState(LAST_MODEL, () => choiceOf(model));
}

/** Finds a model for no thread, and does not make it the one that was used last. */
export async function findModel(
  services: Services,
  cwd: string,
  options: Values = {},
  dialog: Dialog = { signal: new AbortController().signal, progress() {}, warn() {} },
): Promise<Model> {
  const { settings } = await services.settings.load(cwd, options);
  return services.registry.connect({ settings, options, known: { last: await lastModel(services.store) }, dialog });
}

/** A thread's way to its model: found once, and again after a failure, when the engine may have changed. */
export class ModelLink {
  current?: Model;
  private finding?: Promise<Model>;

  constructor(
    private readonly thread: OpenThread,
    private readonly services: Services,
    private readonly dialog: (signal: AbortSignal) => Dialog,
    private readonly parent?: ModelLink,
  ) {}

  get(signal: AbortSignal): Promise<Model> {
    this.finding ??= this.find(signal).then(
      (model) => {
        this.current = model;
        return model;
      },
      (error: unknown) => {
        this.drop();
        throw error;
      },
    );
    return this.finding;
  }

  drop(): void {
    this.finding = undefined;
    this.current = undefined;
  }

  private async find(signal: AbortSignal): Promise<Model> {
    const { thread, services, parent } = this;
    // A vendor's agent does not use the server in the settings, so a child that is given that one is to go there.
    const leavesAgent = parent?.current?.info.agent && thread.options.baseUrl;
    // The very same connection, so that a child neither loads a model nor goes to another server by chance.
    if (parent && !leavesAgent && !namesOtherModel(thread.settings, parent.thread.settings)) return parent.get(signal);
    thread.emit({ type: "activity", activity: { phase: "connecting" } });
    const known = {
      own: latest(thread.entries, "model"),
      last: parent?.current ? choiceOf(parent.current) : await lastModel(services.store),
    };
    const { settings, options, asked } = thread;
    return services.registry.connect({ settings, options, asked, known, dialog: this.dialog(signal) });
  }

  /** Goes on with the model that the options name. If it cannot be had or prepared, nothing changes. */
  async change(options: Values, signal: AbortSignal, prepare?: (model: Model) => Promise<void>): Promise<Model> {
    const { thread } = this;
    const before = { settings: thread.settings, options: thread.options, asked: thread.asked };
    // The key and the kind of one engine are not those of another.
    const elsewhere = "baseUrl" in options && options.baseUrl !== this.current?.info.baseUrl;
    await thread.configure({ ...(elsewhere && { apiKeyEnv: null, backend: null }), ...options });
    let model: Model;
    try {
      model = await this.find(signal);
      await prepare?.(model);
      this.current = model;
      this.finding = Promise.resolve(model);
      await this.record(model);
    } catch (error) {
      Object.assign(thread, before);
      await thread.onConfigured?.();
      throw error;
    }
    for (const plugin of this.services.registry.contributions)
      await plugin.modelChanged?.(thread, choiceOf(model), options);
    return model;
  }

  /** Stores the choice if it is new to the thread, or its window has been corrected. */
  async record(model: Model): Promise<void> {
    const { thread } = this;
    const before = latest(thread.entries, "model");
    const choice = choiceOf(model);
    if (!Bun.deepEquals(before, choice)) await thread.append({ kind: "model", data: choice });
    if (before && (["id", "backend", "away"] as const).some((key) => before[key] !== choice[key])) {
      const { switchNotice } = await import("./switch-notice.ts");
      await thread.append({ kind: "notice", data: switchNotice(before, model.info, thread.entries) });
    }
    if (!this.parent) await rememberModel(this.services.store, model);
  }
}
