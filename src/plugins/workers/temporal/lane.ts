import type { ConnectionOptions, Job, SdkWorker, WorkerSdk } from "./sdk.ts";

export interface Origin {
  sdk: WorkerSdk;
  options: ConnectionOptions;
  namespace: string;
  identity: string;
}

/**
 * One Worker of the SDK, on one task queue. Its connection is its own, since two Workers of a queue cannot share one,
 * and a lane that has been stopped lives on beside its successor for as long as its runs take.
 */
export class Lane {
  readonly ended: Promise<void>;
  stopped = false;
  private readonly starting = Promise.withResolvers<void>();
  /** It polls, or never will. */
  readonly started = this.starting.promise;
  private worker?: SdkWorker;

  constructor(origin: Origin, taskQueue: string, job: Job) {
    this.ended = this.run(origin, taskQueue, job).finally(this.starting.resolve);
  }

  /** It polls no more. Heartbeats and verdicts are still sent. */
  stop(): void {
    this.stopped = true;
    if (this.worker?.getState() === "RUNNING") this.worker.shutdown();
  }

  private async run({ sdk, options, namespace, identity }: Origin, taskQueue: string, job: Job): Promise<void> {
    const connection = await sdk.NativeConnection.connect(options);
    try {
      if (this.stopped) return;
      this.worker = await sdk.Worker.create({ ...job, connection, namespace, identity, taskQueue });
      // Only a Worker that has run can be ended.
      const running = this.worker.run();
      if (this.stopped) this.stop();
      this.starting.resolve();
      await running;
    } finally {
      await connection.close();
    }
  }
}
