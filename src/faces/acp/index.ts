import type { Face } from "../../client/start.ts";
import { HearthError } from "../../protocol/errors.ts";

export const runAcp: Face = async () => {
  throw new HearthError("usage", "This command is not built yet.");
};
