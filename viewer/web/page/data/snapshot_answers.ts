// The answers about snapshots. A node is a block or a root, numbered within its snapshot.

import type { Category, Name, StackTable } from './answers';

export type Strength = 'strong' | 'weak' | 'unowned' | 'raw' | 'unknown';

export type Status =
  | 'root'
  | 'reachable'
  | 'weakly held'
  | 'in cycle'
  | 'held by cycle'
  | 'lost'
  | 'held by lost'
  | 'inherited'
  | 'runtime';

export interface Total {
  count: number;
  bytes: number;
}

export interface Position {
  file: string;
  line: number;
}

export interface Example {
  snapshot: number;
  node: number;
}

export interface Link {
  from: Name;
  field: string;
  to: Name;
  strength: Strength;
  fromNode: number;
  toNode: number;
  repeats: number;
  // Whether the field is a closure's capture.
  capture: boolean;
}

export interface Cycle {
  links: Link[];
  length: number;
  likely: boolean;
  weaken: number;
  advice: string;
  // Of the field to weaken; the file is empty if that is not known.
  declared: Position;
}

export interface CycleGroup extends Cycle {
  count: number;
  held: Total;
  stack: number;
  example: Example;
}

export interface LostGroup {
  category: Category;
  stack: number;
  structures: number;
  held: Total;
  parts: { category: Category; stack: number; blocks: Total }[];
  unreleased: number;
  unpairedRetains: number[];
  example: Example;
}

export interface LeaksAnswer {
  // Why there is no verdict; empty if there is one.
  refusal: string;
  stacks: StackTable;
  cycles: CycleGroup[];
  lost: LostGroup[];
  weaklyHeld: { name: Name; held: Total; holder: Link; example: Example }[];
  leaked: Total;
  suppressed: Total;
  reachable: Total;
  notes: string[];
}

export interface Kind extends Category, Total {
  leaked: number;
}

// Blocks of one kind that hang in the same place of the dominator tree. Each comes after its parent, which is -1 at the top.
export interface Dominator {
  parent: number;
  category: Category;
  field: string;
  status: Status;
  count: number;
  bytes: number;
  retained: number;
  example: number;
}

export interface KindsAnswer {
  total: Total;
  kinds: Kind[];
  omittedKinds: number;
  dominators: Dominator[];
  // The node to show while the user has chosen none; -1 for an empty heap.
  first: number;
}

export interface GraphNode {
  id: number;
  category: Category;
  role: 'root' | 'object' | 'closure' | 'storage' | 'side table';
  status: Status;
  address: string;
  size: number;
  retained: number;
}

export interface InstancesAnswer {
  nodes: GraphNode[];
}

export interface Edge {
  from: number;
  to: number;
  field: string;
  strength: Strength;
}

// Like edges at one object, with the first few of them.
export interface Bundle {
  field: string;
  strength: Strength;
  count: number;
  bytes: number;
  edges: Edge[];
}

export interface Field {
  name: string;
  type: Name;
  offset: number;
  size: number;
  strength: Strength | 'none';
  declared: Position;
}

export interface Layout {
  language: string;
  kind: string;
  declared: Position;
  known: boolean;
  size: number;
  alignment: number;
  header: number;
  fields: Field[];
  gaps: { offset: number; size: number; header: boolean }[];
}

export interface ObjectDetail {
  id: number;
  stack: number;
  blockSize: number;
  // Indexes into `layouts` and `cycles`.
  layout?: number;
  cycle?: number;
  counts?: { strong: number; unowned: number; weak: number; owners: number; state: string };
  // From a root. `skipped` edges are left out after the first.
  path: Edge[];
  skipped: number;
  holders: Bundle[];
  held: Bundle[];
  omittedHolders: number;
  omittedHeld: number;
}

export interface ObjectsAnswer {
  stacks: StackTable;
  nodes: GraphNode[];
  layouts: Layout[];
  // `stack` allocated the holder of the field to weaken.
  cycles: (Cycle & { stack: number })[];
  objects: ObjectDetail[];
}

export interface CountEvent {
  step: string;
  time: number;
  change: number;
  // Afterwards.
  count: number;
  unpaired: boolean;
  stack: number;
}

export interface HistoriesAnswer {
  stacks: StackTable;
  histories: { node: number; retains: number; releases: number; omitted: number; events: CountEvent[] }[];
}

export interface Turnover {
  born: Total;
  freed: Total;
}

export interface Owner {
  name: string;
  type: Name;
  path: Link[];
  netBytes: number;
  netEntries: number;
  stack: number;
}

export interface Generation extends Turnover {
  name: string;
  from: number;
  to: number;
  types: (Turnover & { name: Name })[];
  stacks: (Turnover & { stack: number })[];
  // Absent unless it ends in a snapshot.
  owners?: Owner[];
  // The earlier generation from whose start the owners are counted, for want of a snapshot in between.
  ownersSince?: string;
}

export interface GrowthAnswer {
  stacks: StackTable;
  generations: Generation[];
  steady: (Owner & { generations: number })[];
  notes: string[];
}

// As `heapscope resident --json` has it, and its stacks once more in the page's form, in the order of their lists.
export interface Account {
  process: number;
  name: string;
  time: number;
  largest: boolean;
  resident_bytes: number;
  swapped_bytes: number;
  lazily_freed_bytes: number;
  cause: string;
  rows: { use: string; label: string; bytes: number; parts: (Total & { name: string; mapped_bytes?: number })[] }[];
  survivors: (Total & { site: string; pinned_bytes: number })[];
  calls: (Total & { call: string; site: string })[];
  mappingStacks?: number[];
  survivorStacks: number[];
  callStacks: number[];
}

export interface ResidentAnswer {
  stacks: StackTable;
  accounts: Account[];
  omitted: number;
}
