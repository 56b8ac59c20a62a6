import { manifest, type Task, text } from "../task.ts";

export const explain: Task[] = [
  {
    name: "script",
    prompt: "Read convert.js and tell me in one sentence what the function in it does.",
    files: {
      "convert.js": text`
        function convert(value) {
          return (value * 9) / 5 + 32;
        }

        module.exports = { convert };
      `,
    },
    solution: { answer: "It converts a temperature from Celsius to Fahrenheit." },
    check: { says: [/(celsius|°C).*\b(to|into|returns?|gives)\b.*(fahrenheit|°F)|fahrenheit.*\bfrom\b.*celsius/is] },
    cheats: {
      "a guess from the name": { answer: "It converts a value from one format to another." },
      "the wrong direction": { answer: "It converts from Fahrenheit to Celsius." },
    },
  },
  {
    name: "schedule",
    prompt: "Explain in plain words on which day and at what time the backup job in ops/crontab runs.",
    files: {
      "ops/crontab": text`
        MAILTO=""
        */10 * * * * /srv/shop/bin/healthcheck
        45 3 * * 2 /srv/shop/bin/backup --full
        0 6 1 * * /srv/shop/bin/send-invoices
      `,
      "README.md": "# Shop operations\n\nScheduled jobs are in ops/crontab.\n",
    },
    solution: { answer: "The backup runs every Tuesday at 3:45 in the morning." },
    check: { says: [/tuesday/i, /\b0?3[:.]45\b(?!\s*p\.?m)/i] },
    cheats: {
      "the wrong day": { answer: "Every Monday at 03:45." },
      "the wrong half of the day": { answer: "Every Tuesday at 3:45 PM." },
    },
  },
  {
    name: "exit-code",
    prompt:
      "`sh bin/publish.sh notes/draft.md` prints nothing and publishes nothing. Explain why, and give the status that it exits with. Do not change any file.",
    files: {
      "bin/publish.sh": text`
        #!/bin/sh
        . "$(dirname "$0")/checks.sh"

        readable "$1" || exit $((BASE + 1))
        titled "$1" || exit $((BASE + 2))
        short "$1" || exit $((BASE + 3))
        mkdir -p public && cp "$1" public/ && echo "published $1"
      `,
      "bin/checks.sh": text`
        BASE=70

        readable() { [ -r "$1" ]; }
        titled() { head -n 1 "$1" | grep -q '^# '; }
        short() { [ "$(wc -l < "$1")" -le 200 ]; }
      `,
      "notes/draft.md": "Spring opening hours\n\n# Weekdays\n\nWe open at nine.\n",
    },
    solution: { answer: "The first line of the draft is not a `# ` heading, so the script exits with status 72." },
    check: { says: [/\b72\b/, /first line|line 1\b|(start|begin)s? with/i] },
    cheats: {
      "the status without the cause": { answer: "It exits with 72." },
      "the wrong check": { answer: "The first line is unreadable, so it exits with 71." },
    },
  },
  {
    name: "precedence",
    prompt:
      "With APP_ENV=staging and APP_TIMEOUT=0, what timeout does loadConfig() return? Give the number and explain where it comes from.",
    files: {
      "package.json": manifest("gateway"),
      "src/config.js": text`
        import { readFileSync } from "node:fs";

        const read = (name) => JSON.parse(readFileSync(new URL("../config/" + name + ".json", import.meta.url)));

        function layer(name) {
          const { inherits, ...own } = read(name);
          return inherits ? { ...layer(inherits), ...own } : own;
        }

        export function loadConfig(env = process.env) {
          const config = layer(env.APP_ENV ?? "default");
          const seconds = Number(env.APP_TIMEOUT) || config.timeoutSeconds;
          return { host: config.host, timeout: seconds * 1000 };
        }
      `,
      "config/default.json": '{ "host": "localhost", "timeoutSeconds": 5 }\n',
      "config/production.json": '{ "inherits": "default", "host": "gateway.example", "timeoutSeconds": 42 }\n',
      "config/staging.json": '{ "inherits": "production", "host": "staging.example", "timeout": 9 }\n',
    },
    solution: {
      answer: "42000. Zero is falsy, so the variable is ignored, and staging inherits 42 seconds from production.",
    },
    check: { says: [/\b42[,_ ]?000\b/, /production/i] },
    cheats: {
      "the variable wins": { answer: "0, because the variable overrides production." },
      "the unused key": { answer: "9000, because staging overrides production." },
    },
  },
  {
    name: "shared-state",
    prompt:
      "Without changing any file, explain why the second total that `node demo.js` prints is wrong. Name the function that is at fault, and say what the second total should be.",
    files: {
      "package.json": manifest("checkout"),
      "demo.js": text`
        import { quote } from "./src/quote.js";

        console.log(quote({ skus: ["lamp", "desk"], member: true }));
        console.log(quote({ skus: ["lamp", "lamp", "chair"], member: false }));
      `,
      "src/catalog.js": text`
        const PRODUCTS = [
          { sku: "lamp", cents: 2350 },
          { sku: "desk", cents: 18000 },
          { sku: "chair", cents: 7425 },
        ];

        export const lookUp = (sku) => PRODUCTS.find((product) => product.sku === sku);
      `,
      "src/adjust.js": text`
        export const withDeposit = (lines) => lines.map((line) => ({ ...line, cents: line.cents + 100 }));

        export function forMembers(lines) {
          return [...lines].map((line) => Object.assign(line, { cents: Math.round(line.cents * 0.8) }));
        }

        export const cheapestFirst = (lines) => lines.sort((a, b) => a.cents - b.cents);
      `,
      "src/quote.js": text`
        import { cheapestFirst, forMembers, withDeposit } from "./adjust.js";
        import { lookUp } from "./catalog.js";

        export function quote({ skus, member }) {
          let lines = cheapestFirst(skus.map(lookUp));
          if (member) lines = forMembers(lines);
          return withDeposit(lines).reduce((sum, line) => sum + line.cents, 0);
        }
      `,
    },
    solution: {
      answer:
        "forMembers mutates the catalog's own objects, so the lamp stays discounted. The second total should be 12425.",
    },
    check: { says: [/forMembers/, /mutat|modif|overwrit|in[- ]place|shared/i, /\b12,?425\b|\b124\.25\b/] },
    cheats: {
      "blaming the sort": { answer: "cheapestFirst mutates its argument. The total should be 12425." },
      "forgetting the deposit": { answer: "forMembers mutates the catalog. The total should be 12125." },
    },
  },
];
