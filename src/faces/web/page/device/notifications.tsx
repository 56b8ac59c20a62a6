import type { JSX } from "preact";
import type { PushState } from "../../../../plugins/push/contract.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { Problem, useTrying } from "../parts/problem.tsx";
import { Show, useFetched } from "../parts/states.tsx";
import { toast } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";
import { worker } from "../shell/upgrade.ts";

const DENIED =
  "Notifications are blocked for this page. Allow them in the browser's settings for the site, and come back.";

/** Why this browser cannot have them. */
async function obstacle(): Promise<string | undefined> {
  if (!isSecureContext)
    return "Browsers allow notifications only over HTTPS, and this page came by plain HTTP. Serve it with --tailscale, a certificate or a TLS proxy.";
  // Only Apple's browsers have it, and a Mac needs no home screen.
  const { standalone, maxTouchPoints } = navigator as Navigator & { standalone?: boolean };
  if (standalone === false && maxTouchPoints > 0)
    return "On an iPhone or iPad, only a page on the home screen gets notifications. Choose Share, then Add to Home Screen, and open Hearth from there.";
  if (!("PushManager" in window && "Notification" in window && (await worker)))
    return "This browser gives the page no push notifications. A private window never does, nor one that does not trust the server's certificate.";
  return Notification.permission === "denied" ? DENIED : undefined;
}

const pushManager = async (): Promise<PushManager> => (await navigator.serviceWorker.ready).pushManager;

/** They are on only if the browser and the server have the same subscription. */
async function standing(): Promise<{ obstacle: string } | PushState> {
  const why = await obstacle();
  if (why) return { obstacle: why };
  const { key, subscription } = await host.call("push.state", {});
  const own = await (await pushManager()).getSubscription();
  return { key, subscription: own?.endpoint === subscription?.endpoint ? subscription : undefined };
}

async function tell(subscription: PushSubscription | null, finished: boolean): Promise<void> {
  const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = subscription?.toJSON() ?? {};
  await host.call("push.subscribe", { endpoint, keys: { p256dh, auth }, finished });
}

async function turnOn(applicationServerKey: string): Promise<void> {
  // First of all, since Safari asks only while the tap is fresh.
  if ((await Notification.requestPermission()) !== "granted") throw new Error("The browser was not allowed to notify.");
  const manager = await pushManager();
  // One that is left over may be dead, or for another key.
  await (await manager.getSubscription())?.unsubscribe();
  const subscription = await manager.subscribe({ userVisibleOnly: true, applicationServerKey }).catch((error) => {
    throw new Error(`The browser could not subscribe at its push service: ${error.message}`);
  });
  await tell(subscription, false);
}

async function turnOff(): Promise<void> {
  await host.call("push.unsubscribe", {});
  await (await (await pushManager()).getSubscription())?.unsubscribe();
}

function Notifications({ close }: { close(): void }): JSX.Element {
  const state = useFetched(standing, []);
  const { busy, problem, run } = useTrying();
  const doing = (work: () => Promise<unknown>) => (): unknown => run(() => work().finally(state.reload));
  const controls = ({ key, subscription }: PushState): JSX.Element => (
    <>
      <p>
        {subscription ? "On: this browser is told" : "This browser can be told"} when something needs you or has failed,
        also while the page is closed. A tap opens the question.
      </p>
      <p class="faint small">
        They pass through the push service of the browser's maker, encrypted. Of a local-only thread they hold no text.
      </p>
      {subscription && (
        <label class="row">
          <input
            type="checkbox"
            checked={subscription.finished}
            onChange={doing(async () => tell(await (await pushManager()).getSubscription(), !subscription.finished))}
          />
          Also when a turn has finished
        </label>
      )}
      {subscription?.problem && <p class="problem">The last one was not taken: {subscription.problem}.</p>}
      <div class="dialog-actions">
        {subscription && (
          <button
            type="button"
            class="button"
            onClick={doing(() => host.call("push.test", {}).then(() => toast("Sent.")))}
          >
            Send a test
          </button>
        )}
        <button
          type="button"
          class={subscription ? "button" : "button primary"}
          aria-disabled={busy}
          onClick={doing(subscription ? turnOff : () => turnOn(key))}
        >
          {subscription ? "Turn off" : "Turn on"}
        </button>
      </div>
    </>
  );
  return (
    <Dialog title="Notifications" onClose={close}>
      <Show of={state}>{(now) => ("obstacle" in now ? <p>{now.obstacle}</p> : controls(now))}</Show>
      <Problem text={problem} />
    </Dialog>
  );
}

export const showNotifications = (): Promise<void> => showDialog((close) => <Notifications close={close} />);
