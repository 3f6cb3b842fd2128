import { Fragment } from 'react';

import type { Reply } from '../data/ask';
import type { CycleGroup, GrowthAnswer, LeaksAnswer } from '../data/snapshot_answers';
import { Advice, Chain, Culprit, Guess, heldBy, markedEdge } from '../graph/cycle';
import { amountOf, count, counted, inBlocks, size } from '../model/format';
import { useScope } from '../model/scope';
import { responsibleOf } from '../model/stacks';
import { CategoryName, Link, Prose } from '../parts/controls';
import { Whose } from '../parts/provenance';
import { AllocatedIn, SourceLink } from '../parts/stack';
import { Finding } from './finding';
import { noLeaks, noLeaksTitle } from './leaks';

const LEAKS_SHOWN = 6;

function CycleFinding({ cycle }: { cycle: CycleGroup }): JSX.Element {
  const { snapshot, node } = cycle.example;
  return (
    <Finding tone="danger" label={cycle.likely ? 'Likely cycle' : 'Retain cycle'}>
      <p>
        {counted(cycle.count, 'cycle')} {cycle.count === 1 ? 'leaks' : 'leak'} {inBlocks(heldBy(cycle))}.{' '}
        <Link to={{ view: 'graph', snapshot, object: node }}>
          <Culprit cycle={cycle} />
        </Link>
        <Advice cycle={cycle} /> <SourceLink at={cycle.declared} />
      </p>
      <Chain links={cycle.edges} weaken={markedEdge(cycle)} />
      <Whose finding={cycle} />
    </Finding>
  );
}

function LostFinding({ leaks, index }: { leaks: LeaksAnswer; index: number }): JSX.Element {
  const lost = leaks.lost[index];
  return (
    <Finding tone="danger" label="Lost">
      <p>
        <Link to={{ view: 'leaks', snapshot: undefined, finding: leaks.cycles.length + index }}>{inBlocks(lost)}</Link>{' '}
        can no longer be reached
        {lost.category.kind === 'type' && (
          <>
            , starting from{' '}
            <code>
              <CategoryName category={lost.category} />
            </code>
          </>
        )}
        .{lost.unreleased > 0 && ' A release is missing.'}
        <AllocatedIn frame={responsibleOf(leaks.stacks, lost.stack)} through={leaks.through[index]} />
      </p>
      <Whose finding={lost} />
    </Finding>
  );
}

function OverdueFinding({ leaks, index }: { leaks: LeaksAnswer; index: number }): JSX.Element {
  const group = leaks.overdue[index];
  const finding = leaks.cycles.length + leaks.lost.length + index;
  return (
    <Finding tone="danger" label="Not freed">
      <p>
        <Link to={{ view: 'leaks', snapshot: undefined, finding }}>{counted(group.count, 'object')}</Link> should have
        been freed, and {group.count === 1 ? 'holds' : 'hold'} {inBlocks(heldBy(group))}.
      </p>
      {group.path.length > 0 && <Chain links={group.path} />}
      <Whose finding={group} />
    </Finding>
  );
}

function GrowthFinding({ growth, index }: { growth: GrowthAnswer; index: number }): JSX.Element {
  const owner = growth.steady[index];
  return (
    <Finding tone="warning" label="Growing">
      <p>
        <Link to={{ view: 'generations' }}>
          <code>{owner.name}</code>
        </Link>{' '}
        {owner.guess && <Guess />} grew by <strong>{size(owner.net_bytes)}</strong>
        {owner.generations > 1 ? `, in ${count(owner.generations)} generations in a row` : ' between two snapshots'}.
        <AllocatedIn frame={responsibleOf(growth.stacks, owner.stack)} />
      </p>
    </Finding>
  );
}

// What there is to say of leaks beside the largest.
function LeakVerdict({ reply }: { reply: Reply<LeaksAnswer> }): JSX.Element | null {
  const { trace } = useScope();
  const leaks = reply.value;
  if (!leaks || leaks.refusal) {
    return (
      <Finding tone="" label={leaks ? 'No verdict' : 'Leaks'}>
        <p>
          <Prose text={leaks ? `Leaks could not be judged: ${leaks.refusal}.` : reply.error ?? 'Looking for leaks…'} />
        </p>
      </Finding>
    );
  }
  if (leaks.leaked_count === 0) {
    const reachable = amountOf(leaks, 'reachable');
    return (
      <Finding tone="good" label={noLeaksTitle(trace)}>
        <p>
          {noLeaks(trace, leaks)} {reachable.count > 0 && `${inBlocks(reachable)} remained, still reachable.`}
        </p>
      </Finding>
    );
  }
  const more = leaks.cycles.length + leaks.lost.length + leaks.overdue.length - LEAKS_SHOWN;
  return more > 0 ? (
    <Finding tone="blank" label="">
      <p>
        <Link to={{ view: 'leaks', snapshot: undefined }}>{counted(more, 'more leak')}</Link>
      </p>
    </Finding>
  ) : null;
}

interface Problem {
  bytes: number;
  library?: string;
  finding: JSX.Element;
}

const byRank = (a: Problem, b: Problem): number => Number(!!a.library) - Number(!!b.library) || b.bytes - a.bytes;

// Leaks and growth, largest first, and those of libraries after the program's own.
export function Problems({ leaks: reply, growth }: { leaks: Reply<LeaksAnswer>; growth?: GrowthAnswer }): JSX.Element {
  const leaks = reply.value;
  const leaked: Problem[] = leaks
    ? [
        ...leaks.cycles.map((cycle) => ({ ...cycle, finding: <CycleFinding cycle={cycle} /> })),
        ...leaks.lost.map((lost, index) => ({ ...lost, finding: <LostFinding {...{ leaks, index }} /> })),
        ...leaks.overdue.map((group, index) => ({ ...group, finding: <OverdueFinding {...{ leaks, index }} /> })),
      ]
    : [];
  const grown = growth
    ? growth.steady
        .slice(0, growth.steady[0]?.generations > 1 ? 3 : 1)
        .map((owner, index) => ({ bytes: owner.net_bytes, finding: <GrowthFinding {...{ growth, index }} /> }))
    : [];
  return (
    <>
      {[...leaked.sort(byRank).slice(0, LEAKS_SHOWN), ...grown].sort(byRank).map(({ finding }, index) => (
        <Fragment key={index}>{finding}</Fragment>
      ))}
      <LeakVerdict reply={reply} />
    </>
  );
}
