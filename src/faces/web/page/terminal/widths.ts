import type { IUnicodeHandling } from "@xterm/xterm";

const JOINS = /(?!\xad)[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff]/u;
const WIDE =
  /(?!\p{Regional_Indicator})[\p{Emoji_Presentation}\u1100-\u115f\u2329\u232a\u2e80-\u303e\u3041-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{17000}-\u{1b2ff}\u{1f200}-\u{1f265}\u{20000}-\u{3fffd}]/u;
const FIRST_JOINING = 0x300;

function wcwidth(point: number): 0 | 1 | 2 {
  if (point < FIRST_JOINING) return 1;
  const character = String.fromCodePoint(point);
  return JOINS.test(character) ? 0 : WIDE.test(character) ? 2 : 1;
}

/** To xterm.js an emoji takes one column and to tmux two, which would shift all that follows it in its row. */
export function widenEmoji(unicode: IUnicodeHandling): void {
  unicode.register({
    version: "wide",
    wcwidth,
    // The lowest bit says that it joins the cell before, and the next two are that cell's width.
    charProperties(point, preceding) {
      const width = wcwidth(point);
      return width === 0 && preceding & 0b110 ? preceding | 1 : width << 1;
    },
  });
  unicode.activeVersion = "wide";
}
