import type { Method } from "../protocol/methods.ts";

type Contract = Record<string, Method>;

export type HandlersOf<Table extends Contract> = {
  [Name in keyof Table]: Table[Name] extends Method<infer Params, infer Result>
    ? (params: Params, gone?: AbortSignal) => Promise<Result>
    : never;
};

export interface Running<Table extends Contract = Contract> {
  handlers: HandlersOf<Table>;
  close?(): Promise<void>;
}

/**
 * The part of a plugin that lives in the one server of a data folder, from its start to its end. Any other Hearth passes
 * a call of its methods on to the server, and starts one if none runs.
 */
export interface Resident<Table extends Contract = Contract> {
  /** The names of its methods start so. */
  group: string;
  /** A function, so that a Hearth which calls none of them does not build their schemas. */
  contract(): Promise<Table>;
  /** `ending` aborts as the server ends: calls that wait must then return. `options` are the server's flags. */
  start(ending: AbortSignal, options: Record<string, unknown>): Promise<Running<Table>>;
}

/** Checks the handlers against the contract, then erases it so that residents fit in one list. */
export function defineResident<Table extends Contract>(resident: Resident<Table>): Resident {
  return resident as unknown as Resident;
}
