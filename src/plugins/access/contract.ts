import * as z from "zod/mini";
import { method } from "../../protocol/methods.ts";

/** Whom a token stands for. */
export interface Caller {
  name: string;
  readOnly: boolean;
  /** It calls the methods `worker.*`, and can do nothing else. */
  worker?: boolean;
  /** The id of the browser's session, if it is one. */
  session?: string;
}

/** A browser that is signed in. */
export interface SignedIn {
  id: string;
  /** The name of the token that it ends with. */
  token: string;
  browser: string;
  created: number;
  expires: number;
  /** It is the caller's. */
  own: boolean;
}

/** A row of `tokens list`. The owner's has no time. */
export interface ListedToken extends Caller {
  created?: number;
}

export interface Session extends Caller {
  /** Two halves, with a dot between them. */
  token: string;
  seconds: number;
}

/** Where and how the server listens. */
export interface Listening {
  host: string;
  port: number;
  /** Where any port will do, the one to try first: a browser's session and installed page belong to a port. */
  lastPort?: number;
  /** In PEM form. */
  tls?: { cert: string; key: string };
  publicUrl?: string;
  tailscale: boolean;
  /** Where the owner finds the token: a file, or the variable. */
  tokenSource: string;
  /** A command has started it because it needed a server. Any other is the user's own, or a service manager's. */
  onDemand: boolean;
}

/** The server that runs, or else the last one that did. */
export interface LastServer {
  pid: number;
  port: number;
  onDemand: boolean;
  /** Other machines could reach it. */
  shared: boolean;
}

export interface AccessSettings {
  host: string;
  port: number;
  tlsCert?: string;
  tlsKey?: string;
  publicUrl?: string;
  tailscale: boolean;
  insecure: boolean;
  onDemand: boolean;
  readOnly: boolean;
}

/** Set by the server, whatever a client sends. Without it, the caller is the owner. */
const caller = z.optional(z.object({ name: z.string(), session: z.optional(z.string()) }));

/** The server's own, as only it knows where it listens and which token is the owner's. */
export const serverMethods = {
  "access.address": method<{ url: string; publicUrl?: string; pid: number }>()(
    "Where the server is on its own machine, and from others.",
    {},
  ),
  "access.invite": method<string>()("A code that signs one browser in with the caller's token, within five minutes.", {
    caller,
  }),
  "access.sessions": method<SignedIn[]>()("The browsers that are signed in.", { caller }),
  "access.endSession": method<number>()("Sign a browser out, by its session's id, or `all`.", { id: z.string() }),
};

type ServerMethods = typeof serverMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends ServerMethods {
    /** The owner's token: HEARTH_TOKEN, or else that of the token file. The file's is for this machine's server alone. */
    "access.token": Method<Record<string, never>, string>;
    /** Undefined for a token that is wrong or revoked. */
    "access.check": Method<{ token: string }, Caller | undefined>;
    /** Undefined for a token or code that is wrong, used or too old. */
    "access.signIn": Method<{ secret: string; userAgent?: string }, Session | undefined>;
    "access.signOut": Method<{ token: string }, void>;
    /** False where there is no browser. */
    "access.open": Method<{ link: string }, boolean>;
    /** Makes this process the one server of its data folder, and says how it is to listen. */
    "access.claim": Method<{ options?: Record<string, unknown> }, Listening>;
    "access.keepPort": Method<{ port: number }, void>;
    "access.lastServer": Method<Record<string, never>, LastServer | undefined>;
    /** Puts the address on the user's tailnet until this host closes, and gives its URL there. */
    "access.tailscale": Method<{ url: string }, string>;
  }
}

declare module "../../store/settings-table.ts" {
  interface Settings extends AccessSettings {}
}
