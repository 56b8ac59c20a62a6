import { HearthError, toFailure } from "../../../protocol/errors.ts";
import { oneLine } from "../../../protocol/text.ts";
import type { Temporal } from "./port.ts";
import type { ClientSdk, Connection, ConnectionOptions, Service } from "./sdk.ts";

const DEADLINE_MS = 5000;
/** gRPC's status codes. */
const [LATE, NOT_FOUND, DENIED, UNAVAILABLE, UNAUTHENTICATED] = [4, 5, 7, 14, 16];

/** Temporal has no workflow by that id, or none that is open. */
export class NoWorkflow extends HearthError {}

function optionsOf(sdk: ClientSdk, { address, env }: Temporal): ConnectionOptions {
  // An empty key would turn TLS on.
  const set = Object.entries(env).filter((entry): entry is [string, string] => !!entry[1]);
  try {
    const found = sdk.loadClientConnectConfig({ disableFile: true, overrideEnvVars: Object.fromEntries(set) });
    return { ...found.connectionOptions, address };
  } catch (error) {
    throw new HearthError("bad_settings", `A TEMPORAL_ variable is wrong: ${toFailure(error).message}`);
  }
}

function explained(error: unknown, { address, namespace }: Temporal): HearthError {
  const { code, details } = error as { code?: number; details?: string };
  const said = details || toFailure(error).message;
  const cause = oneLine(
    said.replace(/^No connection established. Last error: (Error: )?|\.? Resolution note: .*/g, ""),
    200,
  );
  const failure = (text: string): HearthError => new HearthError("temporal", `Temporal at ${address} ${text}`);
  if (code === NOT_FOUND && /^namespace/i.test(said))
    return failure(`has no namespace "${namespace}". Create it there, or correct the setting temporalNamespace.`);
  if (code === NOT_FOUND) return new NoWorkflow("temporal", cause);
  if (code === LATE) return failure(`did not answer within ${DEADLINE_MS / 1000} s.`);
  if (said.includes("ServerName to an IP address"))
    return failure("needs a name for TLS. Use one in the address, or set TEMPORAL_TLS_SERVER_NAME.");
  if (code === UNAVAILABLE) return failure(`cannot be reached: ${cause}`);
  if (code === DENIED || code === UNAUTHENTICATED)
    return failure(`refuses access. Check TEMPORAL_API_KEY and the TEMPORAL_TLS variables. It says: ${cause}`);
  return failure(`failed: ${cause}`);
}

/** A connection that is made on first use and remade when lost, and whose calls fail soon and say why. */
export class Link {
  readonly options: ConnectionOptions;
  private readonly connection: Connection;

  constructor(
    sdk: ClientSdk,
    private readonly temporal: Temporal,
  ) {
    this.options = optionsOf(sdk, temporal);
    const retries = sdk.defaultGrpcRetryOptions({ maxAttempts: 4, factor: 2, initialIntervalMs: () => 200 });
    this.connection = sdk.Connection.lazy({
      ...this.options,
      interceptors: [sdk.makeGrpcRetryInterceptor(retries)],
      channelArgs: {
        // The native connection of a worker reads no proxy variable either.
        "grpc.enable_http_proxy": 0,
        "grpc.service_config_disable_resolution": 1,
        "grpc.initial_reconnect_backoff_ms": 200,
        "grpc.max_reconnect_backoff_ms": 1000,
        "grpc.dns_min_time_between_resolutions_ms": 2000,
      },
    });
  }

  async call<Value>(request: (service: Service, namespace: string) => Promise<Value>): Promise<Value> {
    const { connection, temporal } = this;
    try {
      return await connection.withDeadline(Date.now() + DEADLINE_MS, () =>
        request(connection.workflowService, temporal.namespace),
      );
    } catch (error) {
      throw explained(error, temporal);
    }
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}
