import { useMemo } from 'react';
import type { ReactNode } from 'react';

import type { TraceAnswer } from '../data/answers';
import { useAnswer } from '../data/ask';
import { adjust, go, usePlace, wholeNumber } from '../data/location';
import type { Change } from '../data/location';
import type { Example, LeaksAnswer, Provenance, Total } from '../data/snapshot_answers';
import { Advice, Chain, Culprit, heldBy, markedEdge, RingText } from '../graph/cycle';
import { SnapshotPicker } from '../graph/snapshots';
import { amountOf, baseName, counted, inBlocks, size } from '../model/format';
import { useScope } from '../model/scope';
import { responsibleOf, stackOf } from '../model/stacks';
import { Bytes, CategoryName, Count, Empty, Footnote, Link, Missing, Symbol } from '../parts/controls';
import { ProvenanceDetails } from '../parts/provenance';
import { Excerpt } from '../parts/source';
import { AllocationStack, Responsible, SourceLink, Stack } from '../parts/stack';
import { Table, useSorted } from '../parts/table';
import type { Column } from '../parts/table';

interface Row {
  verdict: string;
  leak: boolean;
  object: ReactNode;
  where: ReactNode;
  instances: number;
  held: Total;
  example: Example;
  details: () => ReactNode;
  stack?: number;
  provenance?: Provenance;
}

const inGraph = ({ snapshot, node }: Example): Change => ({ view: 'graph', snapshot, object: node });

export function noLeaksTitle(trace: TraceAnswer): string {
  return trace.hasWalkedBlocks ? 'Nothing found' : 'No leaks';
}

export function noLeaks(trace: TraceAnswer, { suppressed_count: suppressed }: LeaksAnswer): string {
  const beyond = suppressed > 0 ? ' beyond those that are suppressed' : '';
  return trace.hasWalkedBlocks
    ? `No retain cycle and no lost block was found${beyond}, but stale pointers may hide some.`
    : `There is no retain cycle and no lost block${beyond}.`;
}

function rowsOf(leaks: LeaksAnswer): Row[] {
  const { cycles, lost, overdue, self_owned: selfOwned, weakly_held: weaklyHeld, stacks, through } = leaks;
  return [
    ...cycles.map(
      (cycle): Row => ({
        ...cycle,
        verdict: cycle.likely ? 'Likely cycle' : 'Retain cycle',
        leak: true,
        provenance: cycle,
        instances: cycle.count,
        held: heldBy(cycle),
        object: <RingText links={cycle.edges} weaken={markedEdge(cycle)} />,
        where: <Responsible frame={responsibleOf(stacks, cycle.stack)} />,
        details: () => (
          <>
            <Chain links={cycle.edges} weaken={markedEdge(cycle)} />
            <p>
              <Culprit cycle={cycle} />
              <Advice cycle={cycle} /> <SourceLink at={cycle.declared} />
            </p>
            {cycle.declared.file && <Excerpt at={cycle.declared} />}
          </>
        ),
      }),
    ),
    ...lost.map(
      (group, place): Row => ({
        ...group,
        verdict: 'Lost',
        leak: true,
        provenance: group,
        instances: group.structures,
        held: group,
        object: group.block_size ? `Blocks of ${size(group.block_size)}` : <CategoryName category={group.category} />,
        where: <Responsible frame={responsibleOf(stacks, group.stack)} through={through[place]} />,
        details: () => (
          <>
            <p>
              {group.unreleased > 0
                ? `No owner explains ${group.unreleased} of its reference count: a release is missing.`
                : 'No pointer leads here from a root, so it can never be freed.'}
            </p>
            {group.unpaired_retains.map((stack) => (
              <div key={stack}>
                <h3>Retained and never released</h3>
                <Stack stack={stackOf(stacks, stack)} />
              </div>
            ))}
            {group.parts.length > 1 && <h3>Lost with it</h3>}
            <ul className="stack">
              {group.parts.slice(1).map((part, index) => (
                <li key={index}>
                  <span className="weight">{size(part.bytes)}</span>
                  <CategoryName category={part.category} />
                  <Responsible frame={responsibleOf(stacks, part.stack)} nameless />
                </li>
              ))}
            </ul>
          </>
        ),
      }),
    ),
    ...overdue.map(
      (group): Row => ({
        ...group,
        verdict: 'Not freed',
        leak: true,
        provenance: group,
        instances: group.count,
        held: heldBy(group),
        object: <Symbol name={group.path.length > 0 ? group.path[group.path.length - 1].to : group.type} />,
        where: <Responsible frame={responsibleOf(stacks, group.stack)} />,
        details: () => (
          <>
            <p>The program said that this should be freed, but it is still there.</p>
            {group.path.length > 0 && <Chain links={group.path} />}
            <h3>Expected to be freed</h3>
            <Stack stack={stackOf(stacks, group.expectation)} />
          </>
        ),
      }),
    ),
    ...selfOwned.map(
      (group): Row => ({
        ...group,
        verdict: 'Self-owned',
        leak: false,
        instances: group.count,
        held: heldBy(group),
        object: <RingText links={group.edges} />,
        where: <span className="symbol">{group.pointer.label}</span>,
        details: () => (
          <>
            <Chain links={group.edges} />
            <p>
              This is no leak yet, since <code>{group.pointer.label}</code> points there. It is one if the program never
              breaks the loop.
            </p>
          </>
        ),
      }),
    ),
    ...weaklyHeld.map(
      (group): Row => ({
        ...group,
        verdict: 'Weakly held',
        leak: false,
        instances: group.count,
        held: group,
        object: <Symbol name={group.type} />,
        where: <span className="symbol">{group.holder.label}</span>,
        details: () => (
          <>
            <Chain links={[group.holder]} />
            <p>This is no leak: the object is gone, but a weak or unowned reference keeps its memory.</p>
          </>
        ),
      }),
    ),
  ];
}

