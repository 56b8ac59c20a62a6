import { HearthError } from "../../../protocol/errors.ts";
import { lane } from "../../../protocol/lane.ts";
import { ROWS } from "./rows/index.ts";

const WORKER = `onmessage = ({ data: [source, text] }) => {
  const start = performance.now();
  const found = new RegExp(source).exec(text);
  postMessage([found ? (found[1] ?? "") : undefined, performance.now() - start]);
};`;

const builtIn = Object.values(ROWS).flatMap(({ screen, limit, probe }) => [
  ...Object.values(screen),
  limit,
  probe?.prints,
]);

/**
 * Matches the rows' patterns. A user's own runs in a worker, since it may backtrack for seconds; the engine gives up in
 * the end, and one that was slow twice running is not run again.
 */
export class Patterns {
  private readonly compiled = new Map(builtIn.flatMap((source) => (source ? [[source, new RegExp(source)]] : [])));
  private readonly strikes = new Map<string, number>();
  private worker?: Worker;
  private readonly inTurn = lane();

  constructor(private readonly patienceMs = 250) {}

  /** What the first group holds, or "" if there is none; undefined when it does not match. */
  async find(source: string | undefined, text: string): Promise<string | undefined> {
    if (!source) return undefined;
    const known = this.compiled.get(source);
    if (known) {
      const found = known.exec(text);
      return found ? (found[1] ?? "") : undefined;
    }
    return this.inTurn(() => this.apart(source, text));
  }

  async fits(source: string | undefined, text: string): Promise<boolean> {
    return (await this.find(source, text)) !== undefined;
  }

  private async apart(source: string, text: string): Promise<string | undefined> {
    const strikes = this.strikes.get(source) ?? 0;
    if (strikes >= 2)
      throw new HearthError("bad_settings", `The pattern ${source} in the setting clis is too slow. Simplify it.`);
    this.worker ??= new Worker(URL.createObjectURL(new Blob([WORKER])), { ref: false, env: {} });
    const { worker } = this;
    const [found, ms] = await new Promise<[string | undefined, number]>((resolve, reject) => {
      worker.onmessage = ({ data }): void => resolve(data);
      worker.onerror = ({ message }): void => {
        this.close();
        reject(new HearthError("bad_settings", `The pattern ${source} could not be run: ${message}`));
      };
      worker.postMessage([source, text]);
    });
    this.strikes.set(source, ms > this.patienceMs ? strikes + 1 : 0);
    // When the engine gives up, it says that there is no match.
    return ms > this.patienceMs ? this.apart(source, text) : found;
  }

  close(): void {
    this.worker?.terminate();
    this.worker = undefined;
  }
}
