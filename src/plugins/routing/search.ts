/** A predicted run of steps, and how well it would end, from -1 to 1. */
export interface Path {
  steps: string[];
  value: number;
}

/** A first step, as the search left it. */
export interface Ranked {
  name: string;
  /** Its part of all visits. */
  share: number;
  value: number;
}

interface Node {
  children: Map<string, Node>;
  /** The values of the paths that end here. */
  endings: number[];
  visits: number;
  total: number;
}

const SIMULATIONS = 64;
const EXPLORATION = 1.5;
/** Of two paths that end alike, the shorter is better. */
const DISCOUNT = 0.95;

const newNode = (): Node => ({ children: new Map(), endings: [], visits: 0, total: 0 });
const meanOf = ({ total, visits }: Node): number => total / Math.max(1, visits);

/** Paths that begin alike share their nodes. */
function treeOf(paths: readonly Path[]): Node {
  const root = newNode();
  for (const { steps, value } of paths) {
    let node = root;
    for (const name of steps) {
      const child = node.children.get(name) ?? newNode();
      node.children.set(name, child);
      node = child;
    }
    node.endings.push(value);
  }
  return root;
}

/** One descent by the PUCT rule, unvisited children first. Where a path ends, its predicted value stands for a rollout. */
function simulate(node: Node, prior: (name: string) => number = () => 1): number {
  const sum = [...node.children.keys()].reduce((total, name) => total + prior(name), 0);
  const score = ([name, child]: [string, Node]): number =>
    (child.visits ? meanOf(child) : SIMULATIONS) +
    (EXPLORATION * (prior(name) / sum) * Math.sqrt(node.visits + 1)) / (1 + child.visits);
  const [best] = [...node.children].sort((a, b) => score(b) - score(a));
  const value = best ? DISCOUNT * simulate(best[1]) : node.endings.reduce((a, b) => a + b) / node.endings.length;
  node.visits++;
  node.total += value;
  return value;
}

/** The first steps of the paths, most visited first. It runs no tool and asks no model. Priors must be above zero. */
export function search(paths: readonly Path[], prior: (name: string) => number): Ranked[] {
  const root = treeOf(paths);
  for (let round = 0; round < SIMULATIONS; round++) simulate(root, prior);
  return [...root.children]
    .map(([name, node]) => ({ name, share: node.visits / SIMULATIONS, value: meanOf(node) }))
    .sort((a, b) => b.share - a.share);
}
