import { createConnection, createServer, type Socket } from "node:net";
import { createServer as createTlsServer, type TlsOptions } from "node:tls";

/** A proxy on loopback that passes bytes on to a port, and can be told to misbehave. With `tls` it ends TLS. */
export async function relay(port: number, tls?: TlsOptions) {
  const pairs = new Set<[Socket, Socket]>();
  const cut = (pair: [Socket, Socket]) => {
    pairs.delete(pair);
    for (const socket of pair) socket.destroy();
  };
  const accept = (client: Socket) => {
    const pair: [Socket, Socket] = [client, createConnection(self.port, "127.0.0.1")];
    pairs.add(pair);
    for (const [from, to] of [pair, pair.toReversed()]) {
      from.setNoDelay();
      from.on("data", (bytes: Buffer) => {
        const passes = self.passes(bytes, from === client);
        if (passes >= bytes.length && self.delayMs) setTimeout(() => to.write(bytes), self.delayMs);
        else if (passes >= bytes.length) to.write(bytes);
        else if (passes >= 0) to.write(bytes.subarray(0, passes), () => cut(pair));
        if (passes < bytes.length) from.removeAllListeners("data").resume();
      });
      from.on("error", () => cut(pair)).on("close", () => to.end(() => cut(pair)));
    }
  };
  const server = tls ? createTlsServer(tls, accept) : createServer(accept);
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const self = {
    /** Where new connections go. */
    port,
    url: `${tls ? "https://localhost" : "http://127.0.0.1"}:${(server.address() as { port: number }).port}`,
    /** How many of the bytes go on before the connection is cut. Below 0, that direction falls silent instead. */
    passes: (bytes: Buffer, _toServer: boolean) => bytes.length,
    /** In each direction. */
    delayMs: 0,
    cutAll: () => pairs.forEach(cut),
    /** Takes nothing more from the server, so that it piles up there. */
    stopReading() {
      for (const [, toServer] of pairs) toServer.pause();
    },
    [Symbol.dispose]() {
      self.cutAll();
      server.close();
    },
  };
  return self;
}
