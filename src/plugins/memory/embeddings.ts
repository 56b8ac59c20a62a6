import type { Database } from "bun:sqlite";
import { siteAt } from "../../engines/probe.ts";
import { keepServerLocal } from "../../engines/where.ts";
import { bodyUpTo, send } from "../../models/http.ts";
import { fieldsOf, listOf, parseJson, textOf } from "../../models/loose-json.ts";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Settings } from "../../store/settings-table.ts";
import { idsOf } from "./shelves.ts";
import { countMissing, saveVectors } from "./vectors.ts";

const BATCH = 32;
const MOST_REPLY_CHARS = 2 ** 25;
/** How servers refuse an input that is too long for the model. */
const TOO_LONG = [400, 413, 422, 500];
const SHORTEST_INPUT = 100;

export interface Embeddings {
  /** Vectors are compared only with those of the same name. */
  model: string;
  vectors: Float32Array[];
}

const failure = (reason: string): HearthError => new HearthError("embedding", `The embedding endpoint ${reason}.`);

function vectorsIn(data: unknown, expected: number): Float32Array[] | undefined {
  const rows = listOf(data).sort((a, b) => Number(a.index) - Number(b.index));
  const lists = rows.map(({ embedding }): number[] => (Array.isArray(embedding) ? embedding : []));
  const sound = lists.every(
    (list) => list.length > 0 && list.length === lists[0]?.length && list.every(Number.isFinite),
  );
  return sound && lists.length === expected ? lists.map((list) => new Float32Array(list)) : undefined;
}

/** An OpenAI `/v1/embeddings` endpoint. */
export class Embedder {
  private checked?: Promise<void>;

  constructor(
    private readonly settings: Settings,
    private readonly signal: AbortSignal,
    private readonly seconds: number,
  ) {}

  private async post(input: string[]): Promise<{ status: number; body: string }> {
    const { embeddingUrl = "", embeddingModel: model, embeddingKeyEnv } = this.settings;
    const { url, key } = siteAt(embeddingUrl.replace(/\/embeddings$/, ""), embeddingKeyEnv);
    const signal = AbortSignal.any([this.signal, AbortSignal.timeout(this.seconds * 1000)]);
    this.checked ??= keepServerLocal(this.settings, { url, key }, model, signal);
    await this.checked;
    try {
      const response = await send({ url: `${url}/v1/embeddings`, key }, signal, { model, input });
      const body = await bodyUpTo(MOST_REPLY_CHARS, response, signal);
      return { status: response.status, body: key && !response.ok ? body.replaceAll(key, "[key]") : body };
    } catch {
      this.signal.throwIfAborted();
      throw failure(signal.aborted ? `did not answer within ${this.seconds} s` : `at ${url} cannot be reached`);
    }
  }

  /** A text that is too long for the model is represented by its start. */
  async embed(texts: string[]): Promise<Embeddings> {
    const { status, body } = await this.post(texts);
    const reply = fieldsOf(parseJson(body));
    if (status === 200) {
      const vectors = vectorsIn(reply.data, texts.length);
      if (!vectors) throw failure("did not answer with a vector for each text");
      return { model: `${this.settings.embeddingModel ?? textOf(reply.model)} ${vectors[0]?.length}`, vectors };
    }
    const [text = ""] = texts;
    if (!TOO_LONG.includes(status) || (texts.length === 1 && text.length <= SHORTEST_INPUT)) {
      const said = oneLine(textOf(fieldsOf(reply.error).message ?? reply.error), 200).replace(/\.$/, "");
      throw failure(`answered HTTP ${status}${said && `: ${said}`}`);
    }
    if (texts.length === 1) return this.embed([text.slice(0, text.length / 2).toWellFormed()]);
    const first = await this.embed(texts.slice(0, texts.length >> 1));
    const second = await this.embed(texts.slice(texts.length >> 1));
    return { model: first.model, vectors: [...first.vectors, ...second.vectors] };
  }

  /** Makes the vectors that passages lack, saving each batch. After each, it yields how many are still missing. */
  async *fill(database: Database, shelves: number[], model: string): AsyncGenerator<number> {
    const next = database.query<{ id: number; text: string }, [number, number, string]>(`
      SELECT id, text FROM passages WHERE id BETWEEN ? AND ?
        AND NOT EXISTS (SELECT 1 FROM vectors WHERE passage = id AND model = ?) LIMIT ${BATCH}`);
    const wanting = shelves.map((shelf) => ({ shelf, missing: countMissing(database, shelf, model) }));
    let left = wanting.reduce((sum, { missing }) => sum + missing, 0);
    yield left;
    for (const { shelf } of wanting.filter(({ missing }) => missing > 0)) {
      const [first, last] = idsOf(shelf);
      for (let rows = next.all(first, last, model); rows[0]; rows = next.all(rows[0].id + 1, last, model)) {
        const made = await this.embed(rows.map(({ text }) => text));
        if (made.model !== model) throw failure("changed its model meanwhile");
        const passages = rows.map((row, index) => ({ ...row, vector: made.vectors[index] as Float32Array }));
        saveVectors(database, model, passages);
        left = Math.max(0, left - rows.length);
        yield left;
      }
    }
  }
}
