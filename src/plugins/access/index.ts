import * as z from "zod/mini";
import { count } from "../../protocol/text.ts";
import { toggle } from "../../sdk/flags.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { defineResident } from "../../sdk/resident.ts";
import type { Browsers } from "./browsers.ts";
import type { Listening } from "./contract.ts";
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
    const browsers = async (): Promise<Browsers> => new (await import("./browsers.ts")).Browsers(await tokens());
    let publicUrl: string | undefined;
    const claims = (): Promise<typeof import("./claim.ts")> => import("./claim.ts");
    let listening: Listening | undefined;
    let lock: Disposable | undefined;
    let stopSharing: (() => Promise<void>) | undefined;
    return {
      subcommands: [
        { group: "tokens", verb: "list", summary: "the server's tokens", run: async () => (await tokens()).list() },
        {
          group: "tokens",
          verb: "add",
          forUser: true,
          takes: "NAME",
          summary: "make a token and print it, this once",
          flags: [toggle("worker", "a token for hearth worker, which reaches only the runs that it is given")],
          run: async ([name = ""], { settings, flags }) =>
            (await tokens()).add(name, { readOnly: settings.readOnly, worker: !!flags.worker }),
        },
        {
          group: "tokens",
          verb: "revoke",
          forUser: true,
          takes: "NAME",
          summary: "end a token and its streams; the owner's is replaced",
          run: async ([name = ""]) => (await tokens()).revoke(name),
        },
        {
          group: "tokens",
          verb: "sessions",
          summary: "the browsers that are signed in",
          run: async () => (await browsers()).table(),
        },
        {
          group: "tokens",
          verb: "end",
          forUser: true,
          takes: "SESSION",
          summary: "sign one of those out, or all",
          async run([id = ""]) {
            const ended = await (await browsers()).end(id);
            return { data: { ended }, text: `Signed out ${count(ended, "browser")}.` };
          },
        },
      ],
      resident: defineResident({
        group: "access",
        contract: async () => (await import("./contract.ts")).serverMethods,
        start: async () => ({
          handlers: {
            async "access.address"() {
              const { url = "" } =
                (await context.host.call("host.list", {})).find(({ url, pid }) => url && pid === process.pid) ?? {};
              const isPublic = url && !(await import("../../models/http.ts")).isLoopback(url);
              return { url, publicUrl: publicUrl ?? (isPublic ? url : undefined), pid: process.pid };
            },
            "access.invite": async ({ caller }) => (await browsers()).invite(caller),
            "access.sessions": async ({ caller }) => (await browsers()).list(caller),
            "access.endSession": async ({ id }) => (await browsers()).end(id),
          },
        }),
      }),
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
          params: z.object({ secret: z.string(), userAgent: z.optional(z.string()) }),
          reach: "local",
          run: async ({ secret, userAgent }: { secret: string; userAgent?: string }) =>
            (await browsers()).signIn(secret, userAgent),
        },
        "access.signOut": {
          summary: "End a browser's session.",
          params: z.object({ token: z.string() }),
          reach: "local",
          run: async ({ token }: { token: string }) => void (await (await tokens()).sessions.take("session", token)),
        },
        "access.open": {
          summary: "Open a link in this machine's browser, without showing it to the machine's other users.",
          params: z.object({ link: z.string() }),
          reach: "local",
          run: async ({ link }: { link: string }) => (await import("./opening.ts")).openPrivately(context, link),
        },
        "access.claim": {
          summary: "Make this process the one server of its data folder, and say how it is to listen.",
          params: z.object({ options: z.optional(z.record(z.string(), z.unknown())) }),
          reach: "local",
          async run({ options = {} }: { options?: Record<string, unknown> }) {
            const { claim, lastServer } = await claims();
            listening = await (await import("./listening.ts")).listeningOf(context, await tokens(), options);
            lock = await claim(context, listening, await tokens());
            publicUrl = listening.publicUrl;
            await (await tokens()).dropOrphans();
            return listening.port ? listening : { ...listening, lastPort: (await lastServer(context))?.port };
          },
        },
        "access.keepPort": {
          summary: "Remember the server's port, and how it was started, for later ones.",
          params: z.object({ port: z.number() }),
          reach: "local",
          run: async ({ port }: { port: number }) => listening && (await claims()).keepServer(context, listening, port),
        },
        "access.lastServer": {
          summary: "How the server that runs was started, or else the last one.",
          params: z.object({}),
          reach: "local",
          run: async () => (await claims()).lastServer(context),
        },
        "access.tailscale": {
          summary: "Put the address on the user's tailnet until this host closes, and give its URL there.",
          params: z.object({ url: z.string() }),
          reach: "local",
          async run({ url }: { url: string }) {
            const shared = await (await import("./tailscale.ts")).share(url, context);
            stopSharing = shared.stop;
            publicUrl = shared.url;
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
