import type { Terminal as Emulator } from "@xterm/xterm";

/** The share of its speed that a flick keeps from one millisecond to the next. */
const GLIDE = 0.997;
const SLOWEST_PIXELS_A_MS = 0.1;
/** A finger that has rested this long does not flick. */
const RESTED_MS = 80;

/** xterm.js does not scroll by touch. A program that has the whole screen or the mouse gets a wheel instead. */
export function scrollByTouch(emulator: Emulator, screen: HTMLElement, stop: AbortSignal): void {
  let last = { clientX: 0, clientY: 0, time: 0 };
  let [pixels, speed, frame] = [0, 0, 0];
  const hasScrollback = (): boolean =>
    emulator.buffer.active.type === "normal" && emulator.modes.mouseTrackingMode === "none";
  const move = (by: number): void => {
    const height = screen.clientHeight / emulator.rows;
    pixels += by;
    const lines = Math.trunc(pixels / height);
    pixels -= lines * height;
    if (hasScrollback()) emulator.scrollLines(lines);
    else {
      const wheel = { ...last, deltaY: Math.sign(lines), deltaMode: WheelEvent.DOM_DELTA_LINE, bubbles: true };
      for (let line = 0; line < Math.abs(lines); line++) screen.dispatchEvent(new WheelEvent("wheel", wheel));
    }
  };
  const glide = (before: number): void => {
    if (Math.abs(speed) < SLOWEST_PIXELS_A_MS || stop.aborted || !hasScrollback()) return;
    frame = requestAnimationFrame((now) => {
      move(speed * (now - before));
      speed *= GLIDE ** (now - before);
      glide(now);
    });
  };
  const on = (name: "touchstart" | "touchmove", take: (moved: number, ms: number) => void): void =>
    screen.addEventListener(
      name,
      ({ touches: [touch, second], timeStamp }) => {
        if (!touch || second) return;
        take(last.clientY - touch.clientY, timeStamp - last.time);
        last = { clientX: touch.clientX, clientY: touch.clientY, time: timeStamp };
      },
      { passive: true },
    );
  on("touchstart", () => {
    cancelAnimationFrame(frame);
    pixels = speed = 0;
  });
  on("touchmove", (moved, ms) => {
    speed = moved / Math.max(8, ms);
    move(moved);
  });
  screen.addEventListener("touchend", ({ timeStamp }) => timeStamp - last.time < RESTED_MS && glide(timeStamp));
}
