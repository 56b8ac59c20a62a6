import { isAbsolute, join } from "node:path";
import type { Env, Paths } from "../../store/paths.ts";

/** What a service runs. */
export interface Unit {
  name: string;
  argv: string[];
  variables: Record<string, string>;
  paths: Paths;
}

/** A system's way of keeping a user's program running, and of keeping the machine awake. */
export interface Manager {
  program: string;
  file(unit: Unit, env: Env): string;
  text(unit: Unit): string;
  /** These are arguments of the program. This one succeeds when the user's manager can be reached. */
  probe: string[];
  start(unit: Unit, file: string): string[][];
  stop(unit: Unit): string[];
  /** Once the file is gone. */
  forget: string[][];
  status(unit: Unit): string[];
  /** Finds the server's process in what `status` prints. */
  pid: RegExp;
  log(unit: Unit): string;
  advice?: string;
  /** Holds off sleep until the command that follows it has ended. */
  awake: string[];
}

export const MARK = "Written by hearth service install, which replaces any change made here.";
const RESTART_SECONDS = 10;

/** `%` starts a specifier even in quotes. */
const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
/** Only a command line expands `$`. */
const argument = (text: string): string => quoted(text).replaceAll("$", () => "$$");

export const systemd: Manager = {
  program: "systemctl",
  file({ name, paths }, { XDG_CONFIG_HOME: base }) {
    return join(base && isAbsolute(base) ? base : join(paths.home, ".config"), "systemd/user", `${name}.service`);
  },
  text: ({ argv, variables }) => `# ${MARK}
[Unit]
Description=Hearth server

[Service]
ExecStart=${argv.map(argument).join(" ")}
${Object.entries(variables)
  .map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}\n`)
  .join("")}Restart=on-failure
RestartSec=${RESTART_SECONDS}
# Terminals outlive the server, and the server outlives a command that runs out of memory.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`,
  probe: ["--user", "daemon-reload"],
  start: ({ name }) => [
    ["--user", "daemon-reload"],
    ["--user", "enable", "--now", `${name}.service`],
  ],
  stop: ({ name }) => ["--user", "disable", "--now", `${name}.service`],
  forget: [["--user", "daemon-reload"]],
  status: ({ name }) => ["--user", "show", "--property=MainPID", `${name}.service`],
  pid: /^MainPID=([1-9]\d*)$/m,
  log: ({ name }) => `journalctl --user -u ${name}`,
  advice: "To keep it running while you are logged out: loginctl enable-linger",
  awake: ["systemd-inhibit", "--what=sleep", "--who=Hearth", "--why=Agents are at work", "--mode=block"],
};

const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const string = (text: string): string => `<string>${escaped(text)}</string>`;
const domain = `gui/${process.getuid?.()}`;
const logOf = ({ paths }: Unit): string => join(paths.data, "service.log");

export const launchd: Manager = {
  program: "launchctl",
  file: ({ name, paths }) => join(paths.home, "Library/LaunchAgents", `${name}.plist`),
  text: (unit) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key>${string(unit.name)}
  <key>ProgramArguments</key>
  <array>
${unit.argv.map((word) => `    ${string(word)}\n`).join("")}  </array>
  <key>EnvironmentVariables</key>
  <dict>
${Object.entries(unit.variables)
  .map(([name, value]) => `    <key>${name}</key>${string(value)}\n`)
  .join("")}  </dict>
  <key>WorkingDirectory</key>${string(unit.paths.home)}
  <key>StandardOutPath</key>${string(logOf(unit))}
  <key>StandardErrorPath</key>${string(logOf(unit))}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>${RESTART_SECONDS}</integer>
  <key>ProcessType</key><string>Interactive</string>
  <!-- Terminals outlive the server. -->
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
`,
  probe: ["print", domain],
  start: ({ name }, file) => [
    ["enable", `${domain}/${name}`],
    ["bootstrap", domain, file],
  ],
  stop: ({ name }) => ["bootout", `${domain}/${name}`],
  forget: [],
  status: ({ name }) => ["print", `${domain}/${name}`],
  pid: /^\s*pid = (\d+)$/m,
  log: logOf,
  awake: ["caffeinate", "-i"],
};

export const ownManager = process.platform === "darwin" ? launchd : systemd;
