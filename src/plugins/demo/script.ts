import type { Message, RawCall } from "../../agent/model.ts";

export interface ScriptedReply {
  reasoning?: string;
  text: string;
  call?: RawCall;
}

const RUN_TEST: RawCall = { name: "bash", args: { command: "sh test.sh" } };

/** Each reply is given only if the last real result holds `after`, so the script claims nothing that did not happen. */
const SCRIPT: (ScriptedReply & { after?: string })[] = [
  { reasoning: "I should see the failure before I change anything.", text: "I'll run the test first.", call: RUN_TEST },
  {
    after: "expected 900, got 990",
    text: "The discount is wrong: 10% off 1000 gives 990.",
    call: { name: "read", args: { path: "cart.sh" } },
  },
  {
    after: "sum - discount",
    reasoning: "It subtracts the percentage as if it were an amount in cents.",
    text: "`total` subtracts the percentage itself instead of that share of the sum.",
    call: {
      name: "edit",
      args: { path: "cart.sh", old: "sum - discount", new: "sum * (100 - discount) / 100" },
    },
  },
  { after: "cart.sh", text: "Now the test again.", call: RUN_TEST },
  {
    after: "pass: takes 10% off",
    text:
      "Fixed, and both checks pass. `total` in **cart.sh** treated the discount as cents; it now takes a share of the sum:\n\n" +
      "```sh\necho $((sum * (100 - discount) / 100))\n```",
  },
];

const OFF_SCRIPT =
  "That did not go as my script expects, and a scripted model cannot adapt. Run `hearth --demo` to start again.";
const FINISHED =
  "I am a scripted model with one trick, and that was it. Start an engine and run `hearth` for real work.";

export function nextReply(messages: readonly Message[]): ScriptedReply {
  const last = messages.at(-1);
  const step = messages.filter((message) => message.role === "tool").length;
  const reply = SCRIPT[step];
  if (step > 0 && last?.role === "user") return { text: FINISHED };
  return reply && (!reply.after || last?.text.includes(reply.after)) ? reply : { text: OFF_SCRIPT };
}
