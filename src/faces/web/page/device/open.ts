import { attempt } from "../parts/toasts.tsx";

export const openPhone = (): Promise<unknown> => attempt(import("./phone.tsx").then(({ showPhone }) => showPhone()));

export const openNotifications = (): Promise<unknown> =>
  attempt(import("./notifications.tsx").then(({ showNotifications }) => showNotifications()));
