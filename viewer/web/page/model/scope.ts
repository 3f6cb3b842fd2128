import { createContext, useContext, useMemo } from 'react';

import type { ActivityAnswer, Snapshot, TraceAnswer } from '../data/answers';
import { oneOf, usePlace, wholeNumber } from '../data/location';
import { instant } from './format';
import { chosenLanes, MEASURES, rangeOf, sumCurves, sumSites } from './sums';
import type { Curves, Measure, Range, SiteFigures } from './sums';

// The part of the trace that the timeline and the pickers choose, summed once for all views.
export interface Scope {
  trace: TraceAnswer;
  activity: ActivityAnswer;
  process?: number;
  thread?: number;
  lanes: boolean[];
  curves: Curves;
  range: Range;
  // Whether the range is less than the whole trace.
  narrowed: boolean;
  sums: SiteFigures;
}

export const CurrentScope = createContext<Scope | undefined>(undefined);

export function useScope(): Scope {
  return useContext(CurrentScope) as Scope;
}

export function useScopeOf(trace: TraceAnswer, activity: ActivityAnswer): Scope {
  const place = usePlace();
  const [process, thread, from, to] = [place.process, place.thread, place.from, place.to].map(wholeNumber);
  const zoomed = place.zoom !== undefined;
  const lanes = useMemo(() => chosenLanes(activity, process, thread), [activity, process, thread]);
  const curves = useMemo(() => sumCurves(activity, lanes), [activity, lanes]);
  return useMemo(() => {
    const range = rangeOf(activity.moments, curves.live, from, to);
    const narrowed = zoomed || range.from > 0 || range.to < activity.moments.length - 1;
    return { trace, activity, process, thread, lanes, curves, range, narrowed, sums: sumSites(activity, lanes, range) };
  }, [trace, activity, process, thread, lanes, curves, from, to, zoomed]);
}

export function useMeasure(): Measure {
  return oneOf(usePlace().show, MEASURES);
}

export const UNITS = [
  ['bytes', 'Bytes'],
  ['count', 'Count'],
] as const;

export function useUnit(): 'bytes' | 'count' {
  return oneOf(usePlace().unit, UNITS);
}

export function processName(trace: TraceAnswer, process: number): string {
  return `${trace.processes[process].name} (${trace.processes[process].pid})`;
}

// A mark, snapshot or account has this one time in every view.
export const timeIn = (trace: TraceAnswer, time: number): string => instant(time, trace.duration / 100);

// A forking server has hundreds of these, which would bury the snapshots that someone asked for.
export function isExitOfChild(trace: TraceAnswer, { atExit, process }: Snapshot): boolean {
  return atExit && process !== trace.mainProcess;
}

export function threadName(trace: TraceAnswer, thread: number): string {
  if (thread < 0) return 'Other threads';
  const { name, tid } = trace.threads[thread];
  return name ? `${name} (${tid})` : `Thread ${tid}`;
}

// The colour of a category in the timeline, if it has one.
export function bandColour({ curves }: Scope, category: number): string | undefined {
  const band = curves.bands.findIndex((candidate) => candidate.category === category);
  return band < 0 ? undefined : `var(--band-${band})`;
}
