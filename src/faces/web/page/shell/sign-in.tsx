import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { toFailure } from "../../../../protocol/errors.ts";
import { Problem } from "../parts/problem.tsx";
import { signIn } from "./link.ts";
import { route } from "./route.ts";

const SPENT = "That link has been used, or is over five minutes old. Make another with: hearth web";

/** Takes a link's code out of the address, and so out of the browser's history. */
export function takeCode(): string | null {
  const code = route.peek().query.get("code");
  if (code) location.replace("#/");
  return code;
}

export function SignIn(): JSX.Element {
  const [problem, setProblem] = useState("");
  const enter = (secret: string, whenWrong?: string): Promise<void> =>
    signIn(secret).catch((error: unknown) => {
      const { code, message } = toFailure(error);
      setProblem((code === "unauthorized" && whenWrong) || message);
    });
  useEffect(() => {
    const code = takeCode();
    if (code) enter(code, SPENT);
  }, [route.value]);
  return (
    <main class="sign-in">
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          const given = String(new FormData(event.currentTarget).get("token"));
          // An iPhone's home screen shares nothing with the browser in which a link opens.
          const code = /#\/\?code=([\w-]+)/.exec(given)?.[1];
          enter(code ?? given, code && SPENT);
        }}
      >
        <span class="logo" />
        <h1>Sign in to Hearth</h1>
        <p class="faint">
          Run <code>hearth web</code> on its machine for a link and a QR code, or paste a token or a link.
        </p>
        <label class="field">
          <span>Token</span>
          <input name="token" type="password" autocomplete="current-password" required />
        </label>
        <Problem text={problem} />
        <button type="submit" class="button primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
