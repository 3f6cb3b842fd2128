import type { ReactNode } from 'react';

import type { StackTable } from '../data/answers';
import { served, useAnswer } from '../data/ask';
import { adjust, oneOf, usePlace, wholeNumber } from '../data/location';
import type { Generation, GrowthAnswer, Owner, Turnover } from '../data/snapshot_answers';
import { Chain, Guess } from '../graph/cycle';
import { timeIn, useScope } from '../model/scope';
import { responsibleOf, stackOf } from '../model/stacks';
import { Bar, Bytes, Choice, Count, Empty, Footnote, Link, Missing, Symbol } from '../parts/controls';
import { AllocationStack, Responsible } from '../parts/stack';
import { Table } from '../parts/table';
import type { Column } from '../parts/table';

const TURNOVER: Column<Turnover>[] = [
  { key: 'born', title: 'Born', width: 96, numeric: true, cell: (row) => <Bytes value={row.born_bytes} /> },
  {
    key: 'freed',
    title: 'Freed',
    hint: 'However old',
    width: 96,
    numeric: true,
    cell: (row) => <Bytes value={row.freed_bytes} />,
  },
  {
    key: 'net',
    title: 'Growth',
    hint: 'Born less freed',
    width: 96,
    numeric: true,
    cell: (row) => <Bytes change value={row.net_bytes} />,
  },
  {
    key: 'blocks',
    title: '# Growth',
    width: 96,
    numeric: true,
    cell: (row) => <Count change value={row.net_count} />,
  },
];

// Snapshots alone tell neither who allocated, nor what was born and freed between them.
function known<Row>(columns: Column<Row>[], hasEvents: boolean): Column<Row>[] {
  return columns.filter(({ key }) => hasEvents || !['site', 'born', 'freed', 'share'].includes(key));
}

function ownerColumns(stacks: StackTable): Column<Owner>[] {
  return [
    {
      key: 'owner',
      title: 'Owner',
      cell: (owner) => (
        <>
          <code className="symbol">{owner.name}</code>
          {owner.guess && <Guess />}
          <span className="muted symbol">
            <Symbol name={owner.type} />
          </span>
        </>
      ),
    },
    { key: 'site', title: 'Allocated In', cell: (owner) => <Responsible frame={responsibleOf(stacks, owner.stack)} /> },
    {
      key: 'net',
      title: 'Growth',
      width: 96,
      numeric: true,
      cell: (owner) => <Bytes change value={owner.net_bytes} />,
    },
    {
      key: 'entries',
      title: 'Entries',
      width: 96,
      numeric: true,
      cell: (owner) => <Count change value={owner.net_entries} />,
    },
  ];
}

function Breakdown({ generation, stacks }: { generation: Generation; stacks: StackTable }): JSX.Element {
  const place = usePlace();
  const { hasEvents } = useScope().trace;
  const { hasOwners, owners, types } = generation;
  const ways = [
    ...(hasOwners ? [['owner', 'By owner'] as const] : []),
    ...(hasEvents ? [['stack', 'By stack'] as const] : []),
    ['type', 'By type'] as const,
  ];
  const by = oneOf(place.by, ways);

  function list<Row>(rows: Row[], columns: Column<Row>[], details?: (row: Row) => ReactNode): JSX.Element {
    const selected = rows[wholeNumber(place.finding) ?? 0] ?? rows[0];
    if (!selected) return <Empty title="No change" why="Nothing grew or shrank in this generation." />;
    return (
      <div className="split">
        <Table
          label="Growth"
          columns={known(columns, hasEvents)}
          {...{ rows, selected }}
          onSelect={(row) => adjust({ finding: rows.indexOf(row) })}
        />
        {details && <aside>{details(selected)}</aside>}
      </div>
    );
  }
  const allocation = ({ stack }: { stack: number }): ReactNode => <AllocationStack stack={stackOf(stacks, stack)} />;

  return (
    <>
      <div className="toolbar">
        <strong className="symbol">{generation.name}</strong>
        <Choice label="Breakdown" setting="by" choices={ways} />
        {!hasOwners && <span className="muted">Owners are known for a generation that ends in a snapshot.</span>}
        {by === 'owner' && generation.owners_since && (
          <span className="muted">Since the start of “{generation.owners_since}”.</span>
        )}
        <span className="spring" />
        {hasEvents && (
          <Link
            to={{ view: 'statistics', from: generation.from, to: generation.to, zoom: undefined, show: 'persistent' }}
          >
            Show its allocations
          </Link>
        )}
      </div>
      {by === 'owner' &&
        list(owners, ownerColumns(stacks), (owner) => (
          <>
            <h3>Path</h3>
            <Chain links={owner.path} />
            {hasEvents && allocation(owner)}
          </>
        ))}
      {by === 'stack' &&
        list(
          generation.stacks,
          [
            {
              key: 'site',
              title: 'Responsible Caller',
              cell: (row) => (
                <Responsible
                  frame={responsibleOf(stacks, row.stack)}
                  through={generation.through[generation.stacks.indexOf(row)]}
                />
              ),
            },
            ...TURNOVER,
          ],
          allocation,
        )}
      {by === 'type' &&
        list(types, [
          { key: 'type', title: 'Type', cell: ({ type }) => <Symbol name={type[0] ? type : ['(unknown type)']} /> },
          ...TURNOVER,
        ])}
    </>
  );
}

function GenerationList({ growth }: { growth: GrowthAnswer }): JSX.Element {
  const { trace } = useScope();
  const { stacks } = growth;
  // Without events, nothing is known after the last snapshot.
  const generations = trace.hasEvents ? growth.generations : growth.generations.slice(0, -1);
  // The first generation is the warm-up and the last the shutdown, so the one before the last says most.
  const selected =
    generations[wholeNumber(usePlace().generation) ?? -1] ?? growth.generations[growth.generations.length - 2];
  const most = Math.max(...generations.map((generation) => generation.born_bytes), 1);
  const columns: Column<Generation>[] = [
    {
      key: 'name',
      title: 'Generation',
      hint: 'Named after the mark that ends it',
      cell: ({ name }) => <span className="symbol">{name}</span>,
    },
    {
      key: 'time',
      title: 'Timestamp',
      width: 110,
      numeric: true,
      cell: ({ to }) => timeIn(trace, to),
    },
    ...TURNOVER,
    {
      key: 'share',
      title: 'Growth / Born',
      width: 190,
      cell: (generation) => <Bar share={generation.born_bytes / most} inner={generation.net_bytes / most} />,
    },
  ];
  return (
    <>
      <div className="upper" style={{ flexBasis: 24 * (generations.length + 1) + 4 }}>
        <Table
          label="Generations"
          rows={generations}
          columns={known(columns, trace.hasEvents)}
          selected={selected}
          onSelect={(row) => adjust({ generation: generations.indexOf(row), finding: undefined })}
        />
      </div>
      <Breakdown generation={selected} stacks={stacks} />
      <Footnote lines={growth.notes} />
    </>
  );
}

export function Generations(): JSX.Element {
  const { trace, process } = useScope();
  const reply = useAnswer('growth', { process: served ? process : undefined });
  if (!reply.value) return <Missing reply={reply} />;
  if (reply.value.generations.length > 1) return <GenerationList growth={reply.value} />;
  const how = trace.growing
    ? 'Press Mark Generation or Snapshot Now above.'
    : 'End one with `heapscope mark PID` or `heapscope snapshot PID`, with `heapscope_mark()` in the program, or by recording with `--snapshot 10s`.';
  return (
    <Empty
      title="No generations"
      why={`Generations show what grew between two marks, and this trace has none. ${how}`}
    />
  );
}
