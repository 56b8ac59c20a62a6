import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  Client,
  type ElicitRequestFormParams,
  type ElicitResult,
  InsufficientScopeError,
  type Progress,
  ProtocolError,
  ProtocolErrorCode,
  type RequestOptions,
  SdkHttpError,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { version } from "../../../package.json";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import { inert } from "../../sdk/outside.ts";
import type { Definition } from "./definition.ts";
import { type Ask, elicit } from "./elicit.ts";
import { endSession, httpTransport } from "./http.ts";
import { Log } from "./log.ts";
import type { LoginFile } from "./logins.ts";
import { authFor, joinScopes, SILENT } from "./oauth.ts";
import type { Scope } from "./sources.ts";
import { ProcessTransport } from "./stdio.ts";

/** However much progress a server reports. */
const LONGEST_MS = 6 * 60 * 60_000;
const MOST_PAGES = 1000;
const PROGRESS_MS = 100;

/** Whoever waits for an answer; a tool's context is one. */
export interface Caller {
  signal: AbortSignal;
  output?(text: string): void;
  ask?: Ask;
}

export type Work<Result> = (client: Client, options: RequestOptions) => Promise<Result>;

export interface Target {
  name: string;
  definition: Definition;
  scope: Scope;
  login: LoginFile;
  logPath: string;
}

/** Over HTTP, the SDK leaves the server's answer as text. */
function refusesRevision(error: unknown): boolean {
  const code = ProtocolErrorCode.UnsupportedProtocolVersion;
  return error instanceof SdkHttpError
    ? error.message.includes(`${code}`)
    : error instanceof ProtocolError && error.code === code;
}

/** One run of a server, or one session with it. */
export class Connection {
  /** Why it is over. */
  ended?: string;
  /** The server has said that one of its lists is no longer as it was. */
  changed = false;
  private readonly client: Client;
  private readonly log: Log;
  private readonly callers = new Set<Caller>();
  private readonly over = new AbortController();
  private transport?: Transport;
  private closing?: Promise<void>;
  private questions = 0;

