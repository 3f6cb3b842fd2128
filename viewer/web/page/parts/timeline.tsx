import { scaleLinear } from 'd3-scale';
import { useMemo, useState } from 'react';
import type { KeyboardEvent, PointerEvent } from 'react';

import type { Flag, Snapshot } from '../data/answers';
import { served } from '../data/ask';
import { adjust, go, usePlace } from '../data/location';
import type { Change } from '../data/location';
import { count, counted, instant, parseDuration, short, size, whole } from '../model/format';
import { abridge } from '../model/names';
import { isExitOfChild, useScope } from '../model/scope';
import { nearestMoment } from '../model/sums';
import { Link, Swatch } from './controls';
import { useExtent } from './hooks';
import { CHART, ratesOf, TimelineChart } from './timeline_chart';
import type { Resident } from './timeline_chart';

const GRIP = 5;
const LONGEST_IN_LEGEND = 32;
// Resident memory shares the heap's axis. At more than this many times the heap, it is drawn only on request.
const FLATTENING_RATIO = 10;

function TimeField({
  label,
  time,
  step,
  onChange,
}: {
  label: string;
  time: number;
  step: number;
  onChange: (time: number) => void;
}): JSX.Element {
  const text = instant(time, step);
  function commit(input: HTMLInputElement): void {
    const typed = parseDuration(input.value);
    if (input.value !== text && typed !== undefined) onChange(typed);
    input.value = text;
  }
  return (
    <input
      key={text}
      className="time"
      aria-label={label}
      title={`${label}, such as 1.5 s or 200 ms`}
      defaultValue={text}
      onBlur={(event) => commit(event.target)}
      onKeyDown={(event) => event.key === 'Enter' && commit(event.currentTarget)}
    />
  );
}

function Readout({
  moment,
  left,
  rates,
  resident,
}: {
  moment: number;
  left: number;
  rates: number[];
  resident?: Resident;
}): JSX.Element {
  const {
    activity: { moments, categories },
    curves,
  } = useScope();
  const time = moments[moment];
  return (
    <div className="readout" style={{ left }}>
      <div>
        <strong>Live at {instant(time, (moments[moments.length - 1] - moments[0]) / 500)}</strong>
        <strong>{size(curves.live[moment])}</strong>
      </div>
      {curves.bands.map(
        ({ category, live }, band) =>
          live[moment] > 0 && (
            <div key={category}>
              <span>
                <Swatch colour={`var(--band-${band})`} />
                {short(categories[category].name)}
              </span>
              <span>{size(live[moment])}</span>
            </div>
          ),
      )}
      {resident && (
        <div className="muted">
          <span>Resident</span>
          <span>{size(resident.bytes[nearestMoment(resident.times, time)])}</span>
        </div>
      )}
      <div className="muted">
        <span>Allocations a second</span>
        <span>{count(rates[Math.max(moment - 1, 0)])}</span>
      </div>
    </div>
  );
}

