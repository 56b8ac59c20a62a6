import type { Socket } from "bun";
import type { Host } from "../../protocol/methods.ts";
import { callLines, type Lines } from "../../protocol/rpc.ts";

/** A reader that falls this far behind is cut off, and follows again from where it was. */
const MOST_BACKLOG_BYTES = 64 * 1024 * 1024;

/** Lines on a socket. What the other side has not taken yet waits here. */
export class SocketLink<End extends Lines = Lines> {
  readonly lines: End;
  private readonly unsent: Uint8Array[] = [];
  private backlog = 0;

  constructor(
    private readonly socket: Socket<unknown>,
    makeEnd: (write: (line: string) => void) => End,
  ) {
    this.lines = makeEnd((line) => this.write(Buffer.from(line)));
  }

  private write(bytes: Uint8Array): void {
    if (this.backlog > MOST_BACKLOG_BYTES) this.socket.terminate();
    this.backlog += bytes.length;
    if (this.unsent.push(bytes) === 1) queueMicrotask(() => this.flush());
  }

  flush(): void {
    const { unsent } = this;
    const bytes = unsent.length === 1 ? (unsent.pop() as Uint8Array) : Buffer.concat(unsent.splice(0));
    const rest = bytes.subarray(Math.max(0, this.socket.write(bytes)));
    this.backlog = rest.length;
    if (rest.length > 0) unsent.push(rest);
  }
}

/** Another Hearth on this machine. */
export interface Peer extends Host {
  closed: Promise<void>;
}

export async function dial(path: string): Promise<Peer> {
  const closed = Promise.withResolvers<void>();
  const { data: link } = await Bun.connect<SocketLink<Host & Lines>>({
    unix: path,
    socket: {
      open(socket) {
        socket.data = new SocketLink(socket, (write) => callLines(write, async () => socket.terminate()));
      },
      data: (socket, bytes) => socket.data.lines.receive(bytes),
      drain: (socket) => socket.data.flush(),
      close(socket) {
        socket.data.lines.end();
        closed.resolve();
      },
    },
  });
  return { ...link.lines, closed: closed.promise };
}
