import { kinds } from "../../store/setting-kinds.ts";
import type { SettingsTable } from "../../store/settings-table.ts";
import type {} from "./contract.ts";

export const accessSettings: SettingsTable = {
  host: { ...kinds.text("H"), default: "127.0.0.1", flag: true, summary: "with serve, the address to listen on" },
  port: {
    ...kinds.amount(0),
    default: 4328,
    flag: true,
    problem: (port) => (port > 65535 ? "the highest port is 65535." : undefined),
    summary: "with serve, the port; 0 is the last one if that is free, or else any",
  },
  tlsCert: { ...kinds.text("FILE"), flag: true, summary: "with serve, a PEM certificate chain, for HTTPS" },
  tlsKey: { ...kinds.text("FILE"), flag: true, summary: "with serve, that certificate's PEM key" },
  publicUrl: { ...kinds.url(), flag: true, summary: "with serve, the URL of the proxy in front of it" },
  tailscale: { ...kinds.switch(), default: false, flag: true, summary: "with serve, also serve on your tailnet" },
  insecure: {
    ...kinds.switch(),
    default: false,
    flagOnly: true,
    summary: "with serve and attach, allow plain HTTP between machines",
  },
  onDemand: {
    ...kinds.switch(),
    default: false,
    flagOnly: true,
    summary: "with serve, a server that gives way to the next one, as a command that needs one starts it",
  },
  readOnly: {
    ...kinds.switch(),
    default: false,
    flagOnly: true,
    summary: "with tokens add, a token that only watches",
  },
};
