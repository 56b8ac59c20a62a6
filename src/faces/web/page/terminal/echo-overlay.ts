import type { Terminal as Emulator } from "@xterm/xterm";
import type { Echo } from "./echo.ts";

/** Lays the guess over the screen, and returns the way to draw it again. */
export function overlay(emulator: Emulator, screen: HTMLElement, echo: Echo, wanted: () => boolean): () => void {
  const element = document.createElement("div");
  element.className = "term-echo";
  element.ariaHidden = "true";
  let timer: ReturnType<typeof setTimeout> | undefined;
  const draw = (): void => {
    clearTimeout(timer);
    const guess = wanted() ? echo.guess(performance.now()) : undefined;
    const row = (guess?.row ?? 0) - emulator.buffer.active.viewportY;
    if (!guess || row >= emulator.rows) {
      element.remove();
      return;
    }
    const [width, height] = [screen.clientWidth / emulator.cols, screen.clientHeight / emulator.rows];
    element.textContent = guess.text;
    Object.assign(element.style, {
      left: `${Math.floor(guess.column * width)}px`,
      top: `${row * height}px`,
      minWidth: `${guess.covers * width}px`,
      fontSize: `${emulator.options.fontSize}px`,
      lineHeight: `${height}px`,
    });
    screen.append(element);
    timer = setTimeout(draw, echo.patienceMs);
  };
  emulator.onRender(draw);
  return draw;
}
