import type { Choice } from "../../engines/backend.ts";
import { inspector } from "../../engines/choose.ts";
import { ROWS } from "../../engines/find.ts";
import { rankModels, roomOf } from "../../engines/fit/fit.ts";
import { describeHardware } from "../../engines/fit/hardware.ts";
import { hostedAddress } from "../../engines/hosted/wanted.ts";
import type { LocalModel } from "../../engines/library/model.ts";
import { listLibrary } from "../../engines/library/scan.ts";
import { offerOf } from "../../engines/managed/engine.ts";
import { fitFor } from "../../engines/managed/plan.ts";
import { serverProgram } from "../../engines/managed/server.ts";
import { hardwareOf } from "../../engines/planning.ts";
import { choicesOf } from "../../engines/prefer.ts";
import { allEngines } from "../../engines/search.ts";
import { installedEngines } from "../../engines/start.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { hasWords, size } from "../../protocol/text.ts";
import type { SubcommandContext } from "../../sdk/plugin.ts";
import { MANAGED } from "../../store/settings-table.ts";
import { missingRoots } from "./checks.ts";
import type { Fits, ListedModel } from "./contract.ts";
import { abilitiesOf, narrowed, noneWith, tokens } from "./lookup.ts";
import type { Yard } from "./yard.ts";

const SOURCES: Record<LocalModel["source"], string> = {
  hearth: "Hearth's folder",
  lmstudio: "LM Studio's folder",
  huggingface: "Hugging Face cache",
  custom: "modelRoots",
};
const VERDICTS = { good: "fits", tight: "tight", spills: "spills", no: "no" };

function rowOf(offer: Choice["offer"], backend: string, baseUrl: string, place: string, loadable: boolean) {
  const { id, bytes, trainedWindow, tools, vision, thinks, local, facts, loaded = false } = offer;
  const about = { quantization: facts?.quantization, trainedWindow, tools, vision, thinks };
  const files = local && { files: local.files, projector: local.projector, source: local.source };
  return {
    data: { id, backend, baseUrl, place, bytes, loaded, loadable, ...about, ...files } satisfies ListedModel,
    cells: [
      id,
      bytes ? size(bytes) : "",
      tokens(trainedWindow),
      abilitiesOf(offer).join(", "),
      place,
      loaded ? "loaded" : "",
    ],
  };
}

/** Loads nothing. Files are listed even where no llama.cpp is installed to run them. */
export async function list({ depot }: Yard, words: string[], context: SubcommandContext): Promise<SubcommandOutcome> {
  const { settings, options, dialog } = context;
  const address = options.backend || options.baseUrl ? hostedAddress(settings) : undefined;
  if (address) return (await import("./services.ts")).listHosted(depot, address, words, dialog.signal);
  const [all, library, { partialDownloads }] = await Promise.all([
    allEngines(settings, { depot }, dialog.signal),
    listLibrary(depot, settings.modelRoots),
    import("../../engines/stock/pull.ts"),
  ]);
  const engines = narrowed(
    all.filter(({ hosted }) => !hosted),
    context,
  );
  const inspect = inspector(settings, dialog.signal);
  const served = await Promise.all(
    choicesOf(engines.filter(({ managed }) => !managed)).map((choice) =>
      choice.offer.tools === undefined ? inspect(choice) : choice,
    ),
  );
  const own = engines.find(({ managed }) => managed);
  const files = own?.offers ?? (options.backend || options.baseUrl ? [] : library.models.map(offerOf));
  const rows = [
    ...served
      .filter(({ offer }) => !offer.embedding)
      .map(({ offer, engine: { row, site } }) =>
        rowOf(offer, row.name, site.url, row.title, !!row.unload && !offer.remote),
      ),
    ...files.map((offer) => rowOf(offer, "llamacpp", MANAGED, SOURCES[offer.local?.source ?? "custom"], !!own)),
  ].filter(({ data }) => hasWords(data.id, words.join(" ")));
  for (const text of missingRoots(depot, settings)) dialog.warn(text);
  for (const { path, reason } of library.broken) dialog.warn(`Left out ${path}. ${reason}`);
  for (const { name, bytes } of partialDownloads(depot))
    dialog.warn(
      `Unfinished: ${name} (${size(bytes)} so far). \`hearth models pull\` goes on with it, and \`rm\` drops it.`,
    );
  if (rows.length === 0 && words.length > 0) return { data: [], text: noneWith(words) };
  if (rows.length === 0) return { data: [], text: "No models. `hearth setup` gets one that fits this machine." };
  return {
    data: rows.map(({ data }) => data),
    rows: [["MODEL", "SIZE", "WINDOW", "CAN", "WHERE"], ...rows.map(({ cells }) => cells)],
    text: files.length > 0 && !own ? "`hearth setup` installs llama.cpp to run the files." : undefined,
  };
}

export async function fit({ depot }: Yard, names: string[], context: SubcommandContext): Promise<SubcommandOutcome> {
  const { settings, dialog } = context;
  const { candidateNamed, withCatalogue } = await import("./candidates.ts");
  const [hardware, library] = await Promise.all([hardwareOf(depot), listLibrary(depot, settings.modelRoots)]);
  const asked = await Promise.all(names.map((name) => candidateNamed(depot, library, name, dialog.signal)));
  const plain = rankModels(names.length > 0 ? asked : withCatalogue(library.models), hardware, {
    window: settings.context,
  });
  const ranked = await Promise.all(
    plain.map(async ({ model, fit }) => ({
      model,
      fit: "files" in model ? await fitFor(depot, model, settings) : fit,
    })),
  );
  const rows = ranked.map(({ model, fit: { verdict, window, need, where } }) => [
    model.id,
    VERDICTS[verdict] + (verdict === "good" || verdict === "tight" ? ` in ${where === "gpu" ? "the GPU" : "RAM"}` : ""),
    `~${size(need.total)}`,
    tokens(window),
    "files" in model ? "here" : `download ${size(model.bytes)}`,
    model.facts.tools ? "" : "no tools",
  ]);
  const explained = ranked.filter(({ fit }) => names.length > 0 || fit.verdict === "no" || fit.verdict === "spills");
  const reasons = explained.map(({ model, fit: { reason, need } }) => {
    const parts = ` Weights ${size(need.weights)}, cache ${size(need.cache)}, overhead ${size(need.overhead)}.`;
    return `${model.id}: ${reason}${names.length > 0 ? parts : ""}`;
  });
  const note = `This machine: ${describeHardware(hardware)}.\nNEEDS is an estimate: weights + cache for the window + overhead.`;
  const { partialDownloads } = await import("../../engines/stock/pull.ts");
  return {
    data: {
      hardware,
      machine: describeHardware(hardware),
      room: roomOf(hardware),
      runnable: !!serverProgram(depot, settings),
      startable: installedEngines(depot).map((backend) => ({ backend, title: ROWS[backend].title })),
      unfinished: partialDownloads(depot),
      models: ranked.map(({ model: { facts, ...model }, fit }) => ({
        ...model,
        tools: facts.tools,
        estimate: true,
        ...fit,
      })),
    } satisfies Fits & { hardware: unknown },
    rows: [["MODEL", "FIT", "NEEDS", "WINDOW", "FILES"], ...rows],
    text: [reasons.join("\n"), note].filter(Boolean).join("\n\n"),
  };
}
