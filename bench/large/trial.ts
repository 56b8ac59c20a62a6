// Takes the operations on one input through each interface in turn.
import { scratch } from "../../test/support/scratch.ts";
import { mockServer } from "../mock.ts";
import { type Workplace, workplace } from "../peers.ts";
import { type Scenario, scenario } from "../scenario.ts";
import type { Reply } from "../wire.ts";
import { Editor, McpCaller } from "./callers.ts";
import { Attached, Client, CommandLine, type Face, type Opening, TerminalUi, WebPage } from "./faces.ts";
import { type Size, Stopwatch, Timings } from "./timings.ts";

/** How an operation is done through each interface that has it. `any` serves those of the first five that are not named. */
export interface Ways {
  any?(face: Face): Promise<unknown>;
  cli?(face: CommandLine): Promise<unknown>;
  terminal?(face: TerminalUi): Promise<unknown>;
  /** RPC, and HTTP. */
  client?(face: Client): Promise<unknown>;
  /** The methods of a resident, which RPC would only forward to a server. */
  http?(face: Client): Promise<unknown>;
  page?(face: WebPage): Promise<unknown>;
  inline?(face: TerminalUi): Promise<unknown>;
  acp?(face: Editor): Promise<unknown>;
  mcp?(face: McpCaller): Promise<unknown>;
  attached?(face: Attached): Promise<unknown>;
}

export interface Trial {
  place: Workplace;
  /** Hearth's own folder. */
  home: string;
  /** A turn in which the model makes the call, if any, and must be sent what is `expected` last. */
  turn(call?: Reply["call"], expected?: RegExp, message?: string): Ways;
  /** Makes the model's next reply stall after its first words, which it gives. */
  stall(): string;
}

export interface Input {
  name: string;
  title: string;
  sizes: Record<Size, number>;
  /** Makes the input. The operations are done in their order. */
  make(amount: number, trial: Trial): Promise<{ opening?: Opening; operations: Record<string, Ways> }>;
}

export const timings = new Timings();

export const saying = (text: string, shown: string): Ways => ({ any: (face) => face.say(text, shown) });

export const everywhere = ({ any }: Ways): Ways => ({ any, inline: any, acp: any, mcp: any, attached: any });

async function* stalled(words: string): AsyncGenerator<string> {
  yield `${words}\n\n`;
  await new Promise(() => {});
}

function scriptedModel() {
  let now: { call?: Reply["call"]; answer: string; sent: string; stalls?: true } = { answer: "", sent: "" };
  let turns = 0;
  const server = mockServer((_, { messages }) => {
    const { call, answer } = now;
    now.call = undefined;
    now.sent = String(messages.at(-1)?.content);
    return call ? { call } : { text: now.stalls ? stalled(answer) : [answer] };
  });
  const turn: Trial["turn"] = (call, expected = /Go on/, message = "Go on") => ({
    async any(face) {
      now = { call, answer: `Reply ${++turns} is over.`, sent: "" };
      await face.say(message, now.answer);
      if (!expected.test(now.sent)) throw new Error(`the model got no ${expected} in: ${now.sent.slice(0, 400)}`);
    },
  });
  const stall = (): string => {
    now = { answer: `Reply ${++turns} has begun.`, sent: "", stalls: true };
    return now.answer;
  };
  return { ...server, turn, stall };
}

/** Gives the number of operations that failed. */
async function runTrial(input: Input, size: Size, trial: Trial): Promise<number> {
  const { place } = trial;
  const { opening, operations } = await input.make(input.sizes[size], trial);
  let failures = 0;
  async function through<Kind extends Face>(
    name: string,
    make: (watch: Stopwatch) => Kind,
    wayOf: (ways: Ways) => ((face: Kind) => Promise<unknown>) | undefined,
  ): Promise<void> {
    const steps = Object.entries(operations).map(([operation, ways]) => [operation, wayOf(ways)] as const);
    if (!steps.some(([, way]) => way)) return;
    const watch = new Stopwatch();
    await using face = make(watch);
    const opens = face.open?.bind(face);
    for (const [operation, way] of [["Open", opens && (() => opens())] as const, ...steps]) {
      if (!way) continue;
      const cost = await watch
        .time(() => way(face))
        .catch((error: Error) => {
          console.error(`${input.name}, ${size}: "${operation}" failed through ${name}: ${error.message}`);
          return void failures++;
        });
      timings.add([input.title, operation, name], size, cost);
      await face.tidy?.();
    }
  }
  const cli = (watch: Stopwatch) => new CommandLine(place, watch, opening?.thread);
  const terminal = (watch: Stopwatch) => new TerminalUi(place, watch, opening);
  const client = (transport: "rpc" | "http") => (watch: Stopwatch) => new Client(transport, place, watch, opening);
  const page = (watch: Stopwatch) => new WebPage(place, watch, opening);
  const inline = (watch: Stopwatch) => new TerminalUi(place, watch, opening, ["--inline"]);
  const acp = (watch: Stopwatch) => new Editor(place, watch, opening);
  const mcp = (watch: Stopwatch) => new McpCaller(place, watch, opening?.thread);
  const attached = (watch: Stopwatch) => new Attached(place, watch, opening);
  await through("CLI", cli, (ways) => ways.cli ?? ways.any);
  await through("terminal UI", terminal, (ways) => ways.terminal ?? ways.any);
  await through("RPC", client("rpc"), (ways) => ways.client ?? ways.any);
  await through("HTTP", client("http"), (ways) => ways.http ?? ways.client ?? ways.any);
  await through("page", page, (ways) => ways.page ?? ways.any);
  await through("inline UI", inline, (ways) => ways.inline);
  await through("ACP", acp, (ways) => ways.acp);
  await through("MCP", mcp, (ways) => ways.mcp);
  await through("attached UI", attached, (ways) => ways.attached);
  return failures;
}

export const scenarioOf = (input: Input): Scenario =>
  scenario({
    name: input.name,
    runs: 1,
    only: ["hearth"],
    metrics: {},
    async measure(harness) {
      let failures = 0;
      for (const size of ["small", "large"] as const) {
        using model = scriptedModel();
        const [place, home] = [workplace(harness, model), scratch()];
        Object.assign(place.env, { HEARTH_HOME: home, HEARTH_ENGINES: "[]" });
        failures += await runTrial(input, size, { place, home, turn: model.turn, stall: model.stall });
      }
      if (failures > 0) throw new Error(`${failures} operations gave no right answer`);
      return {};
    },
  });
