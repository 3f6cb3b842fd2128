import { hash, whole } from './format';
import { systemTest } from './stacks';
import type { Frame } from './stacks';

export interface TreeOptions {
  invert: boolean;
  hideSystem: boolean;
  flatten: boolean;
}

export interface Entry {
  path: Frame[];
  bytes: number;
  count: number;
  // What sizes and sorts the tree.
  weight: number;
  // In a comparison: the weight, negative for the old run.
  change: number;
}

function flattened(path: Frame[]): Frame[] {
  const kept: Frame[] = [];
  for (const frame of path) {
    let earlier = kept.length - 1;
    while (earlier >= 0 && kept[earlier].symbol !== frame.symbol) earlier--;
    if (earlier >= 0) kept.length = earlier;
    kept.push(frame);
  }
  return kept;
}

// `stack` is innermost first, and is used up; the result starts at the root of the tree.
export function pathOf(stack: Frame[], { invert, hideSystem, flatten }: TreeOptions): Frame[] {
  let path = stack.reverse();
  if (hideSystem) {
    const isSystem = systemTest(path);
    path = path.filter((frame) => !isSystem(frame));
  }
  if (flatten) path = flattened(path);
  return invert ? path.reverse() : path;
}

// Finds its children only when they are asked for, so that a click costs what it shows and not the whole tree.
export class CallNode {
  bytes = 0;
  count = 0;
  weight = 0;
  change = 0;
  readonly entries: Entry[] = [];
  private below?: CallNode[];
  private heaviestEntry = -1;

  // The root has neither. `frame` is the heaviest of the function's lines.
  constructor(
    readonly depth = 0,
    readonly parent?: CallNode,
    public frame?: Frame,
  ) {}

  add(entry: Entry): void {
    this.entries.push(entry);
    this.bytes += entry.bytes;
    this.count += entry.count;
    this.weight += entry.weight;
    this.change += entry.change;
    if (this.parent && entry.weight > this.heaviestEntry) {
      this.heaviestEntry = entry.weight;
      this.frame = entry.path[this.depth - 1];
    }
  }

  get hasChildren(): boolean {
    return this.entries.some((entry) => entry.path.length > this.depth);
  }

  // Heaviest first.
  get children(): CallNode[] {
    if (this.below) return this.below;
    const bySymbol = new Map<number, CallNode>();
    for (const entry of this.entries) {
      if (entry.path.length <= this.depth) continue;
      const { symbol } = entry.path[this.depth];
      let child = bySymbol.get(symbol);
      if (!child) bySymbol.set(symbol, (child = new CallNode(this.depth + 1, this)));
      child.add(entry);
    }
    return (this.below = [...bySymbol.values()].sort((a, b) => b.weight - a.weight));
  }

  // From the root's child down to this node.
  get lineage(): CallNode[] {
    const nodes: CallNode[] = this.parent ? [this] : [];
    for (let node = this.parent; node?.parent; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }

  // Names the node in a way that holds for other ranges too.
  get address(): string {
    return this.lineage.map((node) => node.step).join('');
  }

  // As far as the address leads.
  find(address: string): CallNode {
    const steps: string[] = address.match(/.{4}/g) ?? [];
    return steps.reduce(
      (node: CallNode, step, depth) =>
        (node.depth === depth && node.children.find((child) => child.step === step)) || node,
      this,
    );
  }

  get heaviestLeaf(): CallNode {
    let leaf: CallNode = this.children[0] ?? this;
    while (leaf.children.length > 0) leaf = leaf.children[0];
    return leaf;
  }

  private get step(): string {
    return (hash(this.frame ? whole(this.frame.name) + this.frame.module : '') % 36 ** 4).toString(36).padStart(4, '0');
  }
}

export function treeOf(entries: Entry[]): CallNode {
  const root = new CallNode();
  for (const entry of entries) root.add(entry);
  return root;
}
