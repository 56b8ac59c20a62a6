import { realpathSync } from "node:fs";
import { badUsage } from "../protocol/errors.ts";
import { disk } from "./disk.ts";

export function realFolder(path: string, advice = ""): string {
  if (disk.kind(path) === "folder") return realpathSync(path);
  throw badUsage(`There is no folder ${path}.${advice}`);
}
