import { useMemo, useState } from 'react';

import type { Block, BlocksAnswer } from '../data/answers';
import { served, useAnswer } from '../data/ask';
import { count, counted, duration, inBlocks, instant, whole } from '../model/format';
import { threadName, useMeasure, useScope } from '../model/scope';
import type { Scope } from '../model/scope';
import { responsibleOf, stackOf } from '../model/stacks';
import { isAliveAt, MEASURES, noFigures, sumGroups } from '../model/sums';
import type { Measure } from '../model/sums';
import { Bytes, CategoryName, Choice, Empty, Footnote, Link, Missing } from '../parts/controls';
import { AllocationStack, Responsible } from '../parts/stack';
import { Table, useSorted } from '../parts/table';
import type { Column } from '../parts/table';

function blocksIn(
  { blocks, categories }: BlocksAnswer,
  { trace, range, process, thread }: Scope,
  name: string,
  measure: Measure,
): Block[] {
  return blocks.filter((block) => {
    if (!block.slices) return true;
    const [born, until] = block.slices;
    const inRange = born >= range.from && born < range.to;
    const fits = {
      all: inRange,
      persistent: inRange && until >= range.to,
      transient: inRange && until < range.to,
      peak: isAliveAt(range.peak, born, until),
    };
    return (
      whole(categories[block.category].name) === name &&
      fits[measure] &&
      (thread ?? block.thread) === block.thread &&
      (process === undefined || process === trace.threads[block.thread].process)
    );
  });
}

function columnsFor({ stacks }: BlocksAnswer, { trace }: Scope): Column<Block>[] {
  const thread = (block: Block): string => threadName(trace, block.thread);
  return [
    {
      key: 'time',
      title: 'Timestamp',
      width: 120,
      numeric: true,
      order: ({ time }) => time,
      cell: ({ time }) => instant(time, trace.duration / 1e5),
    },
    {
      key: 'size',
      title: 'Size',
      width: 96,
      numeric: true,
      order: (block) => block.size,
      cell: (block) => <Bytes value={block.size} />,
    },
    {
      key: 'lifetime',
      title: 'Lifetime',
      width: 110,
      numeric: true,
      order: ({ lifetime }) => lifetime ?? Number.MAX_VALUE,
      cell: ({ lifetime }) => (lifetime === undefined ? <span className="muted">not freed</span> : duration(lifetime)),
    },
    {
      key: 'thread',
      title: 'Thread',
      width: 170,
      order: thread,
      cell: (block) => <span className="symbol">{thread(block)}</span>,
    },
    { key: 'caller', title: 'Responsible Caller', cell: ({ stack }) => <Responsible frame={responsibleOf(stacks, stack)} /> },
  ];
}

export function Blocks({ name }: { name: string }): JSX.Element {
  const scope = useScope();
  const { activity, range, sums, process, thread } = scope;
  const measure = useMeasure();
  const [from, to, peak] = [range.from, range.to, range.peak].map((moment) => activity.events[moment]);
  const reply = useAnswer('blocks', { process, thread, from, to, peak, category: name, show: measure });
  const answer = reply.waiting && !scope.trace.growing ? undefined : reply.value;
  const [chosen, setChosen] = useState<Block>();

  const id = activity.categories.findIndex((category) => whole(category.name) === name);
  const figures = useMemo(
    () => sumGroups(sums, (site) => (activity.sites.category[site] === id ? 0 : undefined)).get(0) ?? noFigures(),
    [activity, sums, id],
  );
  const listed = useMemo(() => (answer ? blocksIn(answer, scope, name, measure) : []), [answer, scope, name, measure]);
  const columns = useMemo(() => (answer ? columnsFor(answer, scope) : []), [answer, scope]);
  const [rows, sorting] = useSorted(listed, columns, 'size');
  const selected = chosen !== undefined && rows.includes(chosen) ? chosen : rows[0];
  const blocks = figures[measure].count;
  const rest = served ? 'Narrow the range to see others.' : '`heapscope view` lists those of any range.';

  return (
    <>
      <div className="toolbar">
        <span className="crumbs">
          <Link to={{ category: undefined, sort: undefined }}>Statistics</Link>
          <strong>
            <CategoryName category={activity.categories[id] ?? { name: [name], kind: 'other' }} />
          </strong>
        </span>
        <span className="muted figures">
          {inBlocks(figures[measure])}
        </span>
        <span className="spring" />
        <Link to={{ view: 'tree', category: name }} className="figures">
          Its call tree
        </Link>
        <Choice label="Blocks" setting="show" choices={MEASURES} />
      </div>
      {!answer ? (
        <Missing reply={reply} />
      ) : rows.length === 0 ? (
        <Empty
          title="No blocks to list"
          why={
            blocks === 0
              ? 'This category has no such blocks in the range.'
              : `Only the largest blocks of a category are listed, and none of them lies in this range. ${rest}`
          }
        />
      ) : (
        <div className="split">
          <Table label="Blocks" {...{ columns, rows, sorting, selected }} onSelect={setChosen} />
          <aside>
            <AllocationStack stack={stackOf(answer.stacks, selected.stack)} />
          </aside>
        </div>
      )}
      <Footnote
        lines={[
          rows.length > 0 &&
            rows.length < blocks &&
            `Listing ${count(rows.length)} of ${counted(blocks, 'block')}, the largest first. ${rest}`,
        ]}
      />
    </>
  );
}
