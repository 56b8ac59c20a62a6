import { isLoopback } from "../../models/http.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import type { Clock } from "../../sdk/clock.ts";
import { newestSignal } from "../../sdk/fleet-following.ts";
import { TOLD_KINDS, testMessage } from "../../sdk/notices/notice.ts";
import { Notifier, type Recipient } from "../../sdk/notices/notifier.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { FORM_NAMES, HOOKS, type Webhook } from "./contract.ts";
import { FORMS } from "./forms.ts";
import { post } from "./posting.ts";

const MOST_HOOKS = 20;

type Hook = Webhook & Recipient & { url: string };

// No error repeats a word that was given, since the URL may have been typed in its place.
const shown = ({ name, form, on, text, last }: Hook): Webhook => ({ name, form, on, text, last });

function urlOf(given: string, insecure?: boolean): URL {
  const url = /\s/.test(given.trim()) ? null : URL.parse(given.trim());
  if (!url || !/^https?:$/.test(url.protocol)) throw badUsage("A webhook needs one URL that starts with https://");
  if (url.protocol === "http:" && !isLoopback(url.href) && !insecure)
    throw badUsage("The URL is a secret, and plain HTTP would show it to the network. Use https, or add --insecure.");
  return url;
}

/** The webhooks. They are in the store and in no settings file, so no project, backup or listing has their URLs. */
export class Webhooks {
  private readonly notifiers = new Map<string, Notifier<Hook>>();

  constructor(
    private readonly context: PluginContext,
    private readonly clock: Clock,
    private readonly ending: AbortSignal,
    private readonly options: Record<string, unknown>,
    stored: Hook[] = [],
  ) {
    for (const hook of stored) this.run(hook);
  }

  private async save(): Promise<void> {
    this.ending.throwIfAborted();
    const hooks = [...this.notifiers.values()].map(({ recipient }) => recipient);
    await this.context.storage.update(HOOKS, () => (hooks.length > 0 ? hooks : undefined));
  }

  private run(hook: Hook): void {
    const { context, clock, ending, options } = this;
    const notifier = new Notifier(hook, {
      ...{ context, clock, ending, options, title: `Webhook ${hook.name}` },
      save: () => this.save(),
      send: (message, signal) => post(hook, message, signal),
    });
    this.notifiers.set(hook.name.toLowerCase(), notifier);
  }

  private named(name: string): Notifier<Hook> {
    const notifier = this.notifiers.get(name.toLowerCase());
    if (!notifier) throw badUsage("There is no webhook of that name. See them with: hearth webhooks list");
    return notifier;
  }

  list(): Webhook[] {
    return [...this.notifiers.values()].map(({ recipient }) => shown(recipient));
  }

  async add({
    name,
    on = [...TOLD_KINDS],
    text = false,
    ...given
  }: ParamsOf<"unattended.addWebhook">): Promise<Webhook> {
    const cursor = await newestSignal(this.context.host);
    if (!/^\w[\w-]{0,39}$/.test(name)) throw badUsage("A webhook's name has up to 40 letters, digits, _ and -.");
    if (this.notifiers.has(name.toLowerCase())) throw badUsage(`There is a webhook ${name} already. Remove it first.`);
    if (this.notifiers.size >= MOST_HOOKS) throw badUsage(`There can be ${MOST_HOOKS} webhooks. Remove one first.`);
    const { href: url, hostname } = urlOf(given.url, given.insecure);
    const form = given.form ?? FORM_NAMES.find((each) => FORMS[each].hosts?.test(hostname)) ?? "json";
    const hook: Hook = { name, form, on, text, url, cursor, waiting: {}, quiet: {} };
    this.run(hook);
    await this.save();
    return shown(hook);
  }

  async remove(name: string): Promise<void> {
    this.named(name).end();
    this.notifiers.delete(name.toLowerCase());
    await this.save();
  }

  async test(name: string): Promise<void> {
    const hook = this.named(name).recipient;
    const refusal = await post(hook, testMessage(this.clock.now()), this.ending);
    if (refusal) throw new HearthError("webhook", `Webhook ${hook.name} did not take it: ${refusal.problem}.`);
  }
}
