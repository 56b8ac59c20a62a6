// What a thread may do, for one that starts others or answers for them.
import { allowedUnasked } from "../agent/gate.ts";
import { latest } from "../protocol/entries.ts";
import type { ParamsOf, Rights } from "../protocol/methods.ts";
import { choiceOf, NO_MODEL } from "./model-link.ts";
import type { Services } from "./services.ts";
import type { Session } from "./session.ts";

export function rightsOf({ thread, link, permissions }: Session, { settings }: Services): Rights {
  const { cwd, settingsFolder, mode, bounded } = thread;
  const { ask, deny } = permissions.situation().rules;
  const own = settings.lasting(settings.stacked(settings.fromVariables(bounded), thread.options));
  const options = settings.stacked(own, settings.restraints({ ...thread.settings, ask, deny }));
  const choice = link.current ? choiceOf(link.current) : latest(thread.entries, "model");
  const { backend, baseUrl, id: model, apiKeyEnv } = choice ?? {};
  const same = choice && { backend, baseUrl: baseUrl || null, model, apiKeyEnv: apiKeyEnv ?? null };
  return { cwd, settingsFolder, spawners: [...thread.spawners, thread.id], options: { ...options, ...same, mode } };
}

export async function mayCall(session: Session, { tool, args, cwd }: ParamsOf<"thread.may">): Promise<boolean> {
  const turn = await session.turns.with(session.link.current ?? NO_MODEL, new AbortController().signal);
  const thread = Object.create(turn.thread, { cwd: { value: cwd } });
  const situation: typeof turn.situation = async () => ({ ...(await turn.situation()), workspace: cwd });
  return allowedUnasked({ ...turn, thread, situation }, tool, args);
}
