import type { JSX } from "preact";
import type { Fits, FittedModel, ListedModel } from "../../../../plugins/models/contract.ts";
import { tokens } from "../../../../protocol/amounts.ts";
import type { Form } from "../../../../protocol/form.ts";
import type { CommandOutcome } from "../../../../protocol/methods.ts";
import { size } from "../../../../protocol/text.ts";
import { FormDialog } from "../composer/form.tsx";
import { confirmed, showDialog } from "../parts/dialog.tsx";
import { Empty, Show } from "../parts/states.tsx";
import { FitBar } from "./fit.tsx";
import type { InFolder } from "./folder.tsx";
import { showForm } from "./form.tsx";
import { Act, Badge, facts, Group, Intro, Item, List, Notes } from "./parts.tsx";
import { dataOf, isRunning, jobs, run, startJob, useCurrent } from "./run.ts";

const SETTING_UP = "Setting up a local model";
const downloading = (name: string): string => `Download of ${name}`;

const pull = (cwd: string, name: string): undefined => void startJob(downloading(name), "models pull", [name], { cwd });

function onEngine(cwd: string, verb: "load" | "unload", { id, baseUrl }: ListedModel): void {
  startJob(`${verb === "load" ? "Loading" : "Unloading"} ${id}`, `models ${verb}`, [id], { cwd, options: { baseUrl } });
}

async function remove(cwd: string, name: string, bytes = 0): Promise<string | undefined> {
  const text = `This frees ${size(bytes)}. To use it again, you would have to download it again.`;
  return (await confirmed(`Delete ${name}?`, text, "Delete"))
    ? (await run("models rm", [name], { cwd })).text
    : undefined;
}

async function configure(cwd: string, model: ListedModel): Promise<void> {
  const modelcfg = (...words: string[]): Promise<CommandOutcome & { data: Form }> =>
    run<Form>("modelcfg", [model.id, ...words], { cwd, options: { baseUrl: model.baseUrl } });
  const { data: first } = await modelcfg();
  await showDialog((close) => {
    const call = async (line: string): Promise<CommandOutcome> => {
      const [, word, value = ""] = /^\S+\s+(\S+)\s*(.*)$/s.exec(line) ?? [];
      if (word !== "apply") {
        const { text, data } = await (word ? modelcfg(word, value) : modelcfg());
        return { text, form: data };
      }
      // As a job, it shows its progress and can ask before it interrupts a thread.
      onEngine(cwd, "load", model);
      close();
      return {};
    };
    return <FormDialog first={first} call={call} close={close} />;
  });
}

function Installed({ cwd, model, fits }: { cwd: string; model: ListedModel; fits: Fits }): JSX.Element {
  const { id, bytes, loaded, loadable, files, source, quantization, trainedWindow, tools, vision, thinks } = model;
  const fit = files && fits.models.find((each) => each.files?.[0] === files[0]);
  const able = [tools ? "tools" : tools === false && "no tools", vision && "images", thinks && "thinks"];
  const busy = isRunning(`Loading ${id}`) || isRunning(`Unloading ${id}`);
  return (
    <Item
      title={id}
      badge={loaded && <Badge look="good">Loaded</Badge>}
      detail={facts(
        bytes && size(bytes),
        quantization,
        trainedWindow && `up to ${tokens(trainedWindow)} tokens`,
        ...able,
      )}
      below={fit && <FitBar model={fit} room={fits.room} />}
    >
      {loadable && (
        <Act
          label={loaded ? "Unload" : "Load"}
          on={id}
          busy={busy}
          run={() => onEngine(cwd, loaded ? "unload" : "load", model)}
        />
      )}
      {(loadable || !files) && <Act label="Configure" on={id} icon="sliders" run={() => configure(cwd, model)} />}
      {source === "hearth" && <Act label="Delete" on={id} icon="trash" run={() => remove(cwd, id, bytes)} />}
    </Item>
  );
}

