import type { ITheme } from "@xterm/xterm";

/** Any colour that a program picks is moved until it has this contrast with its background. */
export const LEAST_CONTRAST = 4.5;

const NAMES = ["Black", "Red", "Green", "Yellow", "Blue", "Magenta", "Cyan", "White"];
const CUBE = [0, 95, 135, 175, 215, 255];

export interface Palette {
  background: number;
  foreground: number;
  accent: number;
  ansi: number[];
}

/** The first three are `--panel`, `--text` and `--accent`. */
const LIGHT: Palette = {
  ...{ background: 0xffffff, foreground: 0x231e19, accent: 0xa8430b },
  ansi: [
    ...[0x231e19, 0xb0241c, 0x1b6b3a, 0x7d5400, 0x1f5ba8, 0x8a3597, 0x0c6872, 0xd8d1c6],
    ...[0x6d645a, 0xc8372b, 0x217f45, 0x926400, 0x2a6dc4, 0xa043ae, 0x107b86, 0xffffff],
  ],
};
const DARK: Palette = {
  ...{ background: 0x201c19, foreground: 0xede7df, accent: 0xf59a57 },
  ansi: [
    ...[0x342e29, 0xf2776e, 0x6fcf8f, 0xecc15b, 0x84b6f4, 0xd79be6, 0x62c9d0, 0xd8d1c6],
    ...[0x968c80, 0xff9f97, 0x93e3ac, 0xf7d88a, 0xa8cdfa, 0xe7b9f2, 0x8fe0e5, 0xffffff],
  ],
};

export const paletteOf = (dark: boolean): Palette => (dark ? DARK : LIGHT);

export const css = (colour: number): string => `#${colour.toString(16).padStart(6, "0")}`;

export function themeOf({ background, foreground, accent, ansi }: Palette): ITheme {
  const names = [...NAMES.map((name) => name.toLowerCase()), ...NAMES.map((name) => `bright${name}`)];
  return {
    ...Object.fromEntries(ansi.map((colour, at) => [names[at], css(colour)])),
    background: css(background),
    foreground: css(foreground),
    cursor: css(accent),
    cursorAccent: css(background),
    selectionBackground: `${css(accent)}48`,
  };
}

/** One of the 256 numbered colours. */
export function numbered({ ansi }: Palette, index: number): number {
  const level = (step: number): number => CUBE[Math.floor((index - 16) / step) % 6] ?? 0;
  return ansi[index] ?? (index < 232 ? (level(36) << 16) | (level(6) << 8) | level(1) : (index * 10 - 2312) * 0x010101);
}

function luminance(colour: number): number {
  const linear = (shift: number): number => ((((colour >> shift) & 255) / 255 + 0.055) / 1.055) ** 2.4;
  return 0.2126 * linear(16) + 0.7152 * linear(8) + 0.0722 * linear(0) + 0.05;
}

/** The colour, as near to black or white as it must be to be read on the background. */
export function readable(colour: number, background: number): number {
  const behind = luminance(background);
  const goal = behind > 0.23 ? 0 : 255;
  for (let tenths = 0; ; tenths++) {
    const mix = (shift: number): number => ((((colour >> shift) & 255) * (10 - tenths) + goal * tenths) / 10) << shift;
    const moved = mix(16) | mix(8) | mix(0);
    const ratio = luminance(moved) / behind;
    if (tenths === 10 || Math.max(ratio, 1 / ratio) >= LEAST_CONTRAST) return moved;
  }
}
