import type { Model, ModelRequest } from "../../agent/model.ts";
import type { Thread } from "../../agent/thread.ts";
import { connect } from "../../engines/connect.ts";
import { command, sameEngine, siteAt } from "../../engines/probe.ts";
import { hostAway, keepLocal } from "../../engines/where.ts";
import { amountOf, type Fields, fieldsOf, textOf } from "../../models/loose-json.ts";
import { unlessAborted } from "../../protocol/waiting.ts";
import {
  askAside,
  askMain,
  askOfDigest,
  DIGEST_TOKENS,
  inTime,
  isSelfHosted,
  type Question,
  type Step,
  unusable,
} from "./ask.ts";
import { digest, INSTRUCTIONS, listed, type Options } from "./question.ts";

export interface Decision {
  choice: string;
  /** From 0 to 1. */
  confidence: number;
  /** Of each option, where the decision model gives them. */
  probabilities?: Fields;
  detail?: string;
}

/** Each thread's decision model, and the settings that it was found by. */
const deciders = new WeakMap<Thread, { named: string; model: Model }>();

/** No confidence is no reason to steer. Chat models often give it in per cent. */
function checked(answer: Fields, options: Options): Decision {
  const choice = textOf(answer.choice).trim();
  if (!options.has(choice)) throw unusable("The answer named none of the choices.");
  const probabilities = fieldsOf(answer.probabilities);
  const stated = amountOf(answer.confidence ?? probabilities[choice]) ?? 0;
  if (stated > 100) throw unusable("The answer's confidence was out of range.");
  return { choice, confidence: stated > 1 ? stated / 100 : stated, probabilities };
}

/** OpenRouter's decisions endpoint, whose models pick among labels and write no text. */
async function askEndpoint(step: Step, url: string, options: Options): Promise<Fields> {
  const { entries, settings } = step.turn.thread;
  if (!settings.routerModel) throw unusable("A decisions endpoint needs routerModel.");
  const body = {
    model: settings.routerModel,
    state: digest(entries, DIGEST_TOKENS),
    questions: { next: { type: "choice", instructions: INSTRUCTIONS, criteria: Object.fromEntries(options) } },
  };
  const id = settings.routerModel;
  // As a model, it is held to the same limits as any other.
  const model: Model = {
    info: { backend: "decisions", baseUrl: url, id, window: DIGEST_TOKENS, windowKnown: false, nativeTools: false },
    mayWarm: async () => false,
    async *stream(_, signal) {
      const reply = await command(siteAt(url, settings.routerKeyEnv), "", signal, body);
      const stated = fieldsOf(reply.usage);
      const usage = {
        input: amountOf(stated.input_tokens) ?? 0,
        cached: amountOf(fieldsOf(stated.input_tokens_details).cached_tokens) ?? 0,
        output: amountOf(stated.output_tokens) ?? 0,
        cost: amountOf(stated.cost),
      };
      yield { type: "text", text: JSON.stringify(fieldsOf(fieldsOf(reply.answers).next)) };
      yield { type: "end", calls: [], finish: "stop", usage };
    },
  };
  const request: ModelRequest = { system: INSTRUCTIONS, tools: [], messages: [{ role: "user", text: body.state }] };
  return askAside(step, model, request, settings.routerTimeout);
}

/** The chat model at routerUrl, or undefined when that is the thread's own. Nothing is loaded to find it. */
function separateModel({ turn, signal: outer }: Step): Promise<Model | undefined> {
  const { thread, model: main } = turn;
  const { routerUrl: baseUrl, routerModel, routerKeyEnv: apiKeyEnv, routerTimeout } = thread.settings;
  return inTime(outer, routerTimeout, async (signal, startClock) => {
    if (!baseUrl && routerModel) throw unusable("routerModel needs routerUrl.");
    if (!baseUrl) return undefined;
    keepLocal(thread.settings, routerModel ?? "The decision model", { away: hostAway(baseUrl) });
    startClock();
    const named = JSON.stringify([baseUrl, routerModel, apiKeyEnv]);
    const known = deciders.get(thread);
    const own = { baseUrl, model: routerModel, apiKeyEnv, backend: undefined, context: undefined };
    const model = known?.named === named ? known.model : await connect({ ...thread.settings, ...own }, {}, signal);
    deciders.set(thread, { named, model });
    if (!isSelfHosted(model)) return model;
    if (model.info.id === main.info.id && sameEngine(model.info.baseUrl, main.info.baseUrl)) return undefined;
    const harmless = await unlessAborted(signal, () => model.mayWarm());
    if (harmless) return model;
    deciders.delete(thread);
    throw unusable(`${model.info.id} is not in memory at ${baseUrl}, and loading it could push another model out.`);
  });
}

/** One request to the decision model. It throws when that gives no usable answer. */
export async function decide(step: Step, options: Options): Promise<Decision> {
  const { routerUrl, routerTimeout: seconds } = step.turn.thread.settings;
  if (routerUrl?.endsWith("/decisions")) return checked(await askEndpoint(step, routerUrl, options), options);
  const question: Question = {
    text: `${INSTRUCTIONS}\n${listed(options)}\nAnswer only with JSON: {"choice": a name from this list, "confidence": 0 to 1}`,
    schema: {
      type: "object",
      properties: { choice: { type: "string", enum: [...options.keys()] }, confidence: { type: "number" } },
      required: ["choice", "confidence"],
      additionalProperties: false,
    },
    seconds,
  };
  const model = await separateModel(step);
  return checked(await (model ? askOfDigest(step, model, question) : askMain(step, question)), options);
}
