import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Env } from "../../../store/paths.ts";
import { attempt } from "../../../workspace/look.ts";
import { realFolder } from "../../../workspace/real-folder.ts";
import type { Download } from "../git/cache.ts";
import { Checkout } from "../git/checkout.ts";
import { removeFolder } from "../git/git-folder.ts";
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

  /** For what else is kept as long as the run's checkout. */
  beside(run: string): string {
    return this.of(run, "guest");
  }

  /** The pass under which it last worked on the run, if it has that checkout still. */
  kept(run: string): string | undefined {
    return existsSync(this.of(run, "checkout")) ? attempt(() => readFileSync(this.of(run, "pass"), "utf8")) : undefined;
  }

  async prepare(pass: Pass, assignment: Assignment): Promise<{ checkout: Checkout; cwd: string }> {
    const { repository, base, checkpoint, within, intact } = assignment;
    const [folder, cache] = [this.of(pass.run, "checkout"), join(this.folder, "caches", repository)];
    const plan = { folder, cache, base, checkpoint };
    const get: Download = (commit, has, file) => download(pass, { commit, has: [...has] }, file);
    mkdirSync(this.of(pass.run), { recursive: true, mode: 0o700 });
    await rm(this.of(pass.run, "pass"), { force: true });
    const checkout = await (intact ? Checkout.reopen(plan, this.env) : Checkout.make(plan, get, this.env));
    // The next attempt starts from the checkpoint, and tells the model.
    if (!checkout) throw new Error("The checkout that was kept is damaged.");
    writeFileSync(this.of(pass.run, "pass"), pass.id);
    mkdirSync(join(folder, within), { recursive: true });
    return { checkout, cwd: realFolder(join(folder, within)) };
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
    await removeFolder(join(this.folder, "bin"));
  }
}
