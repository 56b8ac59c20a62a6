import { expect, test } from "bun:test";
import { Terminal as Emulator } from "@xterm/headless";
import { widenEmoji } from "./widths.ts";

test("emoji and East Asian letters take two columns, and accents none", async () => {
  const emulator = new Emulator({ allowProposedApi: true });
  widenEmoji(emulator.unicode);
  const columns = { "a─⏺✓": 4, "✅🚀": 4, 漢かな한: 8, ｶ: 1, "e\u0301\u0323x": 2, "🇸🇪": 2 };
  for (const [text, width] of Object.entries(columns)) {
    await new Promise<void>((done) => emulator.write(`\r\n${text}`, done));
    expect([text, emulator.buffer.active.cursorX]).toEqual([text, width]);
  }
});
