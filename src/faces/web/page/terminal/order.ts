import { computed, effect } from "@preact/signals";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import { fleet } from "../shell/fleet.ts";
import { stored } from "../shell/stored.ts";

/** Those that have left are remembered too, since a thread comes back when it is opened again. */
const REMEMBERED = 500;

/** Members in the order in which this browser met them, with whether the user has chosen to show or hide each. */
const met = stored<[id: string, shown?: boolean][]>("tiles", []);

effect(() => {
  const known = new Set(met.peek().map(([id]) => id));
  const fresh = fleet.value?.members.filter(({ id }) => !known.has(id)) ?? [];
  if (fresh.length === 0) return;
  const present = new Set(fleet.value?.members.map(({ id }) => id));
  const kept = met.peek().filter(([id], at) => present.has(id) || at >= known.size - REMEMBERED);
  met.value = [...kept, ...fresh.sort((a, b) => a.created - b.created).map(({ id }): [string] => [id])];
});

/** The fleet in an order that no change of state moves. Subagents come and go, so they are shown only if chosen. */
export const placed = computed((): { member: Member; shown: boolean }[] => {
  const members = new Map(fleet.value?.members.map((member) => [member.id, member]));
  return met.value.flatMap(([id, shown]) => {
    const member = members.get(id);
    return member ? { member, shown: shown ?? member.guest !== "subagent" } : [];
  });
});

export function show(ids: string[], shown: boolean): void {
  met.value = met.value.map((choice) => (ids.includes(choice[0]) ? [choice[0], shown] : choice));
}
