import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Env } from "../../../store/paths.ts";
import { attempt } from "../../../workspace/disk.ts";
import { Checkout } from "../git/checkout.ts";
import type { Assignment } from "../methods.ts";
import { download } from "./files.ts";
import type { Pass } from "./line.ts";

/** Of runs at rest. The server has all of them but what git ignores. */
const MOST_KEPT = 50;
const KEPT_DAYS = 7;

/** A worker's checkouts, one for each run that it has or had. */
export class Benches {
  constructor(
    private readonly folder: string,
    private readonly env: Env,
  ) {}

  private of(run: string, ...inside: string[]): string {
    return join(this.folder, "runs", run, ...inside);
  }

  /** What it has of a run: the pass under which it last worked there, and the checkout. */
  async kept(run: string): Promise<{ pass: string; checkout: Checkout } | undefined> {
    const record = attempt(() => JSON.parse(readFileSync(this.of(run, "attempt.json"), "utf8")));
    const checkout = record && (await Checkout.reopen(record.plan, this.env));
    return checkout && { pass: record.pass, checkout };
  }

  async prepare(pass: Pass, assignment: Assignment, kept?: Checkout): Promise<{ checkout: Checkout; cwd: string }> {
    const { repository, base, checkpoint, within, intact } = assignment;
    const record = this.of(pass.run, "attempt.json");
    const plan = {
      folder: this.of(pass.run, "checkout"),
      cache: join(this.folder, "caches", repository),
      base,
      checkpoint,
    };
    mkdirSync(this.of(pass.run), { recursive: true, mode: 0o700 });
    await rm(record, { force: true });
    const checkout =
      (intact && kept) ||
      (await Checkout.make(plan, (commit, has, file) => download(pass, { commit, has: [...has] }, file), this.env));
    writeFileSync(record, JSON.stringify({ pass: pass.id, plan }));
    return { checkout, cwd: join(plan.folder, within) };
  }

  /** Removes the oldest, but none that `isBusy`. */
  async tidy(isBusy: (run: string) => boolean): Promise<void> {
    const used = (run: string): number => statSync(this.of(run)).mtimeMs;
    const runs = (attempt(() => readdirSync(this.of(""))) ?? []).map((run) => ({ run, used: used(run) }));
    const oldest = Date.now() - KEPT_DAYS * 86_400_000;
    for (const [at, { run, used }] of runs.sort((a, b) => b.used - a.used).entries()) {
      if ((at < MOST_KEPT && used > oldest) || isBusy(run)) continue;
      // Moved at once, since the run may come back while its files are being removed.
      const bin = join(this.folder, "bin");
      mkdirSync(bin, { recursive: true });
      renameSync(this.of(run), join(bin, `${run}-${used}`));
    }
    await rm(join(this.folder, "bin"), { recursive: true, force: true });
  }
}
