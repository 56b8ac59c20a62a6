import { type Chunk, type Model, ModelError, type ModelRequest } from "../../agent/model.ts";
import { choiceBehind, connect } from "../../engines/connect.ts";
import { notLocal } from "../../engines/where.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Check } from "../../protocol/methods.ts";
import { size } from "../../protocol/text.ts";
import type { ModelSearch } from "../../sdk/plugin.ts";
import type { Env } from "../../store/paths.ts";
import type { Settings } from "../../store/settings-table.ts";
import { type Profile, readProfile } from "./profile.ts";

/** What a thread records in place of the tunnel's address, which is of no use to a later process. */
const PLACE = "profile";
const RENTED = "a rented GPU";

const withoutTag = (id: unknown): string => `${id}`.replace(/:latest$/, "");

/** Saved settings give way to the profile, but what was asked of this very run is refused rather than ignored. */
function refuseOthers({ model, url }: Profile, options: ModelSearch["options"]): void {
  const given = (key: string, same?: string): boolean =>
    (options[key] ?? undefined) !== undefined && withoutTag(options[key]) !== (same && withoutTag(same));
  const asked = {
    model: given("model", model),
    window: given("context"),
    engine: given("backend", "ollama") || given("baseUrl", url),
  };
  const [what] = Object.entries(asked).find(([, differs]) => differs) ?? [];
  if (what) throw badUsage(`The Chalupa profile fixes the ${what}, so no other can be chosen while it is set.`);
}

function checkLimits({ model: name, window, mostBytes }: Profile, model: Model): void {
  const offer = choiceBehind(model)?.offer;
  const refuse = (reason: string): never => {
    throw new HearthError("profile_limit", `${name} is outside the Chalupa profile: ${reason}.`);
  };
  if (!offer) return;
  if (withoutTag(offer.id) !== withoutTag(name)) refuse(`the engine has only ${offer.id}`);
  if (offer.remote) refuse("it stands for a model on yet another server");
  if (!offer.bytes) refuse("the engine does not tell its size");
  else if (offer.bytes > mostBytes) refuse(`its weights are ${size(offer.bytes)}, and the limit is ${size(mostBytes)}`);
  if ((offer.trainedWindow ?? window) < window)
    refuse(`it was trained for ${offer.trainedWindow} tokens, not ${window}`);
}

export async function connectWithin(
  env: Env,
  search: ModelSearch,
  next: (search: ModelSearch) => Promise<Model>,
): Promise<Model> {
  const profile = readProfile(env);
  if (search.settings.localOnly) throw notLocal(profile.model, { away: RENTED });
  refuseOthers(profile, search.options);
  const fixed = { backend: "ollama", baseUrl: profile.url, model: profile.model, context: profile.window } as const;
  const unset = { apiKeyEnv: undefined, serverCommand: undefined, startEngine: false };
  const model = await next({ ...search, known: {}, settings: { ...search.settings, ...unset, ...fixed } });
  checkLimits(profile, model);
  Object.assign(model.info, { baseUrl: PLACE, away: RENTED, fleeting: true });
  return { ...model, stream: (request, signal) => streamWithin(profile, model, request, signal) };
}

export async function checkProfile(env: Env, settings: Settings): Promise<Check> {
  const dialog = { signal: new AbortController().signal, progress() {}, warn() {} };
  const search = { settings, options: {}, known: {}, dialog };
  try {
    const { info } = await connectWithin(env, search, (fixed) => connect(fixed.settings, {}, dialog.signal));
    return { name: "engine", status: "ok", detail: `the Chalupa profile: ${info.id}, ${info.window} tokens` };
  } catch (error) {
    return { name: "engine", status: "problem", detail: toFailure(error).message };
  }
}

/** A tunnel can die without closing, so here silence has a limit. */
async function* streamWithin(
  { think, idleMs }: Profile,
  model: Model,
  request: ModelRequest,
  signal: AbortSignal,
): AsyncIterable<Chunk> {
  const silence = new AbortController();
  const message = `The rented engine was silent for ${idleMs / 1000} s, the profile's limit. Is its tunnel still up?`;
  const timer = setTimeout(() => silence.abort(new ModelError("unreachable", message)), idleMs);
  const level = request.think ?? (think === undefined ? undefined : think ? "medium" : "off");
  try {
    for await (const chunk of model.stream({ ...request, think: level }, AbortSignal.any([signal, silence.signal]))) {
      timer.refresh();
      yield chunk;
    }
  } finally {
    clearTimeout(timer);
  }
}
