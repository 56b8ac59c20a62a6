import { spellings } from "../../engines/prefer.ts";
import type { Offer } from "./contract.ts";

/** The worker's own id of a model, which may be named as for `--model`. */
export function modelFor({ models }: Pick<Offer, "models">, name?: string): string | undefined {
  if (name === undefined) return models[0];
  const [wanted = ""] = spellings(name);
  return models.find((id) => id === name) ?? models.find((id) => spellings(id).includes(wanted));
}