function Offered({ cwd, model, room }: { cwd: string; model: FittedModel; room: number }): JSX.Element {
  const { id, bytes, summary, licence, tools, verdict, reason } = model;
  const get = async (): Promise<void> => {
    if (verdict !== "no" || (await confirmed(`${id} does not fit`, reason, "Download it anyway"))) pull(cwd, id);
  };
  return (
    <Item
      title={id}
      detail={facts(summary?.replace(/\.$/, ""), size(bytes), licence, !tools && "no tools")}
      below={<FitBar model={model} room={room} />}
    >
      <Act label="Download" on={id} busy={isRunning(downloading(id))} run={get} />
    </Item>
  );
}

function SetUp({ cwd, fits, files }: { cwd: string; fits: Fits; files: boolean }): JSX.Element {
  return (
    <div class="card">
      <Empty icon="chip" title={files ? "Your model files need an engine" : "No model is ready yet"}>
        <p>Hearth can set up llama.cpp with a model that fits. It shows what it would download, and asks first.</p>
        <div class="row wrap">
          <Act
            label="Set up a local model"
            look="primary"
            busy={isRunning(SETTING_UP)}
            run={() => startJob(SETTING_UP, "setup", [], { cwd, options: { yes: false } })}
          />
          {fits.startable.map(({ backend, title }) => (
            <Act
              key={backend}
              label={`Start ${title}`}
              run={() => startJob(`Starting ${title}`, "models start", [backend], { cwd })}
            />
          ))}
        </div>
      </Empty>
    </div>
  );
}

export default function Models({ cwd }: InFolder): JSX.Element {
  const all = useCurrent(() =>
    Promise.all([run<ListedModel[]>("models list", [], { cwd }), dataOf<Fits>("models fit", [], { cwd })]),
  );
  // What is being downloaded is on the disk as an unfinished download.
  const fetching =
    isRunning(SETTING_UP) || jobs.value.some(({ title, ended }) => !ended && title.startsWith(downloading("")));
  const byName = (): unknown =>
    showForm({
      title: "Download a model",
      action: "Download",
      fields: {
        name: {
          label: "Model",
          placeholder: "OWNER/REPO:QUANT",
          help: "A GGUF on Hugging Face, or its page's address.",
        },
      },
      submit: ({ name }) => pull(cwd, name.trim()),
    });
  return (
    <Show of={all}>
      {([{ data: models, warnings }, fits]) => {
        const places = Map.groupBy(models, ({ place, baseUrl }) => `${place} ${baseUrl}`);
        const offered = fits.models.filter(({ files }) => !files);
        const stranded = !fits.runnable && models.some(({ files }) => files);
        return (
          <>
            <Intro text={`This machine has ${fits.machine}.`}>
              <Act label="Download by name" run={byName} />
            </Intro>
            <Notes of={warnings?.filter((text) => !fits.unfinished.some(({ name }) => text.includes(name)))} />
            {(models.length === 0 || stranded) && <SetUp cwd={cwd} fits={fits} files={stranded} />}
            {[...places].map(
              ([key, [first, ...rest]]) =>
                first && (
                  <Group key={key} title={first.place} note={first.files ? "run by Hearth's llama.cpp" : first.baseUrl}>
                    <List of={[first, ...rest]}>
                      {(model) => <Installed key={model.id} cwd={cwd} model={model} fits={fits} />}
                    </List>
                  </Group>
                ),
            )}
            {fits.unfinished.length > 0 && !fetching && (
              <Group title="Unfinished downloads">
                <List of={fits.unfinished}>
                  {({ name, bytes }) => (
                    <Item key={name} title={name} detail={`${size(bytes)} so far`}>
                      <Act label="Resume" on={name} run={() => pull(cwd, name)} />
                      <Act label="Delete" on={name} icon="trash" run={() => remove(cwd, name, bytes)} />
                    </Item>
                  )}
                </List>
              </Group>
            )}
            {offered.length > 0 && (
              <Group
                title="Catalogue"
                note="the best for this machine first; the bars are estimates of weights and cache"
              >
                <List of={offered}>
                  {(model) => <Offered key={model.id} cwd={cwd} model={model} room={fits.room} />}
                </List>
              </Group>
            )}
          </>
        );
      }}
    </Show>
  );
}
