import { isLoopback } from "../../models/http.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { attempt } from "../../workspace/look.ts";
import { isDisabled } from "./definition.ts";
import { Server } from "./server.ts";
import { type Declared, findDeclared, plainName, type Scope, serverName, untrustedFiles } from "./sources.ts";

export interface Roster {
  servers: Server[];
  disabled: Declared[];
  problems: string[];
}

const isRemote = (server: Server): boolean => {
  const { type = "stdio", url = "" } = attempt(() => server.definition) ?? {};
  return type !== "stdio" && !isLoopback(url);
};

/** The servers of this Hearth. Threads in one workspace share them. */
export class Pool {
  private readonly servers = new Map<string, Server>();

  constructor(readonly context: PluginContext) {}

  /** Reads the sources afresh. */
  async roster(scope: Scope): Promise<Roster> {
    const { declared, problems } = await findDeclared(this.context, scope);
    const found = declared
      .filter((one) => !isDisabled(one))
      .map((one) => {
        const key = JSON.stringify([scope.cwd, one.name, one.source, one.written, one.bundle?.root]);
        const server = this.servers.getOrInsertComputed(key, () => new Server(one, scope, this.context));
        server.scope = scope;
        return server;
      });
    const remote = found.filter((server) => scope.settings.localOnly && isRemote(server));
    const servers = found.filter((server) => !remote.includes(server));
    await this.stopOutdated(scope, servers);
    const left = remote.map(({ name }) => `MCP server ${name} is not on this machine, so local-only leaves it out.`);
    return { servers, disabled: declared.filter(isDisabled), problems: [...problems, ...left] };
  }

  /**
   * Stops the servers whose entry was changed or removed, as they may hold a port or a lock that the new one needs.
   * Another thread may have other servers in the same workspace, and those are left alone.
   */
  private async stopOutdated(scope: Scope, current: Server[]): Promise<void> {
    const isOutdated = (server: Server): boolean =>
      server.scope === scope ||
      (server.scope.cwd === scope.cwd &&
        current.some(({ name, declared }) => name === server.name && declared.source === server.declared.source));
    const others = [...this.servers.values()].filter((server) => !current.includes(server));
    await Promise.all(others.filter((server) => !server.busy && isOutdated(server)).map((server) => server.stop()));
  }

  async named(scope: Scope, name: string): Promise<Server> {
    const { servers, disabled, problems } = await this.roster(scope);
    const isIt = (one: { name: string }): boolean => plainName(one.name) === plainName(serverName(name));
    const server = servers.find(isIt);
    if (server) return server;
    const off = disabled.find(isIt);
    if (off) throw badUsage(`${off.name} is disabled in ${off.source}.`);
    const known = `The servers are: ${servers.map((one) => one.name).join(", ") || "none"}.`;
    throw badUsage([`There is no MCP server "${name}".`, known, ...problems, ...untrustedFiles(scope)].join(" "));
  }

  /** Stops and forgets the servers of a workspace that is no longer used. */
  async leave(cwd: string): Promise<void> {
    const there = [...this.servers].filter(([, server]) => server.scope.cwd === cwd);
    for (const [key] of there) this.servers.delete(key);
    await Promise.all(there.map(([, server]) => server.stop()));
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers.values()].map((server) => server.stop()));
  }
}
