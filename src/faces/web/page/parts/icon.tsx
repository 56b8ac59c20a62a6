import type { JSX } from "preact";

/** Strokes on a grid of 24. */
const PATHS = {
  home: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  thread: "M4 5h16v11H10l-4 4v-4H4z",
  terminal: "M3 5h18v14H3zM7 10l3 2.5L7 15M13 15h4",
  tiles: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  folder: "M3 6h6l2 2h10v11H3z",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  sliders: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4v6M9 14v6",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 13l4 4L19 7",
  right: "M9 6l6 6-6 6",
  left: "M15 6l-6 6 6 6",
  down: "M6 9l6 6 6-6",
  up: "M6 15l6-6 6 6",
  more: "M5 11.5v1M12 11.5v1M19 11.5v1",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  copy: "M9 9h11v11H9zM15 9V4H4v11h5",
  lock: "M6 11h12v9H6zM9 11V8a3 3 0 0 1 6 0v3",
  minus: "M5 12h14",
  refresh: "M19 12a7 7 0 1 1-2.5-5.4L19 9M19 4v5h-5",
  edit: "M4 20l1-4L16 5l3 3L8 19z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 0 1 0 10h-4",
  branch: "M7 4v16M7 15c0-4 10-2 10-7V4",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9h.1",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM8.5 13a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM6 11a6 6 0 0 0 12 0M12 17v4",
  pause: "M9 6v12M15 6v12",
  phone: "M7 3h10v18H7zM11 18h2",
  bell: "M5 17l2-3V9a5 5 0 0 1 10 0v5l2 3zM10 20h4",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.1",
  cloud: "M7 18a4 4 0 0 1 0-8 5.5 5.5 0 0 1 10.5 1 3.5 3.5 0 0 1-.5 7z",
  theme: "M4 12a8 8 0 1 0 16 0 8 8 0 1 0-16 0M12 4v16M12 9l6-2M12 14l8-3M12 19l7-3",
  chip: "M7 7h10v10H7zM10 4v3M14 4v3M10 17v3M14 17v3M4 10h3M4 14h3M17 10h3M17 14h3",
  person: "M8.5 8a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0M5 20a7 6 0 0 1 14 0",
  bookmark: "M7 4h10v16l-5-4-5 4z",
  spark: "M12 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2z",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  clock: "M4 12a8 8 0 1 0 16 0 8 8 0 1 0-16 0M12 8v4l3 2",
  chart: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  shield: "M12 3l7 3v6c0 4-3 7-7 9-4-2-7-5-7-9V6z",
  key: "M4 15.5a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0M10 13l9-9M16 7l3 3",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  leave: "M10 4H5v16h5M14 8l4 4-4 4M18 12H9",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  disabled?: boolean;
  "aria-pressed"?: boolean;
  onClick(): void;
}

export function IconButton({ icon, label, ...rest }: IconButtonProps): JSX.Element {
  return (
    <button type="button" class="button quiet square" title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
