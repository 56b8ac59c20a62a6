import type { Chunk, Model } from "../agent/model.ts";
import { grown } from "../protocol/text.ts";
import { controlTokens, type Marker, markRequest, unmarkCall, unmarkStream } from "./control-tokens.ts";
import { AnswerReader, callsEnding } from "./text-calls/answer.ts";
import { inTextForm } from "./text-protocol.ts";
import { thinkSplitter } from "./think-tags.ts";

/**
 * Wraps a wire model so that its chunks are clean: reasoning is apart from the answer, calls written as text are
 * calls, and a chat template's control tokens in the conversation stay text.
 */
export function tolerant(model: Model, chatTemplate?: string): Model {
  const marker = controlTokens(chatTemplate);
  return {
    info: model.info,
    mayWarm: () => model.mayWarm(),
    async *stream(request, signal) {
      const offered = request.tools.map((tool) => tool.name);
      const reply = new Reply(offered, marker);
      const marked = markRequest(request, marker);
      for await (const chunk of model.stream(model.info.nativeTools ? marked : inTextForm(marked), signal)) {
        for (const clean of await reply.take(chunk)) yield clean;
      }
    },
  };
}

/** One attempt's chunks on their way through the think tags, the calls in the answer and the marks. */
class Reply {
  private readonly split = thinkSplitter();
  private readonly answer: AnswerReader;
  private unmark: ReturnType<typeof unmarkStream>;
  private reasoning = "";
  private spoken = false;
  private output: Chunk[] = [];

  constructor(
    offered: readonly string[],
    private readonly marker: Marker,
  ) {
    this.answer = new AnswerReader(offered);
    this.unmark = unmarkStream(marker);
  }

  async take(chunk: Chunk): Promise<Chunk[]> {
    if (chunk.type === "text") await this.readText(chunk.text, false);
    else if (chunk.type === "end") await this.finish(chunk);
    else if (chunk.type !== "reasoning" || chunk.text !== "") this.emit([chunk]);
    return this.output.splice(0);
  }

  private async readText(text: string, ended: boolean): Promise<void> {
    for (const piece of this.split(text, ended)) {
      this.emit(piece.type === "text" ? await this.answer.push(piece.text) : [piece]);
    }
  }

  private async finish(end: Extract<Chunk, { type: "end" }>): Promise<void> {
    const truncated = end.finish === "length";
    await this.readText("", true);
    this.emit(await this.answer.end(truncated));
    this.say(this.unmark("", true));
    let calls = end.calls.length > 0 ? end.calls : this.answer.calls;
    if (calls.length === 0 && !this.spoken) {
      const found = await callsEnding(this.reasoning, truncated);
      if (found.calls.length > 0) this.output.push({ type: "draft", text: "", reasoning: found.rest });
      calls = found.calls;
    }
    this.output.push({ ...end, calls: calls.map((call) => unmarkCall(call, this.marker)) });
  }

  private emit(chunks: Chunk[]): void {
    for (const chunk of chunks) {
      if (chunk.type === "reasoning") {
        this.answer.afterReasoning();
        this.reasoning = grown(this.reasoning, chunk.text);
      } else if (chunk.type === "draft") {
        this.reasoning = chunk.reasoning;
        this.spoken = false;
        this.unmark = unmarkStream(this.marker);
      }
      if (chunk.type === "text") this.say(this.unmark(chunk.text));
      else if (chunk.type !== "reasoning" || chunk.text !== "") this.output.push(chunk);
    }
  }

  private say(text: string): void {
    this.spoken ||= text.trim() !== "";
    if (text !== "") this.output.push({ type: "text", text });
  }
}
