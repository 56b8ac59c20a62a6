import { join } from "node:path";
import type { Client, Prompt, RequestOptions, Tool } from "@modelcontextprotocol/client";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { within } from "../../protocol/waiting.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { hashOf } from "../../store/project-files.ts";
import type { Caller, Connection, Work } from "./connection.ts";
import { type Definition, define } from "./definition.ts";
import { LoginFile } from "./logins.ts";
import { readSaved, save } from "./saved.ts";
import type { Declared, Scope } from "./sources.ts";

export interface Catalogue {
  instructions?: string;
  resources: boolean;
  tools: Tool[];
}

/** A configured server in one workspace. It costs nothing until it is asked for something. */
export class Server {
  readonly name: string;
  /** Why it did not start. It is not tried again until this is cleared, since a hang costs the whole time limit. */
  failure?: HearthError;
  private known?: Catalogue;
  private connection?: Connection;
  private opening?: Promise<Connection>;
  private requests = 0;

  constructor(
    readonly declared: Declared,
    /** Of whoever found it last. */
    public scope: Scope,
    private readonly context: PluginContext,
  ) {
    this.name = declared.name;
  }

  get definition(): Definition {
    try {
      return define(this.declared, this.scope, this.context);
    } catch (error) {
      const reason = toFailure(error).message;
      throw new HearthError("mcp", `MCP server ${this.name}, of ${this.declared.source}, cannot be used: ${reason}.`);
    }
  }

  get login(): LoginFile {
    return new LoginFile(this.context.folder, this.definition.url);
  }

  get logPath(): string {
    return this.file("log");
  }

  get running(): boolean {
    return this.connection !== undefined && !this.connection.ended;
  }

  get busy(): boolean {
    return this.requests > 0;
  }

  /** As it was when the server last ran. */
  get catalogue(): Catalogue | undefined {
    this.known ??= readSaved(this.file("tools.json"));
    return this.known;
  }

  /** Apart from the catalogue, since they are read at the start. */
  get prompts(): Prompt[] {
    return readSaved(this.file("prompts.json")) ?? [];
  }

  private file(ending: string): string {
    const { name, source, written, bundle } = this.declared;
    const entry = hashOf(JSON.stringify([source, written, bundle?.root])).slice(0, 12);
    return join(this.context.folder, "servers", `${name.slice(0, 64)}-${entry}.${ending}`);
  }

  private async list(client: Client, options: RequestOptions): Promise<void> {
    const fresh = { ...options, cacheMode: "refresh" } as const;
    const [{ tools }, { prompts }] = await Promise.all([
      client.listTools(undefined, fresh),
      // Some servers announce prompts and then refuse to list any; their tools still work.
      client.listPrompts(undefined, fresh).catch(() => ({ prompts: [] })),
    ]);
    const resources = Boolean(client.getServerCapabilities()?.resources);
    const catalogue = { instructions: client.getInstructions(), resources, tools };
    if (!Bun.deepEquals(prompts, this.prompts)) save(this.file("prompts.json"), prompts);
    if (Bun.deepEquals(catalogue, this.catalogue)) return;
    this.known = catalogue;
    save(this.file("tools.json"), catalogue);
  }

  private async open(modern = false): Promise<Connection> {
    try {
      const { Connection } = await import("./connection.ts");
      const connection = new Connection(this, modern);
      this.connection = connection;
      await connection.open((client, options) => this.list(client, options));
      return connection;
    } catch (error) {
      if (!modern && toFailure(error).code === "mcp_revision") return this.open(true);
      this.failure = new HearthError("mcp", toFailure(error).message);
      throw this.failure;
    }
  }

  /** Starts it unless it runs. An abort leaves the start going, as others may be waiting for it. */
  async connect(signal: AbortSignal): Promise<Connection> {
    signal.throwIfAborted();
    if (this.failure) throw this.failure;
    if (!this.opening && this.connection && this.running) return this.connection;
    this.opening ??= this.open().finally(() => {
      this.opening = undefined;
    });
    const { opening } = this;
    await within(opening, Number.POSITIVE_INFINITY, signal);
    return opening;
  }

  async request<Result>(caller: Caller, work: Work<Result>): Promise<Result> {
    const attempt = async (): Promise<Result> => (await this.connect(caller.signal)).run(caller, work);
    this.requests++;
    // Only a request that the server turned away unread is ever sent again.
    return attempt()
      .catch((error) => (toFailure(error).code === "mcp_session" ? attempt() : Promise.reject(error)))
      .finally(() => this.requests--);
  }

  /** Lists again if the server has announced a change. If that fails, the lists stay as they were. */
  async catchUp(signal: AbortSignal): Promise<void> {
    const { connection } = this;
    if (!connection?.changed || connection.ended) return;
    connection.changed = false;
    await connection.run({ signal }, (client, options) => this.list(client, options)).catch(() => {});
  }

  async stop(): Promise<void> {
    // A start that is still loading the SDK has no connection to close yet.
    if (this.opening) await import("./connection.ts");
    await Promise.allSettled([this.connection?.close(), this.opening]);
    this.failure = undefined;
  }
}
