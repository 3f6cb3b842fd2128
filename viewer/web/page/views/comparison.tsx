import { useCallback, useMemo } from 'react';

import type { Compared, DiffAnswer, Name, RunFigures } from '../data/answers';
import { useAnswer } from '../data/ask';
import { oneOf, usePlace } from '../data/location';
import { treeOf } from '../model/call_tree';
import type { CallNode, Entry } from '../model/call_tree';
import { count, matches, percent, short, signed, size } from '../model/format';
import { UNITS, useUnit } from '../model/scope';
import type { Frame } from '../model/stacks';
import { Bytes, Choice, Count, Empty, Footnote, Missing, Search, Symbol } from '../parts/controls';
import { Flame } from '../parts/flame';
import { Header, Tabs } from '../parts/frame';
import { Table, useSorted } from '../parts/table';
import type { Column } from '../parts/table';

const VIEWS = [
  ['flame', 'Flame Graph'],
  ['functions', 'By Function'],
  ['types', 'By Type'],
] as const;
const COMPARED = [
  ['peak', 'At peak'],
  ['persistent', 'Persistent'],
  ['all', 'All'],
] as const;
const PREFIXES = { peak: 'at_peak_', persistent: 'persistent_', all: '' } as const;
const DEEPEST_CALL = 400;

type Figure = (run: RunFigures) => number;
type Row = Compared & { name: Name };

const runsOf = (row: Compared): RunFigures[] => [row.old, row.new];
const changeIn = (row: Compared, figure: Figure): number => figure(row.new) - figure(row.old);

function rowsOf({ types, functions }: DiffAnswer, view: string): Row[] {
  return view === 'types'
    ? types.map((row) => ({ ...row, name: row.type }))
    : functions.map((row) => ({ ...row, name: [row.function] }));
}

function Amount({ unit, ...amount }: { unit: 'bytes' | 'count'; value: number; change?: boolean }): JSX.Element {
  return unit === 'bytes' ? <Bytes {...amount} /> : <Count {...amount} />;
}

function relativeChange(before: number, after: number): string {
  if (before === after) return '';
  return before === 0 ? 'new' : after === 0 ? 'gone' : signed(after - before, (change) => percent(change, before));
}

// A call is as wide as it is in both runs together, so that what is gone shows as well as what is new.
function differenceTree({ tree, names }: DiffAnswer, figure: Figure): CallNode {
  const frames = names.map(
    (name, symbol): Frame => ({ name: [name], module: '', file: '', line: 0, role: 'program', symbol }),
  );
  const own = tree.map((call) => runsOf(call).map(figure));
  const paths: Frame[][] = [[]];
  tree.forEach(({ parent, name, ...call }, node) => {
    if (node === 0) return;
    const runs = runsOf(call);
    runs.forEach((run, side) => (own[parent][side] -= figure(run)));
    const unused = figure(runs[0]) + figure(runs[1]) === 0;
    paths.push(unused || paths[parent].length === DEEPEST_CALL ? paths[parent] : [...paths[parent], frames[name]]);
  });
  return treeOf(
    own.flatMap(([before, after], node): Entry[] =>
      before + after > 0
        ? [{ path: paths[node], bytes: 0, count: 0, weight: before + after, change: after - before }]
        : [],
    ),
  );
}

function DifferenceFlame({ diff, figure }: { diff: DiffAnswer; figure: Figure }): JSX.Element {
  const format = useUnit() === 'bytes' ? size : count;
  const root = useMemo(() => differenceTree(diff, figure), [diff, figure]);
  const colour = useCallback(({ change, weight }: CallNode): string => {
    const strength = Math.round(100 * Math.sqrt((2 * Math.abs(change)) / (weight + Math.abs(change))));
    return `color-mix(in srgb, var(--flame-${change > 0 ? 'more' : 'less'}) ${strength}%, var(--flame-neutral))`;
  }, []);
  const describe = ({ change, weight }: CallNode): string =>
    `${format((weight - change) / 2)} → ${format((weight + change) / 2)} (${change === 0 ? 'no change' : signed(change, format)})`;
  if (root.weight === 0) return <Empty title="Nothing to compare" why="Neither run has such blocks." />;
  return (
    <>
      <Flame {...{ root, colour, describe }} />
      <Footnote
        lines={['Red grew and blue shrank. A call is as wide as it is in both runs together.', ...diff.notes]}
      />
    </>
  );
}

