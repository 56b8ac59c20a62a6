import type { HostedBackend } from "./settings-table.ts";

/** A hosted API. `url` is without `/v1`. */
export interface Service {
  title: string;
  url: string;
  /** Holds its key by custom, which goes nowhere else unless the user says so. */
  variable: string;
}

export const SERVICES: Record<HostedBackend, Service> = {
  openrouter: { title: "OpenRouter", url: "https://openrouter.ai/api", variable: "OPENROUTER_API_KEY" },
  anthropic: { title: "Anthropic", url: "https://api.anthropic.com", variable: "ANTHROPIC_API_KEY" },
  responses: { title: "OpenAI", url: "https://api.openai.com", variable: "OPENAI_API_KEY" },
};

export const isHosted = (backend?: string): backend is HostedBackend => Object.hasOwn(SERVICES, backend ?? "");

/** The service whose own scheme, host and port the address has. */
export function serviceAt(url: string): HostedBackend | undefined {
  const origin = URL.parse(url)?.origin;
  return (Object.keys(SERVICES) as HostedBackend[]).find((name) => new URL(SERVICES[name].url).origin === origin);
}
