import type { Host } from "../protocol/methods.ts";

/**
 * Where this home's server listens now, if that is at the `wanted` address. A record can outlast its process, and its
 * process id be another's, so only the owner's socket shows that it runs.
 */
export async function ownServer(local: Host, wanted?: string): Promise<string | undefined> {
  for (const { url, socket: unix } of await local.call("host.list", {})) {
    if (!url || (wanted && new URL(url).href !== new URL(wanted).href)) continue;
    const socket = await Bun.connect({ unix, socket: { data() {} } }).catch(() => undefined);
    socket?.terminate();
    if (socket) return url;
  }
  return undefined;
}