function Changes({ rows, figure, title }: { rows: Row[]; figure: Figure; title: string }): JSX.Element {
  const { search } = usePlace();
  const unit = useUnit();
  const changed = useMemo(
    () => rows.filter((row) => changeIn(row, figure) !== 0 && matches(row.name, search)),
    [rows, figure, search],
  );
  const columns = useMemo(
    (): Column<Row>[] => [
      { key: 'name', title, order: (row) => short(row.name), cell: (row) => <Symbol name={row.name} /> },
      ...['Before', 'After'].map(
        (side, run): Column<Row> => ({
          key: side.toLowerCase(),
          title: side,
          width: 120,
          numeric: true,
          order: (row) => figure(runsOf(row)[run]),
          cell: (row) => <Amount unit={unit} value={figure(runsOf(row)[run])} />,
        }),
      ),
      {
        key: 'change',
        title: 'Change',
        width: 120,
        numeric: true,
        order: (row) => Math.abs(changeIn(row, figure)),
        cell: (row) => <Amount unit={unit} change value={changeIn(row, figure)} />,
      },
      {
        key: 'relative',
        title: '',
        width: 90,
        numeric: true,
        cell: (row) => relativeChange(figure(row.old), figure(row.new)),
      },
    ],
    [title, figure, unit],
  );
  const [sorted, sorting] = useSorted(changed, columns, 'change');
  if (sorted.length === 0)
    return (
      <Empty
        title="No change"
        why={search ? 'Nothing that changed matches the search.' : 'The two runs are equal in this figure.'}
      />
    );
  return <Table label={title} rows={sorted} {...{ columns, sorting }} />;
}

function Totals({ diff }: { diff: DiffAnswer }): JSX.Element {
  const totals: [string, Figure, typeof size][] = [
    ['Peak', (run) => run.at_peak_bytes, size],
    ['Persistent', (run) => run.persistent_bytes, size],
    ['Allocated', (run) => run.bytes, size],
    ['Allocations', (run) => run.count, count],
  ];
  return (
    <dl className="totals">
      {totals.map(([title, figure, format]) => {
        const [before, after] = runsOf(diff.total).map(figure);
        return (
          <div key={title}>
            <dt>{title}</dt>
            <dd>
              <Amount unit={format === size ? 'bytes' : 'count'} change value={after - before} />{' '}
              <small>{relativeChange(before, after)}</small>
            </dd>
            <dd className="muted">
              {format(before)} → {format(after)}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

export function Comparison(): JSX.Element {
  const place = usePlace();
  const reply = useAnswer('diff');
  const view = oneOf(place.view, VIEWS);
  const measure = oneOf(place.show, COMPARED);
  const unit = useUnit();
  const figure = useCallback((run: RunFigures): number => run[`${PREFIXES[measure]}${unit}`], [measure, unit]);
  const diff = reply.value;
  const rows = useMemo(() => (diff ? rowsOf(diff, view) : []), [diff, view]);
  if (!diff) return <Missing reply={reply} />;
  return (
    <>
      <Header title={diff.files.join(' → ')} />
      <Totals diff={diff} />
      <Tabs views={VIEWS} current={view} />
      <main>
        <div className="toolbar">
          <Choice label="Blocks" setting="show" choices={COMPARED} />
          <Choice label="Weight" setting="unit" choices={UNITS} />
          <span className="spring" />
          <Search label="Find a name" />
        </div>
        {view === 'flame' ? (
          <DifferenceFlame diff={diff} figure={figure} />
        ) : (
          <>
            <Changes rows={rows} figure={figure} title={view === 'types' ? 'Type' : 'Function'} />
            <Footnote lines={diff.notes} />
          </>
        )}
      </main>
    </>
  );
}
