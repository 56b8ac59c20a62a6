import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { changedText, unresolvedText } from "../../../../client/opened.ts";
import { Trust } from "../asks/trust.tsx";
import { toast } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";
import { callOpen, opened, openThread } from "./opening.ts";

/** The projects' files that the user has turned down since the page was loaded. */
const declined = signal<string[]>([]);

async function open(thread: string): Promise<void> {
  const doubt = unresolvedText(await openThread(thread));
  if (doubt) toast(doubt, "warning");
}

/** Opens the thread once it is `used`, so that reading one changes nothing, and asks about its project's settings. */
export function FirstUse({ thread, used }: { thread: string; used: boolean }): JSX.Element | null {
  useEffect(() => {
    // Whatever is in the way is told when something is sent.
    if (used && !opened.peek()[thread]) open(thread).catch(() => {});
  }, [used]);
  const { info, untrusted = [], joined } = opened.value[thread] ?? {};
  const shown = untrusted.find(({ file }) => !declined.value.includes(file));
  // Another process has asked its own user.
  if (!info || !shown || joined) return null;
  const answer = async (trusted: boolean): Promise<void> => {
    if (!trusted) {
      declined.value = [...declined.value, shown.file];
      return;
    }
    await host.call("project.trust", { cwd: info.cwd, shown });
    await callOpen("thread.configure", { thread, options: {} });
    if ((await openThread(thread)).untrusted.some(({ file }) => file === shown.file))
      toast(changedText(shown.file), "warning");
  };
  return (
    <div class="ask-dock">
      <Trust key={shown.file + shown.text} cwd={info.cwd} shown={shown} answer={answer} />
    </div>
  );
}
