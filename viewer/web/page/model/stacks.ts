import type { FrameRole, Name, StackTable } from '../data/answers';
import { matches } from './format';

export interface Frame {
  name: Name;
  module: string;
  file: string;
  line: number;
  role: FrameRole;
  // A stack shows its frames of the highest rank, and those that have none.
  rank?: number;
  unnamed?: true;
  // The same for all frames of one function.
  symbol: number;
}

const framesByTable = new WeakMap<StackTable, Frame[]>();

// Indexed like `table.locations`.
export function framesOf(table: StackTable): Frame[] {
  let frames = framesByTable.get(table);
  if (!frames) {
    frames = table.locations.map(([symbol, file, line, role, rank]) => ({
      ...table.functions[symbol],
      file: table.files[file],
      line,
      role,
      rank,
      symbol,
    }));
    framesByTable.set(table, frames);
  }
  return frames;
}

// Innermost first.
export function stackOf(table: StackTable, node: number): Frame[] {
  const frames = framesOf(table);
  const stack: Frame[] = [];
  for (let at = node; at !== 0; at -= table.nodes.up[at]) stack.push(frames[table.nodes.location[at]]);
  return stack;
}

export function systemTest(stack: Frame[]): (frame: Frame) => boolean {
  const highest = stack.reduce((most, { rank }) => Math.max(most, rank ?? 0), 0);
  return ({ rank }) => rank !== undefined && rank < highest;
}

export function responsibleOf(table: StackTable, node: number): Frame | undefined {
  return framesOf(table)[table.nodes.responsible[node]];
}

export function frameMatcher(search: string | undefined): (frame: Frame | undefined) => boolean {
  const known = new Map<number, boolean>();
  return (frame) => {
    if (!frame || !search) return false;
    if (!known.has(frame.symbol)) known.set(frame.symbol, matches(frame.name, search));
    return known.get(frame.symbol) as boolean;
  };
}
