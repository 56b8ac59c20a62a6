import type { Depot } from "../../engines/depot.ts";
import type { Occupants } from "./occupants.ts";

/** What every command of this plugin works with. */
export interface Yard {
  depot: Depot;
  occupants: Occupants;
}
