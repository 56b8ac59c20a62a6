import type { ModelInfo } from "../agent/model.ts";
import { toFailure } from "../protocol/errors.ts";
import type { Check } from "../protocol/methods.ts";
import { count } from "../protocol/text.ts";
import { MANAGED, type Settings } from "../store/settings-table.ts";
import { type Engine, placeOf } from "./backend.ts";
import { chooseAmong } from "./choose.ts";
import { infoOf } from "./connect.ts";
import { describeAttempts, discover, enginesAmong, identify, START_AN_ENGINE } from "./find.ts";
import { hostedAddress } from "./hosted/wanted.ts";
import { serverProgram, whyUnfit } from "./managed/server.ts";
import type { Known } from "./prefer.ts";
import { siteAt } from "./probe.ts";
import { managed } from "./search.ts";

/** Below this, a few files fill the window and most turns need a compaction. */
const SMALL_WINDOW = 8192;

const WIDER_WINDOW: Record<string, string> = {
  llamacpp: "Start llama-server with -c 32768; an explicit -np divides that among its slots.",
  [MANAGED]: "Raise the window in /modelcfg, if the model was trained for more.",
  ollama: "Pass --context 32k, if the model was trained for it.",
  lmstudio: "Load the model with `lms load --context-length 32768`.",
  openai: "Start the server with a larger window.",
};

function engineCheck(engine: Engine): Check {
  const { offers, loading } = engine;
  const name = "engine";
  const place = placeOf(engine);
  if (loading) return { name, status: "warning", detail: `${place} is loading its model`, fix: "Wait for it." };
  return { name, status: "ok", detail: `${place}, ${count(offers.length, "model")}` };
}

function windowCheck({ window, windowKnown, backend, baseUrl }: ModelInfo, settings: Settings): Check {
  const name = "window";
  if (!windowKnown) {
    const detail = `the engine does not tell; ${window} tokens assumed`;
    return { name, status: "warning", detail, fix: "Pass the real size with --context." };
  }
  if (window >= SMALL_WINDOW) return { name, status: "ok", detail: `${window} tokens` };
  const fix = window === settings.context ? "Raise --context." : WIDER_WINDOW[baseUrl === MANAGED ? MANAGED : backend];
  return { name, status: "warning", detail: `${window} tokens, which a few files fill`, fix };
}

function modelCheck({ id, nativeTools }: ModelInfo, engine: Engine): Check {
  const detail = `${id} on ${placeOf(engine)}, with ${nativeTools ? "native tool calls" : "tool calls as text"}`;
  if (nativeTools) return { name: "model", status: "ok", detail };
  return { name: "model", status: "warning", detail, fix: "A model trained to call tools is more reliable." };
}

/** The rows of `hearth doctor` for engines. It loads no model and waits for none. */
export async function checkEngines(settings: Settings, known: Known = {}): Promise<Check[]> {
  const { signal } = new AbortController();
  const { baseUrl, apiKeyEnv, backend } = settings;
  const checks: Check[] = [];
  try {
    const address = hostedAddress(settings);
    const service = address && (await (await import("./hosted/doctor.ts")).checkHosted(address, known.depot, signal));
    const attempts = baseUrl || service ? [] : discover(settings, signal);
    const outcomes = service
      ? [service.engine]
      : baseUrl && baseUrl !== MANAGED
        ? [await identify(siteAt(baseUrl, apiKeyEnv), { backend, named: true }, signal)]
        : [...(await Promise.all(attempts.map(({ outcome }) => outcome))), ...(await managed(settings, known, true))];
    const engines = enginesAmong(outcomes);
    if (engines.length === 0) {
      return [{ name: "engine", status: "problem", detail: await describeAttempts(attempts), fix: START_AN_ENGINE }];
    }
    const program = known.depot && engines.some((engine) => engine.managed) && serverProgram(known.depot, settings);
    const unfit = program && (await whyUnfit(program, settings));
    if (unfit) {
      engines.pop();
      checks.push({ name: "engine", status: engines.length > 0 ? "warning" : "problem", detail: unfit });
      if (engines.length === 0) return checks;
    }
    checks.push(...engines.map(engineCheck), ...(service?.checks ?? []));
    if (engines.some((engine) => engine.loading)) return checks;
    const choice = await chooseAmong(engines, settings, known, signal);
    const info = infoOf(choice, settings);
    return [...checks, modelCheck(info, choice.engine), windowCheck(info, settings)];
  } catch (error) {
    return [
      ...checks,
      { name: checks.length ? "model" : "engine", status: "problem", detail: toFailure(error).message },
    ];
  }
}
