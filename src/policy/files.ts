import { dirname, relative, resolve } from "node:path";
import { oneLine } from "../protocol/text.ts";
import { isWithin } from "../workspace/within.ts";
import type { Situation } from "./effects.ts";
import { type Finding, type Hearing, type Limit, limited, type Outcome } from "./findings.ts";
import { isProtected, isSecret } from "./paths.ts";
import { allowedPaths, anchor, namesTool, type Rule, restrictedPaths } from "./rules.ts";

export type Access = "read" | "write";

/** A path as it was named, normalised, and where it really leads. */
export interface Place {
  named: string;
  real: string;
}

export function locate(path: string, { disk }: Situation): Place {
  return { named: resolve(path), real: disk.realPath(path) };
}

export function describe({ named, real }: Place, { workspace }: Situation): string {
  const short = (path: string): string => oneLine(isWithin(path, workspace) ? relative(workspace, path) || "." : path);
  return named === real ? short(real) : `${short(named)} (really ${short(real)})`;
}

function covers(rule: Rule, access: Access, tool: string): boolean {
  if (access === "read" ? rule.tool === "read" : rule.tool === "edit" || rule.tool === "write") return true;
  return rule.tool !== "bash" && namesTool(rule, tool);
}

/** The deny and ask rules about this kind of access, each with its test of a path. */
export function pathLimits(access: Access, hearing: Hearing): (Limit & { test(path: string): boolean })[] {
  return hearing.limits
    .filter((rule) => covers(rule, access, hearing.tool))
    .map((rule) => ({ ...rule, test: restrictedPaths(rule, hearing.situation) }));
}

/** Whether it is among Hearth's own files. A workspace that Hearth keeps there is still a place to work in. */
export function isOwnPath(
  path: string,
  { workspace, ownFolders }: Pick<Situation, "workspace" | "ownFolders">,
): boolean {
  const own = ownFolders.filter((folder) => !(isWithin(path, workspace) && isWithin(dirname(workspace), folder)));
  return own.some((folder) => isWithin(path.toLowerCase(), folder.toLowerCase()));
}

/** By its name. The folders above the workspace do not count for what is in it. */
export const isProtectedIn = (workspace: string, path: string): boolean =>
  isProtected(isWithin(path, workspace) ? path.slice(dirname(workspace).length) : path);

export function isProtectedPlace({ named, real }: Place, situation: Situation): boolean {
  return [named, real].some((path) => isOwnPath(path, situation) || isProtectedIn(situation.workspace, path));
}

export const isScriptPlace = ({ named, real }: Place, { scripts = [] }: Situation): boolean =>
  scripts.some((script) => [named, real].some((path) => path.toLowerCase() === script.toLowerCase()));

export const isSecretPlace = ({ named, real }: Place): boolean => isSecret(named) || isSecret(real);

export function allowingRules(access: Access, { real }: Place, { allow, tool, situation }: Hearing): Rule[] {
  return allow.filter((rule) => covers(rule, access, tool) && allowedPaths(rule, situation)(real));
}

/** Why the place is guarded, unless an allow rule spells it out. `hazards` says which guards apply to the caller. */
export function guard(
  access: Access,
  place: Place,
  hazards: { secret: boolean; outside: boolean },
  hearing: Hearing,
): Finding | undefined {
  const { situation } = hearing;
  const because = (why: string): Finding => ({ level: "guarded", reason: `${describe(place, situation)} ${why}.` });
  if (access === "write" && isProtectedPlace(place, situation)) {
    return because("is protected: changing it can run code later");
  }
  if (access === "write" && isScriptPlace(place, situation)) {
    const rule = `edit(${relative(situation.workspace, place.real)})`;
    return { ...because("is protected: a hook, an MCP server or a mod runs it outside the sandbox"), grant: rule };
  }
  if (!hazards.secret && !hazards.outside) return undefined;
  const patterns = allowingRules(access, place, hearing).flatMap((rule) => rule.pattern ?? []);
  if (hazards.secret && !patterns.some((pattern) => isSecret(pattern.replaceAll("*", "")))) {
    return because("may hold secrets");
  }
  if (hazards.outside && patterns.every((pattern) => anchor(pattern, situation).base === "/")) {
    return because("is outside the workspace");
  }
  return undefined;
}

/** A file tool's read or write. */
export function judgeFile(access: Access, path: string, hearing: Hearing): Outcome {
  const { situation } = hearing;
  const place = locate(path, situation);
  const readOnly = access === "read";
  if (place.real === "/dev/null" && readOnly) return { findings: [], readOnly };
  const subject = (): string => `${readOnly ? "reading" : "changing"} ${describe(place, situation)}`;
  const findings = pathLimits(access, hearing)
    .filter(({ test }) => test(place.named) || test(place.real))
    .map((rule) => limited(rule, subject()));
  const outside = !isWithin(place.real, situation.workspace) && place.real !== "/dev/null";
  const guarded = guard(access, place, { secret: isSecretPlace(place), outside }, hearing);
  if (guarded) findings.push(guarded);
  else if (!readOnly && allowingRules(access, place, hearing).length === 0) {
    const grant = place.real === "/dev/null" ? undefined : "edit(**)";
    findings.push({ level: "edit", reason: `This changes ${describe(place, situation)}.`, grant });
  }
  return { findings, readOnly };
}
