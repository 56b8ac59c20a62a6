import type { Delivered } from "../git/branch.ts";
import type { Checkout } from "../git/checkout.ts";
import { upload } from "./files.ts";
import type { Pass } from "./line.ts";

/** Brings a checkout's state to the server. */
export class Saver {
  /** A call or a program may have changed files since the last checkpoint began. */
  changed = false;
  /** Settles once no checkpoint is under way. */
  settled: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly pass: Pass,
    private readonly checkout: Checkout,
    private delivered?: Delivered,
  ) {}

  /** As of the entry with the number `seq`. With a `message`, the work goes on the branch, which is given if it has moved. */
  save(seq: number, message?: string): Promise<Delivered | undefined> {
    this.changed = false;
    const saved = this.settled.then(async () => {
      const { pass, checkout, delivered: before } = this;
      const result = message === undefined ? undefined : await checkout.result(message, before?.commit);
      const snapshot = await checkout.checkpoint();
      if (snapshot) await upload(pass, snapshot.file);
      this.delivered = await pass.call("worker.checkpoint", { seq, commit: snapshot?.commit, result });
      if (snapshot) await checkout.uploaded(snapshot);
      return this.delivered?.commit === before?.commit ? undefined : this.delivered;
    });
    this.settled = saved.catch(() => {
      this.changed = true;
    });
    return saved;
  }
}
