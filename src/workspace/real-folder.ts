import { realpathSync } from "node:fs";
import { HearthError } from "../protocol/errors.ts";
import { disk } from "./disk.ts";

export function realFolder(path: string, advice = ""): string {
  if (disk.kind(path) === "folder") return realpathSync(path);
  throw new HearthError("usage", `There is no folder ${path}.${advice}`);
}
