import type { Message } from "../../sdk/notices/notice.ts";
import { postOnce, type Refusal } from "../../sdk/notices/posting.ts";
import { attempt } from "../../workspace/look.ts";
import type { Webhook } from "./contract.ts";
import { FORMS } from "./forms.ts";

/** Posts once. Undefined means that it was taken. */
export function post(
  { url: address, form }: { url: string; form: Webhook["form"] },
  message: Message,
  ending: AbortSignal,
): Promise<Refusal | undefined> {
  const url = new URL(address);
  const { headers, body } = FORMS[form].request(message);
  const login = `${url.username}:${url.password}`;
  if (login !== ":")
    headers.authorization = `Basic ${Buffer.from(attempt(() => decodeURIComponent(login)) ?? login).toString("base64")}`;
  Object.assign(url, { username: "", password: "" });
  headers["idempotency-key"] = message.id;
  return postOnce((init) => fetch(url, { ...init, headers, body }), ending);
}
