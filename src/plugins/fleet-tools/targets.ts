import type { Args } from "../../protocol/entries.ts";
import type { Member } from "./fleet.ts";

/** Whom a call's arguments meant when it was judged. It runs on that member, whoever has the name by then. */
export const targets = new WeakMap<Args, Pick<Member, "id" | "terminal">>();