export function Timeline(): JSX.Element {
  const { trace, activity, curves, range, narrowed, process } = useScope();
  const place = usePlace();
  const { moments } = activity;
  const last = moments.length - 1;
  const [ref, { width }] = useExtent();
  const [drag, setDrag] = useState<{ anchor: number; head: number }>();
  const [hover, setHover] = useState<number>();

  const x = useMemo(
    () =>
      scaleLinear()
        .domain([moments[0], moments[last]])
        .range([CHART.left, width - CHART.right]),
    [moments, last, width],
  );
  const rates = useMemo(() => ratesOf(moments, curves.allocations), [moments, curves]);
  const resident = activity.resident.find((curve) => curve.process === (process ?? -1));
  const highestResident = Math.max(...(resident?.bytes ?? []), 0);
  const [wantsResident, setWantsResident] = useState<boolean>();
  const showsResident = wantsResident ?? highestResident <= FLATTENING_RATIO * Math.max(...curves.live);
  const isSummed = process === undefined && trace.processes.length > 1;
  const [flags, exits] = useMemo(() => {
    const isInSight = (flag: Flag): boolean =>
      (process ?? flag.process) === flag.process && flag.time >= moments[0] && flag.time <= moments[last];
    const isGathered = (snapshot: Snapshot): boolean => process === undefined && isExitOfChild(trace, snapshot);
    // A snapshot also makes a mark of its name.
    const taken = new Set(trace.snapshots.map((flag) => `${flag.process} ${flag.name}`));
    const marks = trace.marks.filter((flag) => isInSight(flag) && !taken.has(`${flag.process} ${flag.name}`));
    const snapshots = trace.snapshots.filter(isInSight);
    return [
      [...snapshots.filter((snapshot) => !isGathered(snapshot)), ...marks].sort((a, b) => a.time - b.time),
      snapshots.filter(isGathered),
    ];
  }, [trace, process, moments, last]);

  const [from, to] = drag
    ? [Math.min(drag.anchor, drag.head), Math.max(drag.anchor, drag.head)]
    : [range.from, range.to];
  const selected = from > 0 || to < last;
  const step = (moments[last] - moments[0]) / 500;
  const span = (first: number, end: number): Change => ({
    from: first > 0 && moments[first],
    to: end < last && moments[end],
  });
  const pointerX = (event: PointerEvent): number => event.clientX - event.currentTarget.getBoundingClientRect().left;
  const momentAt = (event: PointerEvent): number => nearestMoment(moments, x.invert(pointerX(event)));
  const peak = curves.live.indexOf(Math.max(...curves.live));

  function onPointerDown(event: PointerEvent): void {
    if (event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    const near = (moment: number): boolean => selected && Math.abs(x(moments[moment]) - pointerX(event)) <= GRIP;
    const head = momentAt(event);
    setDrag({ anchor: near(from) ? to : near(to) ? from : head, head });
  }

  function onPointerUp(event: PointerEvent): void {
    if (!drag) return;
    // The last move may not have been rendered yet, so `drag.head` can be behind.
    const [first, end] = [drag.anchor, momentAt(event)].sort((a, b) => a - b);
    if (first < end || place.from || place.to) go(first < end ? span(first, end) : span(0, last));
    setDrag(undefined);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.altKey || (event.key !== 'ArrowLeft' && event.key !== 'ArrowRight')) return;
    const move = event.key === 'ArrowLeft' ? -1 : 1;
    if (event.shiftKey) adjust(span(Math.max(Math.min(from + move, to - 1), 0), to));
    else adjust(span(from, Math.min(Math.max(to + move, from + 1), last)));
    event.preventDefault();
  }

  return (
    <section className="timeline" aria-label="Timeline">
      <div className="toolbar">
        <div className="legend">
          <label
            className="toggle"
            title={isSummed ? 'Memory that several processes share counts once for each' : undefined}
          >
            <input type="checkbox" checked={showsResident} onChange={() => setWantsResident(!showsResident)} />
            <i className="key resident" />
            Resident{isSummed && ', summed'}
            {!showsResident && `: up to ${size(highestResident)}`}
          </label>
          <span>
            <i className="key rate" />
            Allocation rate
          </span>
          {exits.length > 0 && (
            <span>
              <i className="key exits" />
              {counted(exits.length, 'exit')}
            </span>
          )}
          {curves.bands.map(({ category }, band) => (
            <Link
              key={category}
              to={{ view: 'statistics', category: whole(activity.categories[category].name) }}
              title={whole(activity.categories[category].name)}
            >
              <Swatch colour={`var(--band-${band})`} />
              {abridge(short(activity.categories[category].name), LONGEST_IN_LEGEND)}
            </Link>
          ))}
        </div>
        <TimeField
          label="Start of the range"
          time={moments[from]}
          step={step}
          onChange={(time) => go({ from: time })}
        />
        –
        <TimeField label="End of the range" time={moments[to]} step={step} onChange={(time) => go({ to: time })} />
        <button
          title="End the range at the highest point, and show what is alive there"
          onClick={() =>
            go({ ...span(0, Math.max(peak, 1)), show: 'peak', ...(!place.view && { view: 'statistics' }) })
          }
        >
          Go to peak
        </button>
        {served && (
          <button
            disabled={!selected}
            title="Show the range in finer detail"
            onClick={() => go({ zoom: `${moments[from]}-${moments[to]}`, from: undefined, to: undefined })}
          >
            Zoom in
          </button>
        )}
        <button disabled={!narrowed} onClick={() => go({ from: undefined, to: undefined, zoom: undefined })}>
          Whole run
        </button>
      </div>
      <div className="plot" ref={ref}>
        {width > 0 && (
          <svg
            width={width}
            height={CHART.height}
            tabIndex={0}
            role="group"
            onKeyDown={onKeyDown}
            aria-label="Live bytes over time. Drag to choose a range. The arrow keys move its end, and with Shift its start."
            onPointerDown={onPointerDown}
            onPointerLeave={() => setHover(undefined)}
            onPointerCancel={() => setDrag(undefined)}
            onPointerMove={(event) => {
              setHover(momentAt(event));
              if (drag) setDrag({ anchor: drag.anchor, head: momentAt(event) });
            }}
            onPointerUp={onPointerUp}
          >
            <TimelineChart
              {...{ width, x, moments, curves, rates, flags, exits }}
              resident={showsResident ? resident : undefined}
            />
            {selected && from < to && (
              <g className="selection">
                <rect className="veil" x={CHART.left} width={x(moments[from]) - CHART.left} height={CHART.bottom} />
                <rect
                  className="veil"
                  x={x(moments[to])}
                  width={x(moments[last]) - x(moments[to])}
                  height={CHART.bottom}
                />
                {[from, to].map((edge) => (
                  <g key={edge} transform={`translate(${x(moments[edge])},0)`}>
                    <line y2={CHART.bottom} />
                    <rect className="handle" x={-2.5} y={50} width={5} height={22} rx={2} />
                    <rect className="grip" x={-GRIP} width={2 * GRIP} height={CHART.bottom} />
                  </g>
                ))}
              </g>
            )}
            {hover !== undefined && hover <= last && (
              <line className="cursor" x1={x(moments[hover])} x2={x(moments[hover])} y1={CHART.top} y2={CHART.bottom} />
            )}
          </svg>
        )}
        {hover !== undefined && hover <= last && !drag && (
          <Readout
            moment={hover}
            rates={rates}
            resident={resident}
            left={x(moments[hover]) + (x(moments[hover]) > width - 330 ? -314 : 14)}
          />
        )}
      </div>
    </section>
  );
}
