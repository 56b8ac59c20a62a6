import { expect, test } from "bun:test";
import { isPlan } from "./recognise.ts";

const LIST = "1. Open sum.ts.\n2. Change the sign.";

test.each([
  ["Fix the sum", LIST],
  ["Fix the sum", LIST.replaceAll("\n", "\r\n")],
  ["Fix the sum", "- open sum.ts\n- change the sign\n\nShall I go ahead?"],
  ["Fix the sum", "### Step 1: look\nAt sum.ts.\n### Step 2: edit\nThe sign."],
  ["Fix the sum", "I will change the sign in sum.ts and run the tests."],
  ["Fix the sum", "**Plan:** change the sign."],
  ["Can you fix the sum?", LIST],
  ["How should we fix the sum?", LIST],
  ["What is your plan?", LIST],
  ["Why is the sum wrong?", `The sign.\n\n## Plan\n${LIST}`],
  ["Corrige la suma", "1. Abrir sum.ts\n2. Cambiar el signo"],
])("a plan: %j answered by %j", (request, answer) => expect(isPlan(answer, request)).toBe(true));

test.each([
  ["How does the sum work?", LIST],
  ["explain the sum", LIST],
  ["Can you list the modules", "- sum\n- product"],
  ["¿Qué hace sum.ts?", LIST],
  ["What does the plan module do?", "It reviews plans. I would start at index.ts."],
  ["thanks", "You are welcome."],
  ["Fix the sum", "Two things first:\n1. Which file?\n2. Which sign?"],
  ["Fix the sum", "I will need the file. Which one is it?"],
  ["print config.yml", "```yaml\n- a\n- b\n```"],
])("no plan: %j answered by %j", (request, answer) => expect(isPlan(answer, request)).toBe(false));
