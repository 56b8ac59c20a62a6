const DAY = 86_400;

/** docs/fleet.md states these. */
export const LIMITS = {
  /** Spawned and adopted ones. */
  members: 500,
  /** Besides those: the ones that run on workers. */
  remoteMembers: 5000,
  /** Under one member that the user started, at all depths. */
  descendants: 32,
  depth: 3,
  waiters: 512,
  waitSeconds: 3600,
  messageBytes: 1024 * 1024,
  /** For one member. */
  waitingMessages: 100,
  letterBytes: 64 * 1024,
  /** In one inbox. */
  letters: 200,
  usualLetterSeconds: 7 * DAY,
  letterSeconds: 30 * DAY,
  /** Turns that agents cause one from another, with no word of the user's between, after which mail wakes nobody. */
  hops: 40,
  signals: 20_000,
  signalChars: 2000,
  /** Of signals, and of members that were stopped, with their keys. */
  keptSeconds: 30 * DAY,
};
