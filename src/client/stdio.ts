import { HearthError } from "../protocol/errors.ts";
import { errorLine, lineReader, MOST_REQUEST_CHARS, parseRequest } from "../protocol/rpc.ts";

/** A client that has stopped reading must not grow this process for ever. */
const MOST_BACKLOG_BYTES = 64 * 1024 * 1024;

type Write = (text: string | Uint8Array) => void;
/** Whether a library takes a message, where it is stricter than JSON-RPC. */
type Check = (message: unknown) => boolean;

/** Gives `serve` standard output for itself. Ends with it, at a signal, or when nobody reads, with the exit code. */
export function overStdio(serve: (write: Write) => Promise<void>): Promise<number> {
  const { promise: ended, resolve: end } = Promise.withResolvers<number>();
  const { stdout } = process;
  for (const [signal, code] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGHUP: 129 }))
    process.on(signal, () => end(code));
  stdout.on("error", () => end(1));
  const served = serve((text) => void (stdout.writableLength > MOST_BACKLOG_BYTES ? end(1) : stdout.write(text)));
  return Promise.race([ended, served.then(() => new Promise<number>((done) => stdout.write("", () => done(0))))]);
}

function problemOf(line: string | undefined, check?: Check): string | undefined {
  try {
    const message = parseRequest(line) as Record<string, unknown>;
    const { jsonrpc, id, method, params = {}, result, error } = message;
    const isCall = typeof method === "string" && typeof params === "object" && !Array.isArray(params);
    const isAnswer = result !== undefined || !!error;
    if (jsonrpc === "2.0" && (isCall ? (check?.(message) ?? true) : isAnswer)) return undefined;
    const why = 'A request is one JSON-RPC 2.0 object with a "method", and "params" by name.';
    return errorLine(
      typeof id === "string" || typeof id === "number" ? id : null,
      new HearthError("invalid_request", why),
    );
  } catch (error) {
    return errorLine(null, error);
  }
}

/**
 * The lines of standard input that are JSON-RPC messages. Any other is answered here with an error, since the
 * protocols' libraries would drop it in silence, or close the connection if it is too long.
 */
export async function* messageLines(write: Write, check?: Check): AsyncGenerator<Buffer> {
  const lines: Buffer[] = [];
  const receive = lineReader((line) => {
    const problem = problemOf(line, check);
    if (problem) write(problem);
    else lines.push(Buffer.from(`${line}\n`));
  }, MOST_REQUEST_CHARS);
  for await (const bytes of process.stdin) {
    receive(bytes);
    yield* lines.splice(0);
  }
}

/** For the libraries' own limit, which is in bytes and must never be met. */
export const MOST_LINE_BYTES = MOST_REQUEST_CHARS * 4;
