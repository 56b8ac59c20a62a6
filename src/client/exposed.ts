/** Characters that draw nothing, or pass for a plain space. The selector that makes a symbol an emoji is spared. */
const INVISIBLE = /(?! |\ufe0f)[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Z}\u2800]/gu;

/** The text with its invisible characters spelled out. */
export function exposed(text: string): string {
  return text.replace(INVISIBLE, (char) => `<U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`);
}
