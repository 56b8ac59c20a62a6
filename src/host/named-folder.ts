import type { Registry } from "./registry.ts";

export function namesFolder(params: unknown): params is { cwd: string } {
  const cwd = (params as { cwd?: unknown } | undefined)?.cwd;
  return typeof cwd === "string" && cwd.startsWith("@");
}

/** A method's parameters, with the path in place of a `cwd` of `@NAME`. */
export async function withFolder({ contributions }: Registry, params: { cwd: string }): Promise<unknown> {
  for (const contribution of contributions.toReversed()) {
    const cwd = await contribution.findFolder?.(params.cwd.slice(1));
    if (cwd) return { ...params, cwd };
  }
  return params;
}
