import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { encode } from "uqr";
import { HOW_TO_PUBLISH, signInLink } from "../../../../client/sign-in-link.ts";
import type { SignedIn } from "../../../../plugins/access/contract.ts";
import { age } from "../../../../protocol/amounts.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { useInterval } from "../parts/effects.ts";
import { Show, useFetched } from "../parts/states.tsx";
import { attempt } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";
import "./device.css";

const CODE_MS = 5 * 60_000;
const LOOK_MS = 2000;

function QrCode({ text }: { text: string }): JSX.Element {
  const { size, data } = encode(text, { border: 4 });
  const squares = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg class="device-code" viewBox={`0 0 ${size} ${size}`} role="img" aria-label="QR code of the link">
      <path d={squares.join("")} />
    </svg>
  );
}

/** `browsers` are the ids of those signed in. A new one has most likely spent the code. */
function Invitation({ base, browsers, renew }: { base: string; browsers: string[]; renew(): void }): JSX.Element {
  const code = useFetched(() => host.call("access.invite", {}), []);
  const [before] = useState({ browsers, time: Date.now() });
  const used = browsers.some((id) => !before.browsers.includes(id));
  if (used || Date.now() - before.time > CODE_MS)
    return (
      <div class="row">
        <p class="grow" role="status">
          {used ? "A browser has signed in." : "The code is over five minutes old."}
        </p>
        <button type="button" class="button" onClick={renew}>
          New code
        </button>
      </div>
    );
  return (
    <Show of={code}>
      {(secret) => (
        <>
          <QrCode text={signInLink(base, secret)} />
          <p class="faint">
            Scan it with the phone's camera. It signs in one browser, with your rights, within five minutes.
          </p>
          <input
            aria-label="The link"
            readOnly
            value={signInLink(base, secret)}
            onFocus={({ currentTarget }) => currentTarget.select()}
          />
        </>
      )}
    </Show>
  );
}

function Browsers({ all, reload }: { all: SignedIn[]; reload(): void }): JSX.Element {
  return (
    <>
      <h3>Signed in</h3>
      <ul class="list device-list">
        {all.toReversed().map(({ id, browser, token, created, own }) => (
          <li key={id} class="row">
            <span class="grow">
              {browser}
              <span class="faint small">
                {token}'s token, {age(Date.now() - created)}
              </span>
            </span>
            {own ? (
              <span class="badge">this one</span>
            ) : (
              <button
                type="button"
                class="button"
                onClick={() => attempt(host.call("access.endSession", { id }).then(reload))}
              >
                Sign out
              </button>
            )}
          </li>
        ))}
      </ul>
    </>
  );
}

function Phone({ close }: { close(): void }): JSX.Element {
  const [round, setRound] = useState(0);
  const known = useFetched(() => Promise.all([host.call("access.address", {}), host.call("access.sessions", {})]), []);
  useInterval(LOOK_MS, known.reload);
  // A page that came from another machine knows one way there.
  const here = /^(?:localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname) ? "" : new URL(".", location.href).href;
  return (
    <Dialog title="Sign in a phone" onClose={close}>
      <Show of={known}>
        {([{ publicUrl = here, pid }, all]) => (
          <>
            {publicUrl ? (
              <Invitation
                key={round}
                base={publicUrl}
                browsers={all.map(({ id }) => id)}
                renew={() => setRound(round + 1)}
              />
            ) : (
              <>
                <p>
                  {HOW_TO_PUBLISH.why} End it (<code>kill {pid}</code>), and run one of:
                </p>
                <pre class="device-commands">{HOW_TO_PUBLISH.commands.join("\n")}</pre>
              </>
            )}
            <Browsers all={all} reload={known.reload} />
          </>
        )}
      </Show>
    </Dialog>
  );
}

export const showPhone = (): Promise<void> => showDialog((close) => <Phone close={close} />);
