// What workflow.ts and build.ts use of the packages. They run only in the folder where those are installed.

declare module "@temporalio/workflow" {
  interface ActivityOptions {
    taskQueue: string;
    heartbeatTimeout: number;
    startToCloseTimeout: number;
    scheduleToStartTimeout?: number;
    cancellationType: "ABANDON";
    retry: { maximumAttempts: number };
  }
  export function proxyActivities<Activities>(options: ActivityOptions): Activities;
  export function continueAsNew(...args: unknown[]): Promise<never>;
  export function isCancellation(error: unknown): boolean;
  export function sleep(ms: number): Promise<void>;
  export function workflowInfo(): { historyLength: number };
  export const ApplicationFailure: { nonRetryable(message: string): Error };
}

declare module "@temporalio/worker" {
  interface BundleOptions {
    workflowsPath: string;
    logger: unknown;
    webpackConfigHook(config: { output?: object }): object;
  }
  export function bundleWorkflowCode(options: BundleOptions): Promise<{ code: string }>;
  export const DefaultLogger: new (level: "ERROR") => unknown;
}
