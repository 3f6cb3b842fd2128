import { useMemo } from 'react';

import { usePlace } from '../data/location';
import { pathOf, treeOf } from './call_tree';
import type { CallNode, Entry, TreeOptions } from './call_tree';
import { whole } from './format';
import { threadName, useMeasure, useScope, useUnit } from './scope';
import { frameMatcher, stackOf } from './stacks';
import type { Frame } from './stacks';

export function useTreeOptions(): TreeOptions {
  const { invert, system, flatten } = usePlace();
  return useMemo(() => ({ invert: !!invert, hideSystem: !!system, flatten: !!flatten }), [invert, system, flatten]);
}

// The call tree of the current scope, with the options that the URL names. A search keeps the stacks that match.
export function useCallTree(search?: string): CallNode {
  const { trace, activity, sums } = useScope();
  const { threads, category } = usePlace();
  const options = useTreeOptions();
  const measure = useMeasure();
  const unit = useUnit();

  const pathOfSite = useMemo(() => {
    const heads = activity.lanes.map(
      ({ thread }): Frame => ({
        name: [threadName(trace, thread)],
        module: '',
        file: '',
        line: 0,
        role: 'thread',
        symbol: -2 - thread,
      }),
    );
    const paths = new Map<number, Frame[]>();
    return (site: number): Frame[] => {
      const stack = activity.sites.stack[site];
      let path = paths.get(stack);
      if (!path) paths.set(stack, (path = pathOf(stackOf(activity.stacks, stack), options)));
      return threads ? [heads[activity.sites.lane[site]], ...path] : path;
    };
  }, [trace, activity, options, threads]);

  return useMemo(() => {
    const { bytes, count } = sums[measure];
    const wanted = activity.categories.map(({ name }) => category === undefined || whole(name) === category);
    const isMatch = frameMatcher(search);
    const entries: Entry[] = [];
    count.forEach((blocks, site) => {
      if (blocks === 0 || !wanted[activity.sites.category[site]]) return;
      if (search && !pathOfSite(site).some(isMatch)) return;
      const weight = unit === 'bytes' ? bytes[site] : blocks;
      entries.push({ path: pathOfSite(site), bytes: bytes[site], count: blocks, weight, change: 0 });
    });
    return treeOf(entries);
  }, [activity, sums, measure, unit, category, search, pathOfSite]);
}
