// The answers about snapshots. A node is a block or a root, numbered within its snapshot.

import type { Category, Name, StackTable } from './answers';

export type Strength = 'strong' | 'weak' | 'unowned' | 'raw' | 'unknown';

export type Status =
  | 'root'
  | 'reachable'
  | 'self-owned'
  | 'weakly held'
  | 'in cycle'
  | 'held by cycle'
  | 'lost'
  | 'held by lost'
  | 'inherited'
  | 'runtime'
  | 'ignored'
  | 'garbage';

export interface Total {
  count: number;
  bytes: number;
}

export type Amounts<Names extends string> = Record<`${Names}_${keyof Total}`, number>;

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
  repeats?: number;
  // Edges of a very long path that were left out before this one.
  skipped?: number;
  // "Keeper.orchard"
  label: string;
  // Whether the field has a name, and not only an offset.
  named: boolean;
  // It leads through a word that only looks like a pointer.
  guess?: boolean;
  fromClosure: boolean;
  // The captured variable, if it has a name. Its closure is `from`, or lies inside it.
  capture: string;
  // For a closure that lies inside `from`: "Button.on_click".
  closureField?: string;
}

// One way to break a cycle.
export interface Remedy {
  remedy: 'weaken' | 'release' | 'none';
  weaken: Link;
  weakenIndex: number;
  advice: string;
  // Of the field to weaken; the file is empty if that is not known.
  declared: Position;
}

export interface Cycle extends Remedy {
  edges: Link[];
  length: number;
  likely: boolean;
  alternatives: Remedy[];
  stack: number;
}

// Where a finding comes from.
export interface Provenance {
  // With `mark`, it is the mark that followed, and no test.
  tests: { name: string; count: number; mark?: true }[];
  // How many were made while several tests ran.
  in_parallel_tests: number;
  // The path of the library that allocated it; empty if it is the program's.
  library: string;
  // Why it is harmless, if it is known to be.
  known_reason: string;
}

export interface CycleGroup extends Cycle, Provenance {
  count: number;
  blocks: number;
  bytes: number;
  example: Example;
}

export interface LostPart extends Total {
  category: Category;
  stack: number;
  // Of each, if they have neither a stack nor a type.
  block_size?: number;
}

export interface LostGroup extends LostPart, Provenance {
  structures: number;
  parts: LostPart[];
  unreleased: number;
  unpaired_retains: number[];
  example: Example;
}

// Objects that outlived a call of heapscope_expect_freed.
export interface OverdueGroup extends Total, Provenance {
  blocks: number;
  type: Name;
  path: Link[];
  stack: number;
  // The stack of that call.
  expectation: number;
  example: Example;
}

export interface LeaksAnswer extends Amounts<'leaked' | 'suppressed' | 'reachable'> {
  // Why there is no verdict; empty if there is one.
  refusal: string;
  stacks: StackTable;
  cycles: CycleGroup[];
  lost: LostGroup[];
  // For each lost group, a call that tells it from others of the same type and site; empty if there are none.
  through: string[];
  overdue: OverdueGroup[];
  self_owned: (Total & { blocks: number; edges: Link[]; pointer: Link; example: Example })[];
  weakly_held: (Total & { type: Name; holder: Link; example: Example })[];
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
  // The first few holders of its example, if its parent has no edge to that.
  sharers: string[];
  // Its example is reached by a word that only looks like a pointer.
  guess: boolean;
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
  header_size: number;
  fields: Field[];
  gaps: { offset: number; size: number; header: boolean }[];
}

export interface ObjectDetail {
  id: number;
  stack: number;
  blockSize: number;
  // It was found in the heap, so its requested size is unknown.
  walked?: true;
  // Indexes into `layouts` and `cycles`.
  layout?: number;
  cycle?: number;
  counts?: { strong: number; unowned: number; weak: number; owners: number; state: string };
  // From a root. `skipped` edges are left out after the first.
  path: Edge[];
  skipped: number;
  guess: boolean;
  holders: Bundle[];
  held: Bundle[];
  omittedHolders: number;
  omittedHeld: number;
}

export interface ObjectsAnswer {
  stacks: StackTable;
  nodes: GraphNode[];
  layouts: Layout[];
  // The stack of each allocated the holder of the field to weaken.
  cycles: Cycle[];
  objects: ObjectDetail[];
}

export interface CountEvent {
  event: string;
  time_ns: number;
  change: number;
  // Afterwards.
  count: number;
  unpaired: number;
  stack: number;
}

export interface HistoriesAnswer {
  stacks: StackTable;
  histories: { node: number; retains: number; releases: number; omitted: number; events: CountEvent[] }[];
}

export type Turnover = Amounts<'born' | 'freed' | 'net'>;

export interface Owner {
  name: string;
  type: Name;
  path: Link[];
  guess: boolean;
  net_bytes: number;
  net_entries: number;
  stack: number;
}

export interface Generation extends Turnover {
  name: string;
  from: number;
  to: number;
  types: (Turnover & { type: Name })[];
  stacks: (Turnover & { stack: number })[];
  // For each stack, a call that tells it from others of the same site; empty if there are none.
  through: string[];
  // False unless it ends in a snapshot.
  hasOwners: boolean;
  owners: Owner[];
  // The earlier generation from whose start the owners are counted, for want of a snapshot in between.
  owners_since?: string;
}

export interface GrowthAnswer {
  stacks: StackTable;
  generations: Generation[];
  steady: (Owner & { generations: number })[];
  notes: string[];
}

export interface Account {
  process: number;
  name: string;
  time: number;
  // The one that `heapscope resident` shows.
  usual: boolean;
  resident_bytes: number;
  swapped_bytes: number;
  lazily_freed_bytes: number;
  cause: string;
  rows: {
    use: string;
    label: string;
    bytes: number;
    parts: (Total & { name: string; mapped_bytes?: number; stack?: number })[];
  }[];
  survivors: (Total & { site: string; pinned_bytes: number; stack: number })[];
  calls: (Total & { call: string; site: string; stack: number })[];
}

export interface ResidentAnswer {
  stacks: StackTable;
  accounts: Account[];
  omitted: number;
}
