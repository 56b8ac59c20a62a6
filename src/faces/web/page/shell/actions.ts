import { useEffect } from "preact/hooks";

/** A row of the command palette. */
export interface Action {
  title: string;
  detail?: string;
  run(): unknown;
}

const sources = new Set<() => Action[]>();

/** Offers these in the palette for as long as the component is shown. */
export function useActions(source: () => Action[]): void {
  useEffect(() => {
    sources.add(source);
    return () => void sources.delete(source);
  });
}

export const offeredActions = (): Action[] => [...sources].flatMap((source) => source());
