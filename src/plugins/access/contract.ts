/** Whom a token stands for. */
export interface Caller {
  name: string;
  readOnly: boolean;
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
  /** In PEM form. */
  tls?: { cert: string; key: string };
  publicUrl?: string;
  tailscale: boolean;
  /** Where the owner finds the token: a file, or the variable. */
  tokenSource: string;
}

export interface AccessSettings {
  host: string;
  port: number;
  tlsCert?: string;
  tlsKey?: string;
  publicUrl?: string;
  tailscale: boolean;
  insecure: boolean;
  readOnly: boolean;
}

declare module "../../protocol/methods.ts" {
  interface Methods {
    /** The owner's token: HEARTH_TOKEN, or else that of the token file. The file's is for this machine's server alone. */
    "access.token": Method<Record<string, never>, string>;
    /** Undefined for a token that is wrong or revoked. */
    "access.check": Method<{ token: string }, Caller | undefined>;
    /** Undefined for a token or code that is wrong, used or too old. */
    "access.signIn": Method<{ secret: string }, Session | undefined>;
    "access.signOut": Method<{ token: string }, void>;
    "access.invite": Method<Record<string, never>, string>;
    /** Makes this process the one server of its data folder, and says how it is to listen. */
    "access.claim": Method<{ options?: Record<string, unknown> }, Listening>;
    /** Puts the address on the user's tailnet until this host closes, and gives its URL there. */
    "access.tailscale": Method<{ url: string }, string>;
  }
}

declare module "../../store/settings-table.ts" {
  interface Settings extends AccessSettings {}
}
