import * as z from "zod/mini";
import { method } from "../../protocol/methods.ts";
import { TOLD_KINDS } from "../../sdk/notices/notice.ts";

/** What one member did, or with an empty `member`, what happened to none. */
export interface DigestItem {
  member: string;
  name: string;
  /** Absent once it has left the fleet. */
  state?: "working" | "idle" | "blocked" | "exited";
  /** Why the user should look at it. */
  needs?: "blocked" | "restorable" | "failed" | "limited" | "exited";
  /** Turns. */
  finished: number;
  failed: number;
  /** Of the last thing that happened. */
  time: number;
  /** What it asks, why it failed, or the start of its last answer. */
  text?: string;
  /** The last of what Hearth noted, such as why it stopped re-prompting. */
  notes: string[];
  /** The start of each letter to the user. */
  mail: string[];
}

export interface Digest {
  /** When the user last looked; absent if never. */
  since?: number;
  /** For `unattended.seen`. */
  through: number;
  /** Those that need the user first. */
  items: DigestItem[];
}

/** What Hearth does for a member while the user is away. */
export interface Keeping {
  member: string;
  name: string;
  /** `until` is the time cap. */
  prompt?: { text: string; until: number; patience: number };
  /** It is told to go on after a usage limit. A `prompt` has that effect too, while it lasts. */
  afterLimit?: boolean;
  /** `at` is in tokens, or up to 1, a share of the window. */
  trim?: { how: "compact" | "clear"; at: number };
  /** It has run into a limit, and nothing is done for it before `resume`, which is absent if it is not resumed. */
  paused?: { resume?: number };
}

export const FORM_NAMES = ["json", "slack", "discord", "ntfy"] as const;

/** All but its URL, which is a secret. */
export interface Webhook {
  name: string;
  form: (typeof FORM_NAMES)[number];
  on: (typeof TOLD_KINDS)[number][];
  /** The start of what a member said goes with it. */
  text: boolean;
  /** How the last delivery went. */
  last?: { time: number; problem?: string };
}

const member = z.string();
const name = z.string();
const flag = z.optional(z.boolean());
const positive = z.number().check(z.positive());
/** The pass of a member that calls. These methods refuse it. */
const as = z.optional(z.string());

export const unattendedMethods = {
  "unattended.digest": method<Digest>()(
    "What has happened since the user last looked, or since a time, and who still needs them. Reading marks nothing.",
    { since: z.optional(z.number()), as },
    "read",
  ),
  "unattended.seen": method()("The user has looked at a digest up to its `through`.", { through: z.int(), as }),
  "unattended.kept": method<Keeping[]>()("The members that are kept going.", { as }, "read"),
  "unattended.keep": method<Keeping>()(
    "Keep a member going, in place of how it was kept before. `seconds` caps the re-prompting, at 8 hours if left out.",
    {
      member,
      prompt: z.optional(z.string()),
      seconds: z.optional(positive),
      patience: z.optional(z.int().check(z.positive())),
      afterLimit: flag,
      trim: z.optional(z.object({ how: z.enum(["compact", "clear"]), at: positive })),
      as,
    },
  ),
  "unattended.release": method()("Do nothing more for a member.", { member, as }),
  "unattended.webhooks": method<Webhook[]>()("The webhooks, without their URLs.", { as }, "read"),
  "unattended.addWebhook": method<Webhook>()(
    "Have what happens from now on posted to a URL. Plain HTTP to another machine needs `insecure`.",
    {
      name,
      url: z.string(),
      form: z.optional(z.enum(FORM_NAMES)),
      on: z.optional(z.array(z.enum(TOLD_KINDS)).check(z.minLength(1))),
      text: flag,
      insecure: flag,
      as,
    },
  ),
  "unattended.removeWebhook": method()("Forget a webhook and its URL.", { name, as }),
  "unattended.testWebhook": method()("Post a test message once, and fail if it is not taken.", { name, as }),
};

type UnattendedMethods = typeof unattendedMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends UnattendedMethods {}
}

/** Keys of the plugin's storage. Neither is there while there is nothing to do. */
export const KEEPS = "keeps";
export const HOOKS = "webhooks";
