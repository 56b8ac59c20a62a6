/** "840", "1.2k", "33k". */
export function tokens(amount: number): string {
  if (amount < 1000) return String(Math.round(amount));
  return `${amount < 10_000 ? (amount / 1024).toFixed(1) : Math.round(amount / 1024)}k`;
}

export function percent(share: number, whole: number): string {
  return `${Math.round((100 * share) / Math.max(1, whole))}%`;
}

/** "7s", "2m 5s". */
export function seconds(ms: number): string {
  const total = Math.round(ms / 1000);
  return total < 60 ? `${total}s` : `${Math.floor(total / 60)}m ${total % 60}s`;
}

/** As `seconds`, but finer for short times: "12ms", "1.4s". */
export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : seconds(ms);
}

export function age(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 });

/** In the largest unit that it is a whole number of: "2d", "90m". */
export function interval(ms: number): string {
  const [unit, each] = UNITS.find(([, each]) => ms % each === 0) ?? ["s", 1000];
  return `${ms / each}${unit}`;
}

/** In whole minutes at the finest, so that a screen rests in between. */
export function lasted(ms: number): string {
  const minutes = Math.max(0, Math.floor(ms / 60_000));
  if (minutes < 60) return minutes ? `${minutes}m` : "<1m";
  return minutes < 2880 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}
