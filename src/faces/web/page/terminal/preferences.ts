import { stored } from "../shell/stored.ts";

const [SMALLEST, LARGEST] = [8, 28];

const chosenFont = stored<number | undefined>("terminal-font", undefined);
export const localEcho = stored("terminal-echo", true);
export const screenReader = stored("terminal-screen-reader", false);

export const fontSize = (): number => chosenFont.value ?? (innerWidth <= 760 ? 12 : 14);

export function changeFont(by: number): void {
  chosenFont.value = Math.max(SMALLEST, Math.min(LARGEST, fontSize() + by));
}
