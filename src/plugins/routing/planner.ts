import { amountOf, listOf, textsOf } from "../../models/loose-json.ts";
import { askMain, type Step, unusable } from "./ask.ts";
import { type Decision, decide } from "./decide.ts";
import { FINISH, listed, type Options } from "./question.ts";
import { type Path, search } from "./search.ts";

const MOST_PATHS = 4;
const MOST_STEPS = 3;
/** Paths take longer to write than a choice. */
const TIMEOUTS = 4;
const LEAST_PRIOR = 0.001;

async function predict(step: Step, options: Options): Promise<Path[]> {
  const names = { type: "string", enum: [...options.keys()] };
  const path = {
    type: "object",
    properties: {
      steps: { type: "array", items: names, minItems: 1, maxItems: MOST_STEPS },
      value: { type: "number" },
    },
    required: ["steps", "value"],
    additionalProperties: false,
  };
  const answer = await askMain(step, {
    text:
      `Predict up to ${MOST_PATHS} different ways to go on, each of up to ${MOST_STEPS} of these steps:\n${listed(options)}\n` +
      'Answer only with JSON: {"paths": [{"steps": [names], "value": -1 (fails) to 1 (does the job)}]}',
    schema: {
      type: "object",
      properties: { paths: { type: "array", items: path, minItems: 1, maxItems: MOST_PATHS } },
      required: ["paths"],
      additionalProperties: false,
    },
    seconds: step.turn.thread.settings.routerTimeout * TIMEOUTS,
  });
  const paths = listOf(answer.paths).flatMap(({ steps: given, value }): Path[] => {
    const all = textsOf(given).slice(0, MOST_STEPS);
    const steps = all.slice(0, all.indexOf(FINISH) + 1 || undefined);
    const sound = steps.length > 0 && steps.every((name) => options.has(name)) && typeof value === "number";
    return sound ? [{ steps, value: Math.max(-1, Math.min(1, value)) }] : [];
  });
  if (paths.length === 0) throw unusable("The main model predicted no usable path.");
  return paths.slice(0, MOST_PATHS);
}

/** Two requests: the main model predicts paths, and the decision model's answer weighs the search over them. */
export async function planAhead(step: Step, options: Options): Promise<Decision> {
  const predicted = await predict(step, options);
  const { choice, confidence, probabilities = {} } = await decide(step, options);
  const prior = (name: string): number =>
    Math.max(
      LEAST_PRIOR,
      amountOf(probabilities[name]) ?? (name === choice ? confidence : (1 - confidence) / (options.size - 1)),
    );
  // The decision model's choice competes even when no path starts with it, so that disagreement shows as doubt.
  const paths = predicted.some(({ steps }) => steps[0] === choice)
    ? predicted
    : [...predicted, { steps: [choice], value: 0 }];
  const [best] = search(paths, prior);
  return {
    choice: best?.name ?? choice,
    // Being the least bad is no reason to steer.
    confidence: best && best.value > 0 ? best.share : 0,
    detail: paths.map(({ steps, value }) => `${steps.join(" → ")} (${value})`).join("; "),
  };
}
