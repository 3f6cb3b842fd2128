import { scaleLinear } from 'd3-scale';
import type { Scale } from 'd3-scale';
import { area, line } from 'd3-shape';
import { memo } from 'react';

import type { ActivityAnswer, Flag, Snapshot } from '../data/answers';
import { duration, ellipsize, instant, roundCount, roundSize } from '../model/format';
import type { Curves } from '../model/sums';

export const CHART = { left: 62, right: 24, top: 18, liveBottom: 104, rateTop: 108, bottom: 128, height: 145 };

export type Resident = ActivityAnswer['resident'][number];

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

function Flags({ flags, x, width }: { flags: (Flag | Snapshot)[]; x: Scale; width: number }): JSX.Element {
  let taken = -Infinity;
  return (
    <g className="flags">
      {flags.map((flag, index) => {
        const at = x(flag.time);
        if (at - taken < 3) return null;
        taken = at;
        const isSnapshot = 'pause' in flag;
        const pause = isSnapshot && !flag.atExit ? flag.pause : 0;
        const remark = pause > 0 ? `, paused ${duration(pause)}` : '';
        const room = (index + 1 < flags.length ? x(flags[index + 1].time) : width) - at;
        const name = ellipsize(flag.name, 18);
        const text = [name + remark, name].find((label) => room > 14 + 6.5 * label.length);
        return (
          <g key={index} transform={`translate(${at},0)`} className={isSnapshot ? 'snapshot' : 'mark'}>
            <title>{`${isSnapshot ? 'Snapshot' : 'Mark'}: ${flag.name}${remark}`}</title>
            {pause > 0 && (
              <rect
                className="pause"
                y={CHART.top}
                width={Math.min(x(flag.time + pause), width - CHART.right) - at}
                height={CHART.bottom - CHART.top}
              />
            )}
            <line y1={12} y2={CHART.bottom} />
            <path d={isSnapshot ? 'M0,3l5,5l-5,5l-5,-5z' : 'M0,14V3h8l-2,3l2,3H0'} />
            <text x={10} y={12}>
              {text}
            </text>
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
  flags: (Flag | Snapshot)[];
  // Of other processes than the main one. They are only ticks below the heap.
  exits: Flag[];
}

function Chart({ width, x, moments, curves, rates, resident, flags, exits }: Props): JSX.Element {
  const y = scaleLinear()
    .domain([0, 1.04 * Math.max(...curves.live, ...(resident?.bytes ?? []), 1)])
    .range([CHART.liveBottom, CHART.top]);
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
            .y((_, at) => y(resident.bytes[at]))(resident.times)}
        />
      )}
      <path
        className="exits"
        d={[...new Set(exits.map(({ time }) => Math.round(x(time))))].map((at) => `M${at},${CHART.liveBottom}v4`).join('')}
      />
      <Flags flags={flags} x={x} width={width} />
    </>
  );
}

export const TimelineChart = memo(Chart);
