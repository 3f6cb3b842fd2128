import type { ActivityAnswer } from '../data/answers';
import { framesOf } from './stacks';
import type { Frame } from './stacks';

export interface Caller {
  category: number;
  frame?: Frame;
  weight: number;
}

// Sums the sites' weights by category and responsible line, heaviest first.
export function sumCallers({ sites, stacks, categories }: ActivityAnswer, weights: Float64Array): Caller[] {
  const frames = framesOf(stacks);
  const callers = new Map<string, Caller>();
  weights.forEach((weight, site) => {
    if (weight === 0) return;
    const category = sites.category[site];
    const frame: Frame | undefined = frames[sites.caller[site]];
    const key =
      categories[category].kind === 'type' || frame?.line
        ? `${category} ${frame?.symbol} ${frame?.line}`
        : String(category);
    const caller = callers.get(key) ?? { category, frame, weight: 0 };
    caller.weight += weight;
    callers.set(key, caller);
  });
  return [...callers.values()].sort((a, b) => b.weight - a.weight);
}
