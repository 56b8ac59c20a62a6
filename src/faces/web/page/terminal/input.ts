// What is typed and pasted into one terminal. It goes out in order, one piece at a time, until each is acknowledged.
import { signal } from "@preact/signals";
import { backOff, newKey } from "../../../../client/http.ts";
import { PASSING } from "../../../../client/http-wire.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import { toast } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";

/** Older input was meant for a screen that may be gone. A link that is half open is given up well before this. */
const STALE_MS = 30_000;
/** The server's limits. Far over them it closes the socket, which would look like a bad link for ever. */
const [MOST_TYPED_BYTES, MOST_PASTED_BYTES] = [64 * 1024, 2 ** 20];
const TRY_AGAIN = [...PASSING, "timeout"];
/** No keys have this `seq`, so typing nothing with it only asks for the mark. */
const ASKING = 1;
const TIMED_TRIPS = 5;
const NEVER = new AbortController().signal;

/** `bytes` has one character for each byte. */
type Keys = { client: string; seq: number; bytes: string };
type Piece = { time: number } & (Keys | { key: string; text: string });

export const bytesOf = (text: string): string =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");

export class Input {
  /** Input that is too old to be sent unasked, and all that has come after it. */
  readonly held = signal<{ characters: number; pastes: number } | undefined>(undefined);
  /** When all was last acknowledged. */
  settledAt = 0;
  /** Each load of the page has its own, so no two tabs share a count. */
  private readonly client = newKey();
  private readonly storageKey: string;
  private seq = ASKING;
  private pieces: Piece[];
  /** The newest piece, while it can still grow: neither the server nor a copy of this tab has seen it. */
  private open?: Keys;
  private sending = false;
  private trips: number[] = [];
  private pointing?: string;

  constructor(private readonly terminal: string) {
    this.storageKey = `hearth:keys:${terminal}`;
    this.pieces = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "[]");
    document.addEventListener("visibilitychange", () => this.save());
    addEventListener("pagehide", () => this.save(true));
    this.changed();
  }

  /** The quickest of the last few, since one slow answer says little about the link. */
  get roundTripMs(): number {
    return this.trips.length > 0 ? Math.min(...this.trips) : 0;
  }

  type(bytes: string): void {
    for (let start = 0; start < bytes.length; start += MOST_TYPED_BYTES) {
      const more = bytes.slice(start, start + MOST_TYPED_BYTES);
      if (this.open && this.open.bytes.length + more.length <= MOST_TYPED_BYTES) this.open.bytes += more;
      else {
        const piece = { time: Date.now(), client: this.client, seq: ++this.seq, bytes: more };
        this.pieces.push(piece);
        this.open = piece;
      }
    }
    this.changed();
  }

  paste(text: string): void {
    if (new Blob([text]).size > MOST_PASTED_BYTES) {
      toast("A paste may have 1 MiB, so none of it was sent. Put it in a file.", "warning");
      return;
    }
    this.open = undefined;
    if (text) this.pieces.push({ time: Date.now(), key: newKey(), text });
    this.changed();
  }

  /** Mouse reports are about the screen of this moment, so they are tried once. False if nothing there wants them. */
  async point(reports: string): Promise<boolean> {
    if (this.pointing !== undefined) {
      this.pointing += reports;
      return true;
    }
    try {
      for (let next = reports; next; next = this.pointing) {
        this.pointing = "";
        if (!(await host.call("terminal.point", { terminal: this.terminal, base64: btoa(next) })).taken) return false;
      }
    } catch {
      // What follows them would be late too.
    } finally {
      this.pointing = undefined;
    }
    return true;
  }

  /** Answers for what is held. */
  release(send: boolean): void {
    this.pieces = send ? this.pieces.map((piece) => ({ ...piece, time: Date.now() })) : [];
    this.open = this.held.value = undefined;
    this.changed();
  }

  /** Keys may be a password, so they are stored only while the page may be about to go. */
  private save(leaving = document.hidden): void {
    sessionStorage.removeItem(this.storageKey);
    if (!leaving || this.pieces.length === 0) return;
    this.open = undefined;
    try {
      sessionStorage.setItem(this.storageKey, JSON.stringify(this.pieces));
    } catch {
      // Past the browser's quota, they last as long as the page.
    }
  }

  private changed(): void {
    this.save();
    if (this.pieces.length > 0) this.settledAt = Number.POSITIVE_INFINITY;
    else this.settledAt = Math.min(this.settledAt, performance.now());
    if (this.held.peek()) this.hold();
    else void this.send();
  }

  private hold(): void {
    const typed = this.pieces.map((piece) => ("bytes" in piece ? piece.bytes : "")).join("");
    const characters = typed.replace(/[\x80-\xbf]/g, "").length;
    this.held.value = { characters, pastes: this.pieces.filter((piece) => "text" in piece).length };
  }

  /** False when it is too old, and the server does not have it already. */
  private async deliver(piece: Piece): Promise<boolean> {
    const { terminal } = this;
    const stale = Date.now() - piece.time > STALE_MS;
    if ("text" in piece) {
      if (!stale) await host.call("terminal.paste", { terminal, key: piece.key, text: piece.text });
      return !stale;
    }
    if (this.open === piece) this.open = undefined;
    const keys = stale ? { base64: "", seq: ASKING } : { base64: btoa(piece.bytes), seq: piece.seq };
    const began = performance.now();
    const { mark } = await host.call("terminal.type", { terminal, client: piece.client, ...keys });
    this.trips = [...this.trips, performance.now() - began].slice(-TIMED_TRIPS);
    return mark >= piece.seq;
  }

  private async send(): Promise<void> {
    if (this.sending) return;
    this.sending = true;
    for (let failures = 0; this.pieces[0] && !this.held.peek(); this.changed()) {
      try {
        if (await this.deliver(this.pieces[0])) this.pieces.shift();
        else this.hold();
        failures = 0;
      } catch (error) {
        const { code, message } = toFailure(error);
        if (TRY_AGAIN.includes(code)) await backOff(failures++, NEVER);
        else {
          this.pieces.shift();
          toast(message, "warning");
        }
      }
    }
    this.sending = false;
  }
}

const inputs = new Map<string, Input>();

/** It outlasts the view, so that what was typed last still goes out. */
export function inputOf(terminal: string): Input {
  const input = inputs.get(terminal) ?? new Input(terminal);
  inputs.set(terminal, input);
  return input;
}
