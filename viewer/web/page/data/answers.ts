// The answers that viewer/web/*_answer.cpp write. Times are nanoseconds since the recording began; sizes are bytes.
// Keys in snake_case, and the objects that have them, are those of the commands (docs/json.md).
// Long lists are tables of columns: entry i is made of item i of every array.

export type Name = readonly [whole: string, short?: string];

export type FrameRole = 'program' | 'installed' | 'runtime' | 'merged' | 'thread';

export interface StackTable {
  // A function without a name goes by its module and offset.
  functions: { name: Name; module: string; unnamed?: true }[];
  files: string[];
  locations: [symbol: number, file: number, line: number, role: FrameRole, rank?: number][];
  // Node 0 is the empty stack. The caller of node i is node i - up[i]. `responsible` is the location that the stack is
  // charged to, or -1.
  nodes: { up: number[]; location: number[]; responsible: number[] };
}

export interface Process {
  pid: number;
  name: string;
  command: string;
  running: boolean;
  allocations: number;
  peak: number;
}

// Processes of one program that do the same job, the highest peak first.
export interface Role {
  name: string;
  processes: number[];
}

export interface Flag {
  name: string;
  process: number;
  time: number;
}

export interface Snapshot extends Flag {
  count: number;
  bytes: number;
  // For how long the process stood still.
  pause: number;
  atExit: boolean;
}

export interface TraceAnswer {
  file: string;
  revision: number;
  growing: boolean;
  duration: number;
  allocations: number;
  sampleBytes: number;
  hasRefcounts: boolean;
  hasEvents: boolean;
  hasWalkedBlocks: boolean;
  mainProcess: number;
  // The largest.
  mainSnapshot: number;
  coverage: string;
  unseen: string[];
  processes: Process[];
  roles: Role[];
  threads: { process: number; tid: number; name: string }[];
  marks: Flag[];
  snapshots: Snapshot[];
}

// A process or thread of -1 stands for all that were too small to be kept apart.
export interface Lane {
  process: number;
  thread: number;
}

export interface Category {
  name: Name;
  kind: 'type' | 'function' | 'other';
}

// Bin 0 holds 0 and 1; bin n holds what is above 2^(n-1), up to 2^n.
export interface Bins {
  lane: number[];
  slice: number[];
  bin: number[];
  count: number[];
  bytes: number[];
  // What the allocator added to `bytes`.
  slack: number[];
}

// Slice i lies between moments i and i + 1. See analysis/timeline/activity.h.
export interface ActivityAnswer {
  moments: number[];
  // How many events precede each moment.
  events: number[];
  lanes: Lane[];
  categories: Category[];
  stacks: StackTable;
  // `caller` is the responsible call, among the locations of `stacks`; -1 if it was merged away.
  sites: { lane: number[]; category: number[]; caller: number[]; stack: number[] };
  // A cell's blocks are live until the slice born + span.
  cells: { site: number[]; born: number[]; span: number[]; freed: number[]; count: number[]; bytes: number[] };
  sizes: Bins;
  lifetimes: Bins;
  resident: { process: number; times: number[]; bytes: number[] }[];
  merged: string[];
}

export interface Block {
  category: number;
  thread: number;
  stack: number;
  size: number;
  time: number;
  // Absent if it was never freed.
  lifetime?: number;
  // Only in a file: a server lists just the blocks of the range.
  slices?: [born: number, until: number];
}

export interface BlocksAnswer {
  stacks: StackTable;
  categories: Category[];
  blocks: Block[];
}

export interface SourceFile {
  path: string;
  // Why there are no lines, if there are none.
  problem: string;
  runs: { first: number; lines: string[] }[];
}

export interface SourcesAnswer {
  files: SourceFile[];
}

export type RunFigures = Record<`${'' | 'persistent_' | 'at_peak_'}${'count' | 'bytes'}`, number>;

export interface Compared {
  old: RunFigures;
  new: RunFigures;
}

export interface DiffAnswer {
  files: [string, string];
  total: Compared;
  types: (Compared & { type: Name })[];
  functions: (Compared & { function: string })[];
  // Node 0 is the root, and each node's figures include those of its callees.
  tree: (Compared & { parent: number; name: number })[];
  names: string[];
  notes: string[];
}
