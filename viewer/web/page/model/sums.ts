import type { ActivityAnswer, Bins } from '../data/answers';
import type { Total } from '../data/snapshot_answers';

export const MEASURES = [
  ['all', 'All', 'Every block allocated in the range'],
  ['persistent', 'Persistent', 'Allocated in the range and not freed by its end'],
  ['transient', 'Transient', 'Allocated and freed in the range'],
  ['peak', 'At peak', 'Alive at the highest point of the range, however old'],
] as const;
export type Measure = (typeof MEASURES)[number][0];

export type Figures = Record<Measure, Total>;
export type SiteFigures = Record<Measure, { bytes: Float64Array; count: Float64Array }>;

// Indexes of moments.
export interface Range {
  from: number;
  to: number;
  peak: number;
}

export interface Curves {
  live: Float64Array;
  // Allocations in each slice.
  allocations: Float64Array;
  // The live bytes of the categories that weigh most on the picture, heaviest first.
  bands: { category: number; live: Float64Array }[];
}

const BAND_COUNT = 7;

export function chosenLanes(activity: ActivityAnswer, process?: number, thread?: number): boolean[] {
  return activity.lanes.map(
    (lane) => (process === undefined || lane.process === process) && (thread === undefined || lane.thread === thread),
  );
}

function runningSum(changes: Float64Array): Float64Array {
  for (let at = 1; at < changes.length; at++) changes[at] += changes[at - 1];
  return changes;
}

export function sumCurves({ cells, sites, moments, categories }: ActivityAnswer, lanes: boolean[]): Curves {
  const length = moments.length;
  const changes: (Float64Array | undefined)[] = new Array(categories.length);
  const live = new Float64Array(length);
  const allocations = new Float64Array(length - 1);
  for (let cell = 0; cell < cells.site.length; cell++) {
    const site = cells.site[cell];
    if (!lanes[sites.lane[site]]) continue;
    const born = cells.born[cell];
    const until = born + cells.span[cell];
    if (born >= 0) allocations[born] += cells.count[cell];
    if (until === born) continue;
    const change = (changes[sites.category[site]] ??= new Float64Array(length));
    change[born + 1] += cells.bytes[cell];
    if (until + 1 < length) change[until + 1] -= cells.bytes[cell];
  }
  const bands = changes.flatMap((change, category) => {
    if (!change) return [];
    const curve = runningSum(change);
    curve.forEach((bytes, moment) => (live[moment] += bytes));
    // A brief spike deserves its colour as much as a low plateau does.
    const weight = curve.reduce((sum, bytes) => sum + bytes) / length + Math.max(...curve) / 2;
    return categories[category].kind === 'other' ? [] : [{ category, live: curve, weight }];
  });
  return { live, allocations, bands: bands.sort((a, b) => b.weight - a.weight).slice(0, BAND_COUNT) };
}

export function nearestMoment(moments: number[], time: number): number {
  return moments.reduce((best, at, index) => (Math.abs(at - time) < Math.abs(moments[best] - time) ? index : best), 0);
}

export function rangeOf(moments: number[], live: Float64Array, fromTime?: number, toTime?: number): Range {
  const last = moments.length - 1;
  const from = Math.min(fromTime === undefined ? 0 : nearestMoment(moments, fromTime), last - 1);
  const to = Math.max(toTime === undefined ? last : nearestMoment(moments, toTime), from + 1);
  let peak = from;
  for (let moment = peak; moment <= to; moment++) if (live[moment] > live[peak]) peak = moment;
  return { from, to, peak };
}

// `born` and `until` are slices.
export const isAliveAt = (moment: number, born: number, until: number): boolean => born < moment && moment <= until;

export function sumSites({ cells, sites }: ActivityAnswer, lanes: boolean[], range: Range): SiteFigures {
  const columns = (): SiteFigures[Measure] => ({
    bytes: new Float64Array(sites.lane.length),
    count: new Float64Array(sites.lane.length),
  });
  const sums = { all: columns(), persistent: columns(), transient: columns(), peak: columns() };
  const add = (into: SiteFigures[Measure], site: number, cell: number): void => {
    into.bytes[site] += cells.bytes[cell];
    into.count[site] += cells.count[cell];
  };
  for (let cell = 0; cell < cells.site.length; cell++) {
    const site = cells.site[cell];
    const born = cells.born[cell];
    if (!lanes[sites.lane[site]]) continue;
    const until = born + cells.span[cell];
    if (isAliveAt(range.peak, born, until)) add(sums.peak, site, cell);
    if (born < range.from || born >= range.to) continue;
    add(sums.all, site, cell);
    add(cells.freed[cell] && until < range.to ? sums.transient : sums.persistent, site, cell);
  }
  return sums;
}

export function noFigures(): Figures {
  const none = (): Total => ({ bytes: 0, count: 0 });
  return { all: none(), persistent: none(), transient: none(), peak: none() };
}

// A site whose group is undefined is left out.
export function sumGroups<Key>(sums: SiteFigures, groupOf: (site: number) => Key | undefined): Map<Key, Figures> {
  const groups = new Map<Key, Figures>();
  for (let site = 0; site < sums.all.count.length; site++) {
    const key = sums.all.count[site] + sums.peak.count[site] > 0 ? groupOf(site) : undefined;
    if (key === undefined) continue;
    const figures = groups.get(key) ?? noFigures();
    groups.set(key, figures);
    for (const [measure] of MEASURES) {
      figures[measure].bytes += sums[measure].bytes[site];
      figures[measure].count += sums[measure].count[site];
    }
  }
  return groups;
}

export function sumAll(sums: SiteFigures): Figures {
  return sumGroups(sums, () => 0).get(0) ?? noFigures();
}

export interface Bin extends Total {
  bin: number;
  blockBytes: number;
}

// From the first bin that holds anything to the last, with the empty ones between.
export function sumBins(bins: Bins, lanes: boolean[], range: Range): Bin[] {
  const sums: Bin[] = Array.from({ length: 65 }, (_, bin) => ({ bin, count: 0, bytes: 0, blockBytes: 0 }));
  bins.bin.forEach((bin, at) => {
    if (!lanes[bins.lane[at]] || bins.slice[at] < range.from || bins.slice[at] >= range.to) return;
    sums[bin].count += bins.count[at];
    sums[bin].bytes += bins.bytes[at];
    sums[bin].blockBytes += bins.bytes[at] + bins.slack[at];
  });
  const used = sums.filter((sum) => sum.count > 0);
  return used.length > 0 ? sums.slice(used[0].bin, used[used.length - 1].bin + 1) : [];
}
