import { HearthError } from "../protocol/errors.ts";
import type { Settings } from "../store/settings-table.ts";
import { type Choice, type Engine, placeOf } from "./backend.ts";
import type { Depot } from "./depot.ts";
import {
  choicesOf,
  hasMoved,
  type Known,
  mayChooseUnasked,
  preferred,
  unavailable,
  unknownModel,
  unlisted,
} from "./prefer.ts";
import { asker, PATIENT_MS } from "./probe.ts";
import { enginesFor } from "./search.ts";

type Inspect = (choice: Choice) => Promise<Choice>;

const INSPECTED_AT_ONCE = 4;

function noModel(engines: Engine[]): HearthError {
  const places = engines.map(placeOf).join(", ");
  const pull = engines.some(({ row }) => row.name === "ollama") ? " or `ollama pull MODEL`" : "";
  const message = `No local chat model is listed by ${places}. Get one with \`hearth setup\`${pull}, name one with --model, or try \`hearth --demo\`.`;
  return new HearthError("no_model", message);
}

/** A loaded model, else one that can call tools, else any that can chat. */
async function bestAvailable(engines: Engine[], inspect: Inspect): Promise<Choice> {
  const choices = choicesOf(engines).filter(mayChooseUnasked);
  for (const wantLoaded of [true, false]) {
    const group = choices.filter(({ offer }) => Boolean(offer.loaded) === wantLoaded);
    // Those known to call tools go first, and then one look is enough.
    group.sort((a, b) => Number(b.offer.tools === true) - Number(a.offer.tools === true));
    const size = group[0]?.offer.tools ? 1 : INSPECTED_AT_ONCE;
    let withoutTools: Choice | undefined;
    for (let start = 0; start < group.length; start += size) {
      const usable = (await Promise.all(group.slice(start, start + size).map(inspect))).filter(mayChooseUnasked);
      const withTools = usable.find(({ offer }) => offer.tools !== false);
      if (withTools) return withTools;
      withoutTools ??= usable[0];
    }
    if (withoutTools) return withoutTools;
  }
  throw noModel(engines);
}

export function inspector(settings: Settings, signal: AbortSignal, depot?: Depot): Inspect {
  return async ({ engine, offer }) => {
    const ask = asker(engine.site, PATIENT_MS, signal);
    return { engine, offer: (await engine.row.inspect?.(offer, engine, ask, settings, depot)) ?? offer };
  };
}

/** Picks a model among the engines, and learns all that its engine can tell of it. */
export async function chooseAmong(
  engines: Engine[],
  settings: Settings,
  known: Known,
  signal: AbortSignal,
): Promise<Choice> {
  const inspect = inspector(settings, signal, known.depot);
  const { model } = settings;
  const choice = preferred(engines, settings, known) ?? (model && unlisted(model, engines));
  if (choice) return inspect(choice);
  if (model) throw unknownModel(model, engines);
  if (known.own && !hasMoved(known.own, settings)) throw unavailable(known.own);
  const [engine] = engines;
  if (engine?.hosted) return { engine, offer: (await import("./hosted/find.ts")).freeOffer(engine) };
  return bestAvailable(engines, inspect);
}

export async function choose(settings: Settings, known: Known, signal: AbortSignal): Promise<Choice> {
  const search = new AbortController();
  const engines = await enginesFor(settings, known, AbortSignal.any([signal, search.signal])).finally(() =>
    search.abort(),
  );
  return chooseAmong(engines, settings, known, signal);
}
