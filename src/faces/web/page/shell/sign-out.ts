import { read, write } from "../composer/database.ts";
import { confirmed } from "../parts/dialog.tsx";
import { endSession } from "./link.ts";

/** Leaves nothing that was written for whoever signs in next. A session that only runs out keeps it all. */
export async function signOut(): Promise<void> {
  const counts = (["drafts", "outbox"] as const).map((name) =>
    read<number>(name, (store) => store.count()).catch(() => 0),
  );
  const warning =
    "This browser holds drafts, messages or edits that the server does not have. Signing out discards them.";
  if ((await Promise.all(counts)).some(Boolean) && !(await confirmed("Sign out?", warning, "Discard and sign out")))
    return;
  await endSession();
  await write("outbox", (stores) => Object.values(stores).forEach((store) => void store.clear())).catch(() => {});
  // Preferences are flags and numbers, and stay.
  for (const [key, value] of Object.entries(localStorage))
    if (key.startsWith("hearth:") && /^["[{]/.test(value)) localStorage.removeItem(key);
  // A terminal stores its unsent keys as the page goes.
  addEventListener("pagehide", () => sessionStorage.clear());
  location.reload();
}
