import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Total, UsageReport } from "../../../../plugins/spending/contract.ts";
import { percent } from "../../../../protocol/amounts.ts";
import type { Usage } from "../../../../protocol/entries.ts";
import { localTime, printable } from "../../../../protocol/text.ts";
import { costText } from "../../../../protocol/usage.ts";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import { Switch } from "../parts/switch.tsx";
import { host } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import { amountOf, Bar, COST, compact, DayChart, dayName, type Measure, TOKENS } from "./chart.tsx";
import { Group } from "./parts.tsx";

const DAY_MS = 86_400_000;
const FIRST_THREADS = 10;

const tokensOf = (usage: Usage): string => `${usage.estimated ? "~" : ""}${compact(usage.input + usage.output)}`;
const cachedShare = ({ cached, input }: Usage): string => (input > 0 ? percent(cached, input) : "–");

type Named = Total & { name: ComponentChildren };

function Table({ heading, rows, measure }: { heading: string; rows: Named[]; measure?: Measure }): JSX.Element {
  const most = measure ? Math.max(...rows.map(({ usage }) => amountOf(measure, usage))) : 0;
  return (
    <div class="list">
      <table class="manage-table small">
        <thead>
          <tr>
            {[heading, "Requests", "Tokens", "Cached", "Cost"].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ name, requests, usage }, at) => (
            <tr key={at}>
              <th scope="row">
                {name}
                {measure && <Bar measure={measure} usage={usage} most={most} />}
              </th>
              <td>{requests.toLocaleString("en")}</td>
              <td>{tokensOf(usage)}</td>
              <td>{cachedShare(usage)}</td>
              <td>{costText(usage)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The days are the server's, which may be in another zone and so a day ahead or behind. */
function everyDay({ days }: UsageReport, span: number): { day: string; usage?: Usage }[] {
  const used = days.map(({ day }) => Date.parse(day));
  const end = Math.max(Date.parse(localTime(Date.now()).slice(0, 10)), ...used);
  const start = Math.min(end - (span - 1) * DAY_MS, ...used);
  return Array.from({ length: (end - start) / DAY_MS + 1 }, (_, at) => {
    const day = new Date(start + at * DAY_MS).toISOString().slice(0, 10);
    return { day, usage: days.find((each) => each.day === day)?.usage };
  });
}

function Report({ report, span, measure }: { report: UsageReport; span: number; measure: Measure }): JSX.Element {
  const [most, setMost] = useState(FIRST_THREADS);
  const { requests, usage } = report.total;
  const totals = {
    Requests: requests.toLocaleString("en"),
    Tokens: tokensOf(usage),
    "Input from cache": cachedShare(usage),
    Cost: costText(usage),
  };
  const largestFirst = (rows: Named[]): Named[] =>
    rows.toSorted((a, b) => amountOf(measure, b.usage) - amountOf(measure, a.usage));
  const models = report.models.map((row) => ({
    ...row,
    name: (
      <>
        {printable(row.model)} <span class="faint">{row.provider ?? "local"}</span>
      </>
    ),
  }));
  const threads = report.threads.map((row) => ({
    ...row,
    name: row.thread ? (
      <a href={linkTo("thread", row.thread)}>{printable(row.title ?? row.thread)}</a>
    ) : (
      "Deleted threads"
    ),
  }));
  return (
    <>
      <dl class="manage-totals">
        {Object.entries(totals).map(([name, value]) => (
          <div key={name} class="card">
            <dt class="faint small">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Group title="By day">
        <DayChart measure={measure} days={everyDay(report, span)} />
        <details>
          <summary class="faint small">As a table</summary>
          <Table heading="Day" rows={report.days.map((row) => ({ ...row, name: dayName(row.day) }))} />
        </details>
      </Group>
      <Group title="By model">
        <Table heading="Model" rows={largestFirst(models)} measure={measure} />
      </Group>
      <Group title="By thread">
        <Table heading="Thread" rows={largestFirst(threads).slice(0, most)} measure={measure} />
        {threads.length > most && (
          <button type="button" class="button quiet" onClick={() => setMost(most * 5)}>
            Show more of {threads.length} threads
          </button>
        )}
      </Group>
    </>
  );
}

export default function UsageCharts(): JSX.Element {
  const [days, setDays] = useState(30);
  const [measure, setMeasure] = useState(TOKENS);
  return (
    <>
      <div class="manage-intro">
        <Switch
          label="Period"
          options={[7, 30, 90].map((each) => [each, `${each} days`])}
          value={days}
          pick={setDays}
        />
        <Switch
          label="Measure"
          options={[TOKENS, COST].map((each) => [each, each.name])}
          value={measure}
          pick={setMeasure}
        />
      </div>
      <Show of={useFetched(() => host.call("usage.report", { days }), [days])}>
        {(report) =>
          report.rows.length === 0 ? (
            <Empty icon="chart" title={`No model was asked in the last ${days} days`} />
          ) : (
            <Report report={report} span={days} measure={measure} />
          )
        }
      </Show>
    </>
  );
}
