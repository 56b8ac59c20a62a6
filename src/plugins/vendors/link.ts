import * as acp from "@agentclientprotocol/sdk/unstable";
import type { Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { HearthError, UsageLimit } from "../../protocol/errors.ts";
import type { Activity } from "../../protocol/events.ts";
import { localTime, oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import type { Env } from "../../store/paths.ts";
import { type Allowance, labelOf, tightest, timeIn } from "./allowance.ts";
import type { Borrower, Lending } from "./lending.ts";
import type { Start } from "./locate.ts";
import { Program } from "./program.ts";
import type { Row } from "./rows.ts";
import { retryIn } from "./trouble.ts";

/** Whoever has sent the prompt that runs. */
export interface Listener extends Borrower {
  update(update: acp.SessionUpdate): void;
  show(activity: Activity): void;
  permit(request: acp.RequestPermissionRequest): Promise<acp.RequestPermissionOutcome>;
}

const LOGGED_OUT = -32000;
const QUOTA_EXCEEDED = -32003;

const CLIENT: acp.InitializeRequest = {
  protocolVersion: acp.PROTOCOL_VERSION,
  clientCapabilities: { session: { notices: {} }, _meta: { terminal_output: true } },
};

type Select = Extract<acp.SessionConfigOption, { type: "select" }>;

const valuesOf = (option?: Select): acp.SessionConfigSelectOption[] =>
  option?.options.flatMap((item) => ("options" in item ? item.options : [item])) ?? [];

/** One thread's running agent, and its session there. */
export class Link {
  readonly program: Program;
  session?: string;
  /** The id of the entry that settled the last prompt of this process. */
  mark?: string;
  listener?: Listener;
  allowance?: Allowance;
  capabilities: acp.AgentCapabilities = {};
  private lending?: Lending;
  private options: acp.SessionConfigOption[] = [];
  /** The options as the session began with them. */
  private defaults: acp.SessionConfigOption[] = [];
  private mode?: string;

  constructor(
    readonly name: string,
    readonly row: Row,
    private readonly thread: Thread,
    start: Start,
    env: Env,
  ) {
    const client = acp.client({ name: "hearth" }).onRequest("session/request_permission", async ({ params }) => ({
      outcome: (await this.listener?.permit(params)) ?? { outcome: "cancelled" },
    }));
    const keys = Object.fromEntries((row.keys ?? []).map((key) => [key, env[key]]));
    const place = { cwd: thread.cwd, env: { ...thread.env, ...keys } };
    this.program = new Program(row, start, place, client, (method, params) => {
      const retry = retryIn(method, params);
      if (retry) this.listener?.show({ phase: "working", label: `${row.title} tries again: ${oneLine(retry, 200)}` });
      if (method === "session/update") this.updated(params as acp.SessionNotification);
      if (method === "quota/status_update") this.meter((params as acp.QuotaStatusUpdateNotification).pools);
    });
  }

  /** With no listener, as while a session is loaded, what the agent says is history that the thread has already. */
  private updated({ sessionId, update }: acp.SessionNotification): void {
    if (sessionId !== this.session) return;
    if (update.sessionUpdate === "config_option_update") this.options = update.configOptions;
    else if (update.sessionUpdate === "current_mode_update") this.mode = update.currentModeId;
    else this.listener?.update(update);
  }

  private meter(pools: acp.QuotaPool[]): void {
    this.allowance = tightest(pools) ?? this.allowance;
    if (this.allowance) this.showAllowance(labelOf(this.allowance));
  }

  private showAllowance(label?: string): void {
    this.thread.emit({ type: "status", status: { topic: "allowance", label } });
  }

  /** For all but a prompt, which may take any time. */
  private async answer<Result>(asked: Promise<Result>, { thread, signal }: Turn): Promise<Result> {
    const seconds = thread.settings.vendorTimeout;
    if (!(await within(asked, seconds * 1000, signal)))
      await this.program.end(`did not answer within ${seconds} s (the setting vendorTimeout)`);
    return asked;
  }

  async greet(turn: Turn): Promise<void> {
    const { protocolVersion, agentCapabilities } = await this.answer(
      this.program.agent.request("initialize", CLIENT),
      turn,
    );
    if (protocolVersion !== acp.PROTOCOL_VERSION) {
      const versions = `version ${protocolVersion} of ACP, and Hearth version ${acp.PROTOCOL_VERSION}`;
      throw new HearthError("unsupported", `${this.row.title} speaks ${versions}.`);
    }
    this.capabilities = agentCapabilities ?? {};
    if (this.capabilities.mcpCapabilities?.http)
      this.lending = (await import("./lending.ts")).lend(turn, () => this.listener);
  }

  get takesSystemPrompt(): boolean {
    return !!this.capabilities.sessionCapabilities?.systemPrompt;
  }

  get lends(): boolean {
    return !!this.lending;
  }

  private get opening(): acp.NewSessionRequest {
    const { cwd, settings } = this.thread;
    const text = this.takesSystemPrompt && settings.systemPrompt;
    return {
      cwd,
      mcpServers: this.lending ? [this.lending.server] : [],
      _meta: this.row.meta,
      ...(text && { systemPrompt: { mode: "append", content: [{ type: "text", text }] } }),
    };
  }

  private opened(session: string, { configOptions, modes }: acp.LoadSessionResponse): void {
    this.session = session;
    this.options = this.defaults = configOptions ?? [];
    this.mode = modes?.currentModeId;
    // A bonus, which the agent also sends whenever it changes.
    if (this.capabilities.quota)
      this.program.agent.request("quota/status", {}).then(
        ({ pools }) => this.meter(pools),
        () => {},
      );
  }

  async begin(turn: Turn): Promise<void> {
    const response = await this.answer(this.program.agent.request("session/new", this.opening), turn);
    this.opened(response.sessionId, response);
  }

  /** Gives the reason if the agent cannot go on with that session. */
  async resume(sessionId: string, turn: Turn): Promise<string | undefined> {
    const { sessionCapabilities, loadSession } = this.capabilities;
    if (!sessionCapabilities?.resume && !loadSession) return "it does not keep sessions";
    const method = sessionCapabilities?.resume ? "session/resume" : "session/load";
    try {
      const response = await this.answer(this.program.agent.request(method, { ...this.opening, sessionId }), turn);
      return void this.opened(sessionId, response ?? {});
    } catch (error) {
      if (!(error instanceof acp.RequestError) || error.code === LOGGED_OUT) throw error;
      return reasonIn(error);
    }
  }

  private select(category: string, among = this.options): Select | undefined {
    return among.find((option): option is Select => option.type === "select" && option.category === category);
  }

  get models(): acp.SessionConfigSelectOption[] {
    return valuesOf(this.select("model"));
  }

  private async set(category: string, what: string, wanted: string | undefined, turn: Turn): Promise<void> {
    const option = this.select(category);
    const values = valuesOf(option).map(({ value }) => value);
    const usual = values.find((value) => value === this.select(category, this.defaults)?.currentValue);
    const value = values.find((each) => each.toLowerCase() === wanted?.toLowerCase()) ?? wanted ?? usual;
    if (!value || value === option?.currentValue) return;
    const refusal = (why: string): HearthError =>
      new HearthError("unsupported", `${this.row.title} does not take the ${what} ${oneLine(value)}. ${why}`);
    if (!option) throw refusal(`It offers no choice of ${what} here.`);
    const elsewhere = category === "model" ? " For another's model, name its backend too." : "";
    const choices = `It has ${oneLine(values.join(", "), 400)}.${elsewhere}`;
    // Its list of models need not be complete.
    if (category !== "model" && !values.includes(value)) throw refusal(choices);
    const change: acp.SetSessionConfigOptionRequest = { sessionId: this.session ?? "", configId: option.id, value };
    const response = await this.answer(this.program.agent.request("session/set_config_option", change), turn).catch(
      (error: unknown) => Promise.reject(error instanceof acp.RequestError ? refusal(choices) : error),
    );
    this.options = response.configOptions;
  }

  /** Before every prompt, since the user or the agent may have changed any of them. */
  async configure(turn: Turn): Promise<void> {
    const { id } = turn.model.info;
    const { mode } = this.row;
    await this.set("model", "model", id === this.name ? undefined : id, turn);
    await this.set("thought_level", "thinking level", turn.thread.settings.think, turn);
    if (!mode) return;
    if (this.select("mode")) return this.set("mode", "mode", mode, turn);
    if (this.mode === mode) return;
    await this.answer(
      this.program.agent.request("session/set_mode", { sessionId: this.session ?? "", modeId: mode }),
      turn,
    );
    this.mode = mode;
  }

  failed(reason: string): HearthError {
    const why = oneLine(reason, 400).replace(/\.$/, "") || "it gave no reason";
    const next = 'Say "continue" to try again, or switch with /vendor or /backend.';
    return new HearthError("agent_failed", `${this.row.title} failed: ${why}. ${next}`);
  }

  /** An agent's error as the user is to see it: the cause, and the next step. */
  explain(error: unknown): unknown {
    if (!(error instanceof acp.RequestError))
      return error instanceof HearthError ? error : (this.program.gone ?? error);
    const { title, login } = this.row;
    const reason = reasonIn(error);
    const { left, resetsAt: renewed = 0 } = this.allowance ?? {};
    const spent = left === 0 && renewed > Date.now() ? renewed : undefined;
    if (error.code === QUOTA_EXCEEDED || (spent && error.code !== LOGGED_OUT)) {
      const resetsAt = timeIn((error.data as { resetsAt?: string } | undefined)?.resetsAt) ?? spent;
      const next = `Say "continue" ${resetsAt ? `after ${localTime(resetsAt)}` : "later"}, or switch with /backend.`;
      return new UsageLimit(`${title} has reached its usage limit (${reason}). ${next}`, resetsAt);
    }
    if (error.code === LOGGED_OUT) {
      const next = `${login ? `Run \`${login}\`` : "Log in with its own program"}, then say "continue".`;
      return new HearthError("unauthorized", `${title} is not logged in (${reason}). ${next}`);
    }
    return this.failed(reason);
  }

  async end(): Promise<void> {
    if (this.allowance) this.showAllowance();
    this.lending?.close();
    await this.program.end();
  }
}

function reasonIn({ message, data }: acp.RequestError): string {
  const { details, message: inner } = (data ?? {}) as Record<string, unknown>;
  const more = [details, inner, data].find((text) => typeof text === "string" && !message.includes(text));
  const whole = [message.replace(/^Internal error:? ?/, ""), more].filter(Boolean).join(": ");
  return oneLine(whole, 400).replace(/\.$/, "") || "it gave no reason";
}
