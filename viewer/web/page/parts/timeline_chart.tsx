import { scaleLinear } from 'd3-scale';
import type { Scale } from 'd3-scale';
import { area, line } from 'd3-shape';
import { memo } from 'react';

import type { ActivityAnswer, Flag } from '../data/answers';
import { ellipsize, instant, roundCount, roundSize } from '../model/format';
import type { Curves } from '../model/sums';

export const CHART = { left: 62, right: 62, top: 18, liveBottom: 104, rateTop: 108, bottom: 128, height: 145 };

export type Resident = ActivityAnswer['resident'][number];
export type FlagWithKind = Flag & { kind: 'mark' | 'snapshot' };

export function ratesOf(moments: number[], allocations: Float64Array): number[] {
  // Moments can lie very close together, and a rate over so short a time means nothing.
  const least = (moments[moments.length - 1] - moments[0]) / moments.length;
  return Array.from(allocations, (_, slice) => {
    let [from, to] = [slice, slice + 1];
    while (moments[to] - moments[from] < least)
      [from, to] = [Math.max(from - 1, 0), Math.min(to + 1, moments.length - 1)];
    return (1e9 * allocations.subarray(from, to).reduce((sum, amount) => sum + amount)) / (moments[to] - moments[from]);
  });
}

function Flags({ flags, x, width }: { flags: FlagWithKind[]; x: Scale; width: number }): JSX.Element {
  let taken = -Infinity;
  return (
    <g className="flags">
      {flags.map((flag, index) => {
        const at = x(flag.time);
        const text = ellipsize(flag.name, 18);
        const room = (index + 1 < flags.length ? x(flags[index + 1].time) : width) - at;
        if (at - taken < 3) return null;
        taken = at;
        return (
          <g key={index} transform={`translate(${at},0)`} className={flag.kind}>
            <title>{`${flag.kind === 'mark' ? 'Mark' : 'Snapshot'}: ${flag.name}`}</title>
            <line y1={12} y2={CHART.bottom} />
            <path d={flag.kind === 'mark' ? 'M0,14V3h8l-2,3l2,3H0' : 'M0,3l5,5l-5,5l-5,-5z'} />
            {room > 14 + 6.5 * text.length && (
              <text x={10} y={12}>
                {text}
              </text>
            )}
          </g>
        );
      })}
    </g>
  );
}

interface Props {
  width: number;
  x: Scale;
  moments: number[];
  curves: Curves;
  rates: number[];
  resident?: Resident;
  flags: FlagWithKind[];
}

function Chart({ width, x, moments, curves, rates, resident, flags }: Props): JSX.Element {
  const highestLive = Math.max(...curves.live, 1);
  const highestResident = Math.max(...(resident?.bytes ?? []), 1);
  // A resident size far above the heap would flatten it, so it then gets an axis of its own.
  const ownAxis = highestResident > 3 * highestLive;
  const scale = (top: number): Scale =>
    scaleLinear()
      .domain([0, top * 1.04])
      .range([CHART.liveBottom, CHART.top]);
  const y = scale(ownAxis ? highestLive * 1.15 : Math.max(highestLive, highestResident));
  const yResident = ownAxis ? scale(highestResident) : y;
  const highestRate = Math.max(...rates, 1);

  let floor = new Float64Array(moments.length);
  const layers = [...curves.bands.map((band) => band.live), undefined].map((live) => {
    const below = floor;
    const above = live ? below.map((bytes, at) => bytes + live[at]) : curves.live;
    floor = above;
    return area<number>()
      .x(x)
      .y0((_, at) => y(below[at]))
      .y1((_, at) => y(above[at]))(moments);
  });
  const rateHeight = (rate: number): number => CHART.bottom - ((CHART.bottom - CHART.rateTop) * rate) / highestRate;
  const rateSteps = rates.map((rate, slice) => `V${rateHeight(rate).toFixed(1)}H${x(moments[slice + 1]).toFixed(1)}`);
  const ticks = x.ticks(Math.max(width / 130, 2));
  const right = width - CHART.right;

  return (
    <>
      <g className="axis">
        {y
          .ticks(3)
          .filter(Number.isInteger)
          .map((bytes) => (
            <g key={bytes} transform={`translate(0,${y(bytes)})`}>
              <line x1={CHART.left} x2={right} />
              {bytes > 0 && (
                <text x={CHART.left - 6} dy="0.32em" textAnchor="end">
                  {roundSize(bytes)}
                </text>
              )}
            </g>
          ))}
        {ownAxis &&
          yResident
            .ticks(3)
            .slice(1)
            .map((bytes) => (
              <text key={bytes} x={right + 6} y={yResident(bytes)} dy="0.32em">
                {roundSize(bytes)}
              </text>
            ))}
        <text x={CHART.left - 6} y={CHART.rateTop + 12} textAnchor="end">
          {roundCount(Math.round(highestRate))}/s
        </text>
        <line x1={CHART.left} x2={right} y1={CHART.bottom} y2={CHART.bottom} />
        {ticks.map((time) => (
          <g key={time} transform={`translate(${x(time)},${CHART.bottom})`}>
            <line y2={4} />
            <text y={14} textAnchor="middle">
              {instant(time, ticks[1] - ticks[0] || 1)}
            </text>
          </g>
        ))}
      </g>
      {layers.map((outline, band) => (
        <path key={band} d={outline} fill={band < curves.bands.length ? `var(--band-${band})` : 'var(--band-rest)'} />
      ))}
      <path className="rate" d={`M${CHART.left},${CHART.bottom}${rateSteps.join('')}V${CHART.bottom}z`} />
      {resident && (
        <path
          className="resident"
          d={line<number>()
            .x(x)
            .y((_, at) => yResident(resident.bytes[at]))(resident.times)}
        />
      )}
      <Flags flags={flags} x={x} width={width} />
    </>
  );
}

export const TimelineChart = memo(Chart);
