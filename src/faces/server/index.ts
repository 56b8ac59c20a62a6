import type { Face } from "../../client/start.ts";
import { startServer } from "./server.ts";

/** Runs until a signal ends it. */
export const runServer: Face = async (host, start) => {
  const { promise: ended, resolve: end } = Promise.withResolvers<number>();
  for (const [signal, code] of Object.entries({ SIGINT: 130, SIGTERM: 0, SIGHUP: 129 }))
    process.on(signal, () => end(code));
  // Whoever started it may read the first line and leave.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const serving = await Promise.race([startServer(host, start), ended]);
  if (typeof serving === "number") return serving;
  const { url, publicUrl, tokenSource, withdraw } = serving;
  process.stdout.write(publicUrl ? `${url}\n${publicUrl}\n` : `${url}\n`);
  process.stderr.write(
    `The token is in ${tokenSource}. Open the page with: hearth web\nOr a terminal on this server with: hearth attach\n`,
  );
  // The port is free once the process has ended, and by then it is no longer announced.
  return ended.finally(withdraw);
};
