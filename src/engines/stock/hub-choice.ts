import { basename, dirname } from "node:path/posix";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { partsOf } from "../library/parts.ts";
import type { HubRef } from "./hub-ref.ts";

const PROJECTOR = /mmproj/i;
/** Published beside a model, to guess its tokens ahead. */
const DRAFTER = /^(?:mtp|eagle3|dflash|dspark)-/;
const QUANTIZATION =
  /(?<![a-z\d])(?:UD-)?(?:[IT]?Q\d(?:_[a-z\d]{1,2})*|(?:BF|FP?)(?:16|32)|(?:MX|NV)FP4(?:_MOE)?)(?![a-z\d])/gi;

/** From the usual choice outwards, and more bits before fewer, since tool calls suffer first. */
const MODEL_ORDER = [/^Q4_K_M/, /Q4_K/, /Q4|FP4/, /Q5_K_M/, /Q5/, /Q6/, /Q8/, /Q3_K_[LM]/, /Q3/, /16/, /32/, /Q2/];
const PROJECTOR_ORDER = [/^FP?16/, /BF16/, /Q8/, /32/];
const MOST_LISTED = 30;

const quantizationOf = (path: string): string => path.match(QUANTIZATION)?.at(-1)?.toUpperCase() ?? "";
const wordsOf = (path: string): string[] =>
  basename(path)
    .replace(QUANTIZATION, "")
    .toLowerCase()
    .split(/[-_.]+/);

/** Not a projector, a drafter or an importance matrix. A model made with one may have `imatrix` in its name. */
function isModel(path: string): boolean {
  const name = basename(path);
  return !PROJECTOR.test(name) && !DRAFTER.test(name) && (!name.includes("imatrix") || quantizationOf(name) !== "");
}

function rank(order: RegExp[], path: string): number {
  const index = order.findIndex((pattern) => pattern.test(quantizationOf(path)));
  return index < 0 ? order.length : index;
}

function listed(names: string[]): string {
  const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : "";
  return names.slice(0, MOST_LISTED).join(", ") + more;
}

function matching(models: string[], { quantization, path }: HubRef): string[] {
  if (path) return models.filter((model) => model === partsOf(path)[0] || model.startsWith(`${path}/`));
  const wanted = quantization?.toUpperCase();
  if (!wanted || wanted === "LATEST") return models;
  const exact = models.filter((model) => quantizationOf(model) === wanted);
  return exact.length ? exact : models.filter((model) => quantizationOf(model) === `UD-${wanted}`);
}

/** The one in the model's folder or the closest above it, with the likest name and a usual precision. */
function projectorFor(model: string, paths: string[]): string | undefined {
  const words = wordsOf(model);
  const shared = (path: string): number => wordsOf(path).filter((word) => words.includes(word)).length;
  const depth = (path: string): number => path.split("/").length;
  return paths
    .filter((path) => PROJECTOR.test(basename(path)) && (depth(path) === 1 || model.startsWith(`${dirname(path)}/`)))
    .sort(
      (a, b) => depth(b) - depth(a) || shared(b) - shared(a) || rank(PROJECTOR_ORDER, a) - rank(PROJECTOR_ORDER, b),
    )[0];
}

/** The files that `ref` means, among all the paths of its repository. */
export function chooseFiles(ref: HubRef, all: string[]): { parts: string[]; projector?: string } {
  const { repository } = ref;
  const paths = all.filter((path) => path.endsWith(".gguf"));
  const isFirst = (path: string): boolean => partsOf(path)[0] === path;
  const models = paths.filter((path) => isModel(path) && isFirst(path));
  if (!models.length) {
    const has = all.length ? `, only ${listed(all)}` : "";
    throw new HearthError(
      "no_gguf",
      `${repository} has no GGUF model${has}. Look for a repository named like ${basename(repository)}-GGUF.`,
    );
  }
  const [first] = matching(models, ref).toSorted(
    (a, b) => rank(MODEL_ORDER, a) - rank(MODEL_ORDER, b) || a.length - b.length,
  );
  if (!first) {
    const choices = new Set(models.map((path) => (!ref.path && quantizationOf(path)) || path));
    const wanted = oneLine(ref.path ?? ref.quantization ?? "");
    throw new HearthError("unknown_model", `${repository} has no model ${wanted}. It has ${listed([...choices])}.`);
  }
  const parts = partsOf(first);
  const missing = parts.filter((part) => !paths.includes(part));
  if (missing.length) {
    throw new HearthError("incomplete_model", `${repository} lacks ${listed(missing)}. Choose another quantisation.`);
  }
  return { parts, projector: projectorFor(first, paths) };
}
