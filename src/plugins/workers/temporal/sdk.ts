// The few parts of Temporal's SDK that Hearth calls. The packages are an optional install, so their own types are absent.
import type { Taking } from "./port.ts";

/** The name of the function in workflow.ts. */
export const WORKFLOW_TYPE = "hearthRun";
/** Every worker polls it, for the steps of all workflows. */
export const WORKFLOW_QUEUE = "hearth-workflows";

export interface ConnectionOptions {
  address?: string;
  tls?: object | boolean;
  apiKey?: string;
  metadata?: Record<string, string>;
}

interface Request {
  namespace: string;
  identity?: string;
}

interface Execution {
  workflowId: string;
}

interface StartRequest extends Request, Execution {
  requestId: string;
  workflowType: { name: string };
  taskQueue: { name: string };
  input: { payloads: { metadata: { encoding: Uint8Array }; data: Uint8Array }[] };
  workflowTaskTimeout: { seconds: number };
  workflowIdConflictPolicy: number;
}

export interface Service {
  describeNamespace(request: Request): Promise<unknown>;
  startWorkflowExecution(request: StartRequest): Promise<unknown>;
  terminateWorkflowExecution(request: Request & { workflowExecution: Execution }): Promise<unknown>;
  describeWorkflowExecution(
    request: Request & { execution: Execution },
  ): Promise<{ workflowExecutionInfo: { status: number } }>;
  listWorkflowExecutions(
    request: Request & { query: string; pageSize: number; nextPageToken?: Uint8Array },
  ): Promise<{ executions: { execution: Execution }[]; nextPageToken: Uint8Array }>;
}

export interface Connection {
  workflowService: Service;
  withDeadline<Value>(deadline: number, call: () => Promise<Value>): Promise<Value>;
  close(): Promise<void>;
}

export interface ClientSdk {
  Connection: {
    lazy(options: ConnectionOptions & { channelArgs: Record<string, number>; interceptors: unknown[] }): Connection;
  };
  defaultGrpcRetryOptions(options: { maxAttempts: number; factor: number; initialIntervalMs(): number }): unknown;
  makeGrpcRetryInterceptor(options: unknown): unknown;
  loadClientConnectConfig(options: { disableFile: true; overrideEnvVars: Record<string, string> }): {
    connectionOptions: ConnectionOptions;
  };
}

export interface CustomSlots {
  type: "custom";
  reserveSlot(context: unknown, signal: AbortSignal): Promise<object>;
  tryReserveSlot(): null;
  markSlotUsed(context: { permit: object }): void;
  releaseSlot(context: { permit: object; slotInfo?: object }): void;
}

export type Slots = CustomSlots | { type: "fixed-size"; numSlots: number };

/** What a Worker does: the steps of workflows, or activities. */
export type Job =
  | {
      workflowBundle: { codePath: string };
      maxCachedWorkflows: number;
      maxConcurrentWorkflowTaskPolls: number;
      maxConcurrentWorkflowTaskExecutions: number;
      workflowFailureErrorTypes: Record<string, string[]>;
    }
  | {
      activities: Pick<Taking, "take">;
      maxConcurrentActivityTaskPolls: number;
      maxHeartbeatThrottleInterval: number;
      tuner: Record<`${"workflow" | "activity" | "localActivity" | "nexus"}TaskSlotSupplier`, Slots>;
    };

export interface NativeConnection {
  close(): Promise<void>;
}

export interface SdkWorker {
  /** Resolves after a shutdown, once the tasks in hand are done. */
  run(): Promise<void>;
  shutdown(): void;
  getState(): string;
}

export interface WorkerSdk extends ClientSdk {
  heartbeat(): void;
  DefaultLogger: new (level: "ERROR", write: () => void) => unknown;
  NativeConnection: { connect(options: ConnectionOptions): Promise<NativeConnection> };
  Runtime: {
    install(options: {
      logger: unknown;
      shutdownSignals: [];
      workerHeartbeatInterval: number;
      telemetryOptions: { logging: { filter: string } };
    }): unknown;
  };
  Worker: { create(options: Job & Request & { connection: NativeConnection; taskQueue: string }): Promise<SdkWorker> };
}
