import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Model } from "../../agent/model.ts";
import { pause } from "../../protocol/waiting.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { DEMO_FILES, DEMO_REQUEST } from "./project.ts";
import { nextReply } from "./script.ts";

const WORD_MS = 25;

function scriptedModel(paced: boolean): Model {
  return {
    info: {
      backend: "demo",
      baseUrl: "",
      id: "scripted demo",
      window: 32768,
      windowKnown: true,
      nativeTools: true,
      runsHere: true,
    },
    mayWarm: async () => false,
    async *stream({ messages }, signal) {
      const { reasoning = "", text, call } = nextReply(messages);
      for (const [type, whole] of [
        ["reasoning", reasoning],
        ["text", text],
      ] as const) {
        for (const word of whole.match(/\S+\s*/g) ?? []) {
          if (paced) await pause(WORD_MS, signal);
          yield { type, text: word };
        }
      }
      yield { type: "end", calls: call ? [call] : [], finish: "stop" };
    },
  };
}

/** Makes a scratch project and a scratch home, both removed at exit, and the plugin that supplies the model. */
export function prepareDemo(paced: boolean): { cwd: string; home: string; request: string; plugin: Plugin } {
  const root = mkdtempSync(join(tmpdir(), "hearth-demo-"));
  const cwd = join(root, "shop");
  mkdirSync(cwd);
  for (const [name, content] of Object.entries(DEMO_FILES)) writeFileSync(join(cwd, name), content);
  process.on("exit", () => rmSync(root, { recursive: true, force: true }));
  const plugin: Plugin = { name: "demo", setup: () => ({ connect: async () => scriptedModel(paced) }) };
  return { cwd, home: join(root, "home"), request: DEMO_REQUEST, plugin };
}
