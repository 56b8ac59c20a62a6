import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../../package.json";
import type { Host, Presence } from "../../protocol/methods.ts";
import type { Lines } from "../../protocol/rpc.ts";
import { isAlive } from "../../store/lock.ts";
import type { SocketLink } from "./socket.ts";

export const socketOf = (folder: string, id: string): string => join(folder, `${id}.sock`);

/** The other Hearths that run with this data folder. What one that was killed left behind is removed. */
export function others(folder: string, own: string): Presence[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.flatMap((name) => {
    if (!name.endsWith(".json") || name === `${own}.json`) return [];
    try {
      const record: Presence = JSON.parse(readFileSync(join(folder, name), "utf8"));
      if (isAlive(record.pid)) return [record];
    } catch {
      // It has just left, or the machine lost power as it came.
    }
    forget(folder, name.replace(/\.json$/, ""));
    return [];
  });
}

export function forget(folder: string, id: string): void {
  for (const path of [socketOf(folder, id), join(folder, `${id}.json`)]) rmSync(path, { force: true });
}

/** This host's socket and record. Only the folder's mode keeps other users out, so no secret is needed or kept. */
export class Door {
  private readonly started = Date.now();
  private readonly listener: Bun.UnixSocketListener<SocketLink>;

  constructor(
    private readonly folder: string,
    private readonly id: string,
    host: Host,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const { mode, uid } = statSync(folder);
    if (mode & 0o077 || uid !== process.getuid?.()) throw new Error(`${folder} is not yours alone`);
    this.listener = Bun.listen<SocketLink>({
      unix: socketOf(folder, id),
      socket: {
        open(socket) {
          // Most runs are never called, and `import` would miss the first bytes.
          const { SocketLink }: typeof import("./socket.ts") = require("./socket.ts");
          const { serveLines }: typeof import("../../protocol/rpc.ts") = require("../../protocol/rpc.ts");
          socket.data = new SocketLink(socket, (write): Lines => serveLines(host, write));
        },
        data: (socket, bytes) => socket.data.lines.receive(bytes),
        drain: (socket) => socket.data.flush(),
        close: (socket) => socket.data.lines.end(),
      },
    });
    this.announce();
  }

  /** `url` is where it serves HTTP. */
  announce(url?: string): void {
    const { folder, id, started } = this;
    const record: Presence = { id, pid: process.pid, version, started, socket: socketOf(folder, id), url };
    // Not synced: the record is worth nothing after a reboot.
    writeFileSync(join(folder, `${id}.new`), JSON.stringify(record), { mode: 0o600 });
    renameSync(join(folder, `${id}.new`), join(folder, `${id}.json`));
  }

  close(): void {
    this.listener.stop(true);
    forget(this.folder, this.id);
  }
}
