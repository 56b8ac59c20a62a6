// An ACP agent that follows a script: `bun scripted-agent.ts FOLDER`. It reads script.json there, and adds every
// message that it gets to the file `journal`. A script has one list of acts for each prompt, across processes.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Act, Script } from "./vendors.ts";

const [folder] = process.argv.slice(2);
const script: Script = JSON.parse(readFileSync(join(folder, "script.json"), "utf8"));
const journal = join(folder, "journal");
const send = (message: object) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const answers = new Map();
const select = (id: string, category: string, ...values: string[]) => ({
  ...{ id, category, name: id, type: "select", currentValue: values[0] },
  options: values.map((value) => ({ value, name: value })),
});
const configOptions = [select("m", "model", "small", "large"), select("e", "thought_level", "medium", "high")];
const modes = { currentModeId: "reckless", availableModes: [] };
let [sessionId, server, serial] = ["", undefined, 0];
let cancelled = Promise.withResolvers();
const update = (update: object) => send({ method: "session/update", params: { sessionId, update } });
const say = (text: string) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

async function ask({ ask, writes = {}, meanwhile = [], output = "", options }: Extract<Act, { ask: object }>) {
  const [id, toolCallId] = [`ask${++serial}`, `call${serial}`];
  const offered = (options ?? ["allow_always", "allow_once", "reject_once"]).map((kind) => ({
    kind,
    optionId: kind,
    name: kind,
  }));
  update({ sessionUpdate: "tool_call", toolCallId, title: "A call", ...ask });
  send({ id, method: "session/request_permission", params: { sessionId, toolCall: { toolCallId }, options: offered } });
  const { outcome } = await new Promise((resolve) => answers.set(id, resolve));
  const allowed = outcome.optionId?.startsWith("allow");
  if (allowed) for (const [path, text] of Object.entries(writes)) writeFileSync(path, text);
  const ending = allowed && (await perform(meanwhile));
  const status = allowed ? "completed" : "failed";
  if (!ending) update({ sessionUpdate: "tool_call_update", toolCallId, status, rawOutput: output });
  return ending;
}

async function borrow([name, args]: [string, object]) {
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
  const response = await fetch(server.url, {
    method: "POST",
    body,
    headers: { ...headers, authorization: server.headers[0].value },
  });
  say(JSON.parse(/\{.*\}/.exec(await response.text())[0]).result.content[0].text);
}

/** Gives the answer to the prompt, if an act ends it. */
async function perform(acts: Act[]) {
  for (const act of acts) {
    if (typeof act === "string") say(act);
    else if ("update" in act) update(act.update);
    else if ("words" in act)
      for (let word = 0; word < act.words; word++) await Bun.sleep(1).then(() => say(`w${word} `));
    else if ("borrow" in act) await borrow(act.borrow);
    else if ("notify" in act) send({ method: act.notify[0], params: act.notify[1] });
    else if ("print" in act) process.stdout.write(act.print);
    else if ("exit" in act) process.exit(act.exit);
    else if ("error" in act) return act;
    else if ("answer" in act) return { result: { stopReason: "end_turn", ...act.answer } };
    else if ("hang" in act) return act.hang === "for ever" ? new Promise(() => {}) : cancelled.promise;
    else {
      const ending = await ask(act);
      if (ending) return ending;
    }
  }
}

async function answer(method: string, params) {
  if (script.faults && method in script.faults)
    return script.faults[method] ? { error: script.faults[method] } : new Promise(() => {});
  if (method === "initialize") {
    const usual = { loadSession: true, mcpCapabilities: { http: true } };
    return { result: { protocolVersion: 1, agentCapabilities: script.capabilities ?? usual } };
  }
  if (method === "session/prompt") {
    cancelled = Promise.withResolvers();
    const earlier = readFileSync(journal, "utf8").split('"method":"session/prompt"').length - 2;
    return (
      (await perform(script.prompts[earlier] ?? ["The script has ended."])) ?? { result: { stopReason: "end_turn" } }
    );
  }
  if (method === "session/set_config_option") {
    const option = configOptions.find(({ id }) => id === params.configId);
    if (!option.options.some(({ value }) => value === params.value))
      return { error: { code: -32602, message: "Invalid" } };
    option.currentValue = params.value;
  } else if (params.cwd) {
    [sessionId, server] = [params.sessionId ?? crypto.randomUUID(), params.mcpServers[0]];
    if (method === "session/load") say("Replayed history.");
  }
  return { result: { sessionId, configOptions, modes } };
}

for await (const line of console) {
  if (!line) continue;
  const { id, method, params, result } = JSON.parse(line);
  appendFileSync(journal, `${JSON.stringify({ pid: process.pid, method, params, result })}\n`);
  if (method === "session/cancel") cancelled.resolve({ result: { stopReason: "cancelled" } });
  else if (method) answer(method, params).then((reply) => send({ id, ...reply }));
  else answers.get(id)(result);
}
