import { useMemo } from 'react';

import type { Category } from '../data/answers';
import { adjust, go, usePlace } from '../data/location';
import { sumCallers } from '../model/callers';
import type { Caller } from '../model/callers';
import { counted, matches, short, whole } from '../model/format';
import { bandColour, useMeasure, useScope } from '../model/scope';
import { MEASURES, sumAll, sumGroups } from '../model/sums';
import type { Figures, Measure } from '../model/sums';
import { Bar, Bytes, CategoryName, Choice, Count, Empty, Footnote, Link, Search, Swatch } from '../parts/controls';
import { Table, useSorted } from '../parts/table';
import type { Column } from '../parts/table';
import { Blocks } from './blocks';

interface Row extends Figures {
  category: Category;
  colour?: string;
  // For a type: who allocates it, heaviest first.
  callers?: Caller[];
  // The row that sums all others.
  total?: boolean;
}

const USUAL_ORDER: Record<Measure, string> = {
  all: 'peak-bytes',
  persistent: 'persistent-bytes',
  transient: 'transient-count',
  peak: 'peak-bytes',
};

export function NothingInRange({ measure }: { measure: Measure }): JSX.Element {
  const { sums, narrowed, trace } = useScope();
  if (trace.allocations === 0)
    return <Empty title="No allocations" why={`${['The trace holds none', ...trace.unseen].join('; ')}.`} />;
  if (sumAll(sums).all.count === 0) {
    return (
      <Empty
        title="No allocations here"
        why="Nothing was allocated in this range by the chosen processes and threads."
      />
    );
  }
  const where = narrowed ? 'the range' : 'the run';
  const why = {
    all: 'This category has no blocks here.',
    persistent: `Every block was freed by the end of ${where}.`,
    transient: `No block was freed by the end of ${where}.`,
    peak: `None of the blocks was alive at the highest point of ${where}.`,
  };
  return (
    <Empty title="No such blocks" why={why[measure]}>
      <Link to={{ show: undefined }}>Show all allocations</Link>
    </Empty>
  );
}

function figure(measure: Measure, unit: 'bytes' | 'count', title: string, width: number): Column<Row> {
  return {
    key: `${measure}-${unit}`,
    title,
    width,
    numeric: true,
    hint: MEASURES.find(([key]) => key === measure)?.[2],
    cell: (row) => (unit === 'bytes' ? <Bytes value={row[measure].bytes} /> : <Count value={row[measure].count} />),
    order: (row) => row[measure][unit],
  };
}

function columnsFor(mostBytes: number): Column<Row>[] {
  return [
    {
      key: 'category',
      title: 'Category',
      hint: 'The type, else the responsible function',
      order: (row) => short(row.category.name),
      cell: ({ category, colour, total, callers = [] }) => (
        <>
          <Swatch colour={colour} />
          {total ? (
            short(category.name)
          ) : (
            <Link to={{ category: whole(category.name), sort: undefined }}>
              <CategoryName category={category} />
            </Link>
          )}
          {callers[0]?.frame && (
            <span className="module">
              from {short(callers[0].frame.name)}
              {callers.length > 1 && ` and ${counted(callers.length - 1, 'other line')}`}
            </span>
          )}
        </>
      ),
    },
    figure('peak', 'bytes', 'At Peak', 96),
    figure('persistent', 'bytes', 'Persistent Bytes', 136),
    figure('persistent', 'count', '# Persistent', 112),
    figure('transient', 'count', '# Transient', 112),
    figure('all', 'bytes', 'Total Bytes', 104),
    figure('all', 'count', '# Total', 112),
    {
      key: 'share',
      title: 'Persistent / Total',
      width: 150,
      hint: 'Dark: persistent bytes. Pale: transient bytes.',
      cell: (row) => !row.total && <Bar share={row.all.bytes / mostBytes} inner={row.persistent.bytes / mostBytes} />,
    },
  ];
}

function Categories(): JSX.Element {
  const scope = useScope();
  const { activity, sums } = scope;
  const { search, node } = usePlace();
  const measure = useMeasure();
  const all = useMemo(() => {
    const callers = activity.categories.map((): Caller[] => []);
    for (const caller of sumCallers(activity, sums[measure].bytes)) {
      if (activity.categories[caller.category].kind === 'type') callers[caller.category].push(caller);
    }
    return [...sumGroups(sums, (site) => activity.sites.category[site])].map(
      ([id, figures]): Row => ({
        ...figures,
        category: activity.categories[id],
        colour: bandColour(scope, id),
        callers: callers[id],
      }),
    );
  }, [scope, activity, sums, measure]);
  const wanted = useMemo(
    () => all.filter((row) => row[measure].count > 0 && matches(row.category.name, search)),
    [all, measure, search],
  );
  const columns = useMemo(() => columnsFor(Math.max(...all.map((row) => row.all.bytes), 1)), [all]);
  const [sorted, sorting] = useSorted(wanted, columns, USUAL_ORDER[measure]);
  const rows = useMemo(
    (): Row[] => [
      { ...sumAll(sums), category: { name: ['All Heap Allocations'], kind: 'other' }, total: true },
      ...sorted,
    ],
    [sums, sorted],
  );
  return (
    <>
      <div className="toolbar">
        <Choice label="Blocks" setting="show" choices={MEASURES} />
        <span className="spring" />
        <Search label="Find a category" />
      </div>
      {wanted.length > 0 ? (
        <Table
          label="Categories"
          {...{ columns, rows, sorting }}
          rowClass={(row) => (row.total ? 'total' : undefined)}
          selected={rows.find((row) => whole(row.category.name) === node)}
          onSelect={(row) => adjust({ node: whole(row.category.name) })}
          onOpen={(row) => row.total || go({ category: whole(row.category.name), sort: undefined })}
        />
      ) : search ? (
        <Empty title="No match" why={`No category here has “${search}” in its name.`} />
      ) : (
        <NothingInRange measure={measure} />
      )}
      <Footnote lines={activity.merged} />
    </>
  );
}

export function Statistics(): JSX.Element {
  const { category } = usePlace();
  return category === undefined ? <Categories /> : <Blocks key={category} name={category} />;
}
