import * as z from "zod/mini";
import type { Plugin } from "../../sdk/plugin.ts";
import { accessSettings } from "./settings.ts";
import type { Tokens } from "./tokens.ts";

/** Who may use the server, and by which way. */
export const accessPlugin: Plugin = {
  name: "access",
  settings: accessSettings,
  setup(context) {
    let loaded: Promise<Tokens> | undefined;
    const tokens = (): Promise<Tokens> => {
      loaded ??= import("./tokens.ts").then(({ Tokens }) => new Tokens(context));
      return loaded;
    };
    let lock: Disposable | undefined;
    let stopSharing: (() => Promise<void>) | undefined;
    return {
      subcommands: [
        { group: "tokens", verb: "list", summary: "the server's tokens", run: async () => (await tokens()).list() },
        {
          group: "tokens",
          verb: "add",
          takes: "NAME",
          summary: "make a token and print it, this once",
          run: async ([name = ""], { settings }) => (await tokens()).add(name, settings.readOnly),
        },
        {
          group: "tokens",
          verb: "revoke",
          takes: "NAME",
          summary: "end a token and its streams; the owner's is replaced",
          run: async ([name = ""]) => (await tokens()).revoke(name),
        },
      ],
      methods: {
        "access.token": {
          summary: "The owner's token: HEARTH_TOKEN, or else that of the token file.",
          params: z.object({}),
          reach: "local",
          run: async () => (await tokens()).owner(),
        },
        "access.check": {
          summary: "Whom a token stands for, unless it is wrong or revoked.",
          params: z.object({ token: z.string() }),
          reach: "local",
          run: async ({ token }: { token: string }) => (await tokens()).check(token),
        },
        "access.signIn": {
          summary: "Make a browser's session from a token or a single-use code.",
          params: z.object({ secret: z.string() }),
          reach: "local",
          run: async ({ secret }: { secret: string }) => (await tokens()).signIn(secret),
        },
        "access.signOut": {
          summary: "End a browser's session.",
          params: z.object({ token: z.string() }),
          reach: "local",
          run: async ({ token }: { token: string }) => void (await (await tokens()).sessions.take("session", token)),
        },
        "access.invite": {
          summary: "A code that signs one browser in, within five minutes.",
          params: z.object({}),
          run: async () => (await tokens()).invite(),
        },
        "access.claim": {
          summary: "Make this process the one server of its data folder, and say how it is to listen.",
          params: z.object({ options: z.optional(z.record(z.string(), z.unknown())) }),
          reach: "local",
          async run({ options = {} }: { options?: Record<string, unknown> }) {
            const { claim, listeningOf } = await import("./listening.ts");
            const listening = await listeningOf(context, await tokens(), options);
            lock = await claim(context);
            return listening;
          },
        },
        "access.tailscale": {
          summary: "Put the address on the user's tailnet until this host closes, and give its URL there.",
          params: z.object({ url: z.string() }),
          reach: "local",
          async run({ url }: { url: string }) {
            const shared = await (await import("./tailscale.ts")).share(url, context);
            stopSharing = shared.stop;
            return shared.url;
          },
        },
      },
      async close() {
        await stopSharing?.();
        lock?.[Symbol.dispose]();
      },
    };
  },
};