  /** Only a `modern` one asks which revision to speak: some older servers hang or end at that question. */
  constructor(
    private readonly target: Target,
    modern = false,
  ) {
    const { definition, scope } = target;
    this.log = new Log(target.logPath, { ...definition.env, ...definition.headers });
    const client = new Client(
      { name: "hearth", version },
      {
        capabilities: { roots: {}, elicitation: { form: {} } },
        listMaxPages: MOST_PAGES,
        logger: SILENT,
        versionNegotiation: { mode: modern ? "auto" : "legacy" },
      },
    );
    const roots = [{ uri: pathToFileURL(scope.cwd).href, name: basename(scope.cwd) }];
    client.setRequestHandler("roots/list", async () => ({ roots }));
    client.setRequestHandler("elicitation/create", ({ params }) => this.ask(params as ElicitRequestFormParams));
    client.setNotificationHandler("notifications/message", ({ params: { level, data } }) =>
      this.log.write(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}\n`),
    );
    for (const list of ["tools", "prompts"] as const) {
      client.setNotificationHandler(`notifications/${list}/list_changed`, () => {
        this.changed = true;
      });
    }
    this.client = client;
  }

  /** Connects and does the first work, both within the time that a start may take. */
  async open<Result>(first: Work<Result>): Promise<Result> {
    const { definition, scope, login } = this.target;
    const seconds = scope.settings.mcpStartTimeout;
    const link = { log: this.log, fail: (reason: string) => void this.close(reason) };
    const timer = setTimeout(() => link.fail(`did not start within ${seconds} s (mcpStartTimeout)`), seconds * 1000);
    try {
      this.transport =
        definition.type === "stdio"
          ? new ProcessTransport(definition, scope.env, link)
          : httpTransport(definition, authFor(definition, login), link);
      // The SDK does not give up on an event stream that never opens, even once it is closed.
      await within(this.client.connect(this.transport, { timeout: LONGEST_MS }), LONGEST_MS, this.over.signal);
      return await first(this.client, { timeout: LONGEST_MS });
    } catch (error) {
      const failure = this.explain(error, "could not be started");
      void this.close();
      throw refusesRevision(error) ? new HearthError("mcp_revision", failure.message) : failure;
    } finally {
      clearTimeout(timer);
    }
  }

  /** The time limit starts anew with each progress report, and does not run while a person is asked. */
  async run<Result>(caller: Caller, work: Work<Result>): Promise<Result> {
    const { definition, scope } = this.target;
    const seconds = definition.timeout ?? scope.settings.mcpTimeout;
    const silence = new AbortController();
    const timer: Timer = setTimeout(
      () => (this.questions > 0 ? timer.refresh() : silence.abort()),
      Math.min(seconds * 1000, LONGEST_MS),
    );
    let shown = Number.NEGATIVE_INFINITY;
    const onprogress = ({ progress, total, message = "" }: Progress): void => {
      timer.refresh();
      if (performance.now() - shown < PROGRESS_MS) return;
      shown = performance.now();
      caller.output?.(`${oneLine(`${progress}${total ? `/${total}` : ""} ${message}`)}\n`);
    };
    const { ask } = caller;
    const waiting = {
      ...caller,
      ask: ask && (((...question) => ask(...question).finally(() => timer.refresh())) as Ask),
    };
    this.callers.add(waiting);
    try {
      const signal = AbortSignal.any([caller.signal, silence.signal]);
      return await work(this.client, { signal, onprogress, timeout: LONGEST_MS });
    } catch (error) {
      caller.signal.throwIfAborted();
      if (silence.signal.aborted) throw this.failure(`gave no answer for ${seconds} s (mcpTimeout)`);
      if (error instanceof ProtocolError)
        throw new HearthError("mcp", `MCP server ${this.target.name} answered: ${inert(this.log.hide(error.message))}`);
      throw this.explain(error, "failed");
    } finally {
      clearTimeout(timer);
      this.callers.delete(waiting);
    }
  }

  private async ask(form: ElicitRequestFormParams): Promise<ElicitResult> {
    this.questions++;
    try {
      return await elicit(this.target.name, form, [...this.callers].findLast(({ ask }) => ask)?.ask);
    } finally {
      this.questions--;
    }
  }

  private explain(error: unknown, failed: string): HearthError {
    const { name, login } = this.target;
    if (error instanceof InsufficientScopeError)
      login.change({ scope: joinScopes(login.read().scope, error.requiredScope) });
    if (error instanceof UnauthorizedError || error instanceof InsufficientScopeError) {
      const fix = `/mcp login ${name}, or hearth mcp login ${name}`;
      return new HearthError("mcp", `MCP server ${name} needs the user to log in: ${fix}`);
    }
    const status = error instanceof SdkHttpError ? error.status : undefined;
    const said = oneLine(this.log.hide(toFailure(error).message), 200).replace(/\.$/, "");
    const failure = this.failure(this.ended ?? `${failed}: ${status ? `HTTP ${status}, ` : ""}${said}`);
    // The first is how a server should say that it has forgotten the session, and the second how many do.
    if (this.transport?.sessionId && (status === 404 || status === 400)) {
      void this.close("has ended the session");
      return new HearthError("mcp_session", failure.message);
    }
    return failure;
  }

  private failure(reason: string): HearthError {
    const { name, logPath } = this.target;
    const words = this.log.lastWords();
    this.log.note(reason);
    return new HearthError("mcp", `MCP server ${name} ${reason}.${words && ` It said: ${words}`} (log: ${logPath})`);
  }

  close(reason?: string): Promise<void> {
    this.ended ??= reason ?? "was stopped";
    this.over.abort();
    const { transport } = this;
    this.closing ??= Promise.resolve(transport && !reason && endSession(transport)).then(() => transport?.close());
    return this.closing;
  }
}