function whoseText({ provenance }: Row): string {
  const tests = provenance?.tests.filter(({ mark }) => !mark) ?? [];
  const madeIn = tests.length > 1 ? counted(tests.length, 'test') : tests[0]?.name;
  return [baseName(provenance?.library ?? ''), madeIn].filter(Boolean).join(', ');
}

const COLUMNS: Column<Row>[] = [
  {
    key: 'verdict',
    title: 'Verdict',
    width: 116,
    order: (row) => row.verdict,
    cell: (row) => <span className={`badge ${row.leak ? 'danger' : ''}`}>{row.verdict}</span>,
  },
  {
    key: 'object',
    title: 'Leaked Object',
    share: 1.7,
    cell: (row) => <Link to={inGraph(row.example)}>{row.object}</Link>,
  },
  {
    key: 'instances',
    title: '#',
    width: 76,
    numeric: true,
    order: (row) => row.instances,
    cell: (row) => <Count value={row.instances} />,
  },
  {
    key: 'blocks',
    title: 'Blocks',
    width: 90,
    numeric: true,
    order: (row) => row.held.count,
    cell: (row) => <Count value={row.held.count} />,
  },
  {
    key: 'bytes',
    title: 'Size',
    width: 84,
    numeric: true,
    order: (row) => row.held.bytes,
    cell: (row) => <Bytes value={row.held.bytes} />,
  },
  { key: 'where', title: 'Responsible Frame', cell: (row) => row.where },
  {
    key: 'whose',
    title: 'Library or Test',
    share: 0.7,
    order: whoseText,
    cell: (row) => (
      <span className="symbol" title={whoseText(row)}>
        {whoseText(row)}
      </span>
    ),
  },
];

function Findings({ leaks, isChosen }: { leaks: LeaksAnswer; isChosen: boolean }): JSX.Element {
  const { trace } = useScope();
  const all = useMemo(() => rowsOf(leaks), [leaks]);
  const [rows, sorting] = useSorted(all, COLUMNS, '');
  const selected = all[wholeNumber(usePlace().finding) ?? -1] ?? rows[0];
  if (leaks.refusal) return <Empty title="No verdict on leaks" why={`Leaks could not be judged: ${leaks.refusal}.`} />;
  if (!selected && isChosen) {
    const why = `${noLeaks(trace, leaks)} That holds only for this process at the moment of this snapshot.`;
    return <Empty title="Nothing found in this snapshot" why={why} />;
  }
  if (!selected)
    return <Empty title={noLeaksTitle(trace)} why={noLeaks(trace, leaks)} />;
  return (
    <>
      <div className="upper" style={{ flexBasis: 24 * (rows.length + 1) + 4 }}>
        <Table
          label="Leaks"
          columns={all.some(whoseText) ? COLUMNS : COLUMNS.filter(({ key }) => key !== 'whose')}
          {...{ rows, sorting, selected }}
          onSelect={(row) => adjust({ finding: all.indexOf(row) })}
          onOpen={(row) => go(inGraph(row.example))}
        />
      </div>
      <div className="split lower" key={all.indexOf(selected)}>
        <aside>
          <h3>
            {selected.verdict}
            <Link to={inGraph(selected.example)}>Show in the memory graph</Link>
          </h3>
          {selected.details()}
          {selected.provenance && <ProvenanceDetails finding={selected.provenance} />}
        </aside>
        {selected.stack !== undefined && (
          <aside>
            <AllocationStack stack={stackOf(leaks.stacks, selected.stack)} />
          </aside>
        )}
      </div>
    </>
  );
}

export function Leaks(): JSX.Element {
  const { trace } = useScope();
  const chosen = wholeNumber(usePlace().snapshot);
  // The memory graph leaves its snapshot in the address. Where it is the only one, there is no choice to make.
  const snapshot = trace.snapshots.length > 1 ? chosen : undefined;
  const reply = useAnswer('leaks', snapshot === undefined ? {} : { snapshot });
  const leaks = reply.waiting && !trace.growing ? undefined : reply.value;
  return (
    <>
      <div className="toolbar">
        {trace.snapshots.length > 1 && <SnapshotPicker value={snapshot} none="The last snapshot of each process" />}
        {leaks && !leaks.refusal && (
          <span className="verdict">
            <strong>
              <Bytes value={leaks.leaked_bytes} /> leaked
            </strong>{' '}
            in {counted(leaks.leaked_count, 'block')}; {inBlocks(amountOf(leaks, 'reachable'))} still reachable
            {leaks.suppressed_count > 0 && `; ${inBlocks(amountOf(leaks, 'suppressed'))} suppressed`}
          </span>
        )}
      </div>
      {leaks ? <Findings leaks={leaks} isChosen={snapshot !== undefined} /> : <Missing reply={reply} />}
      <Footnote lines={leaks?.notes ?? []} />
    </>
  );
}
