import type { Face } from "../../client/start.ts";
import { HearthError } from "../../protocol/errors.ts";

export const runMcpServer: Face = async () => {
  throw new HearthError("usage", "This command is not built yet.");
};
