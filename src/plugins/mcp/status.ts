import { existsSync } from "node:fs";
import { join } from "node:path";
import { toFailure } from "../../protocol/errors.ts";
import type { Check } from "../../protocol/methods.ts";
import { count } from "../../protocol/text.ts";
import { attempt } from "../../workspace/look.ts";
import type { Status } from "./contract.ts";
import type { Pool } from "./pool.ts";
import type { Server } from "./server.ts";
import { type Scope, userFile } from "./sources.ts";

/** What can be told without starting it. */
function stateOf(server: Server): Pick<Status, "state" | "problem"> {
  try {
    const { type, argv, cwd, env } = server.definition;
    const [program = ""] = argv;
    if (server.running) return { state: "running" };
    if (type === "stdio" && !Bun.which(program, { cwd, PATH: env.PATH ?? server.scope.env.PATH }))
      return { state: "failed", problem: `MCP server ${server.name} runs "${program}", which is not found.` };
    if (type !== "stdio" && existsSync(server.login.path) && !server.login.read().tokens)
      return { state: "needs login" };
    return server.failure ? { state: "failed", problem: server.failure.message } : { state: "not started" };
  } catch (error) {
    return { state: "failed", problem: toFailure(error).message };
  }
}

export async function survey(pool: Pool, scope: Scope): Promise<{ servers: Status[]; problems: string[] }> {
  const { servers, disabled, problems } = await pool.roster(scope);
  const savedFor = (source: string): Status["savedFor"] =>
    source === userFile(pool.context) ? "user" : source === join(scope.cwd, ".mcp.json") ? "project" : undefined;
  const enabled = servers.map((server): Status => {
    const { name, source } = server.declared;
    const login = attempt(() => (server.definition.type === "stdio" ? undefined : !!server.login.read().tokens));
    return {
      name,
      source,
      savedFor: savedFor(source),
      tools: server.catalogue?.tools.length,
      login,
      ...stateOf(server),
    };
  });
  const off = disabled.map(
    ({ name, source }): Status => ({ name, source, savedFor: savedFor(source), state: "disabled" }),
  );
  return { servers: [...enabled, ...off], problems };
}

export async function checks(pool: Pool, scope: Scope): Promise<Check[]> {
  const { servers, problems } = await survey(pool, scope);
  const warning = (detail: string, fix: string): Check => ({ name: "mcp", status: "warning", detail, fix });
  const usable = servers.filter(({ state }) => state === "running" || state === "not started");
  const rows = [
    ...problems.map((problem) => warning(problem, "Correct it; the other servers work.")),
    ...servers.flatMap(({ name, source, state, problem }) => {
      if (state === "needs login") return warning(`${name} needs a login`, `Run: hearth mcp login ${name}`);
      return problem ? warning(problem, `Correct it in ${source}, then run: hearth mcp tools ${name}`) : [];
    }),
  ];
  if (usable.length === 0) return rows;
  return [{ name: "mcp", status: "ok", detail: `${count(usable.length, "server")}, started on first use` }, ...rows];
}
