import { useMemo } from 'react';
import type { ReactNode } from 'react';

import { useAnswer } from '../data/ask';
import type { CycleGroup, GrowthAnswer, LeaksAnswer, LostGroup } from '../data/snapshot_answers';
import { Advice, Chain, Culprit, Guess, heldBy, markedEdge } from '../graph/cycle';
import { sumCallers } from '../model/callers';
import { amountOf, count, counted, inBlocks, instant, percent, size, whole } from '../model/format';
import { bandColour, useScope } from '../model/scope';
import { responsibleOf } from '../model/stacks';
import type { Frame } from '../model/stacks';
import { sumAll } from '../model/sums';
import type { Measure } from '../model/sums';
import { Bar, Bytes, CategoryName, Count, Link, Prose, Swatch } from '../parts/controls';
import { AllocatedIn, Responsible, SourceLink } from '../parts/stack';
import { noLeaks, noLeaksTitle } from './leaks';

const LEAKS_SHOWN = 5;
const LEADERS_SHOWN = 5;

function Finding({ tone, label, children }: { tone: string; label: string; children: ReactNode }): JSX.Element {
  return (
    <li className="finding">
      <span className={`badge ${tone}`}>{label}</span>
      <div>{children}</div>
    </li>
  );
}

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
    </Finding>
  );
}

function LostFinding({ lost, site, index }: { lost: LostGroup; site?: Frame; index: number }): JSX.Element {
  return (
    <Finding tone="danger" label="Lost">
      <p>
        <Link to={{ view: 'leaks', snapshot: undefined, finding: index }}>
          {inBlocks(lost)}
        </Link>{' '}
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
        <AllocatedIn frame={site} />
      </p>
    </Finding>
  );
}

function LeakFindings({ leaks }: { leaks: LeaksAnswer }): JSX.Element {
  const { trace } = useScope();
  const { cycles, lost } = leaks;
  const reachable = amountOf(leaks, 'reachable');
  const more = Math.max(cycles.length - LEAKS_SHOWN, 0) + Math.max(lost.length - LEAKS_SHOWN, 0);
  if (leaks.refusal)
    return (
      <Finding tone="" label="No verdict">
        <p>
          Leaks could not be judged: <Prose text={leaks.refusal} />.
        </p>
      </Finding>
    );
  if (leaks.leaked_count === 0) {
    return (
      <Finding tone="good" label={noLeaksTitle(trace)}>
        <p>
          {noLeaks(trace, leaks)}{' '}
          {reachable.count > 0 && (
            <>
              <Link to={{ view: 'retained' }}>
                {inBlocks(reachable)}
              </Link>{' '}
              remained, still reachable.
            </>
          )}
        </p>
      </Finding>
    );
  }
  return (
    <>
      {cycles.slice(0, LEAKS_SHOWN).map((cycle, index) => (
        <CycleFinding key={index} cycle={cycle} />
      ))}
      {lost.slice(0, LEAKS_SHOWN).map((group, index) => (
        <LostFinding
          key={index}
          lost={group}
          site={responsibleOf(leaks.stacks, group.stack)}
          index={cycles.length + index}
        />
      ))}
      {more > 0 && (
        <Finding tone="blank" label="">
          <p>
            <Link to={{ view: 'leaks', snapshot: undefined }}>{counted(more, 'smaller leak')} more</Link>
          </p>
        </Finding>
      )}
    </>
  );
}

function GrowthFindings({ growth }: { growth: GrowthAnswer }): JSX.Element {
  return (
    <>
      {growth.steady.slice(0, growth.steady[0]?.generations > 1 ? 3 : 1).map((owner, index) => (
        <Finding key={index} tone="warning" label="Growing">
          <p>
            <Link to={{ view: 'generations' }}>
              <code>{owner.name}</code>
            </Link>{' '}
            {owner.guess && <Guess />} grew by {size(owner.net_bytes)}
            {owner.generations > 1 ? `, in ${count(owner.generations)} generations in a row` : ' between two snapshots'}
            .<AllocatedIn frame={responsibleOf(growth.stacks, owner.stack)} />
          </p>
        </Finding>
      ))}
    </>
  );
}

// The heaviest lines by one figure, with what they allocate.
function Leaders({ measure, unit }: { measure: Measure; unit: 'bytes' | 'count' }): JSX.Element {
  const scope = useScope();
  const { activity, sums } = scope;
  const { categories } = activity;
  const weights = sums[measure][unit];
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const leaders = useMemo(() => sumCallers(activity, weights).slice(0, LEADERS_SHOWN), [activity, weights]);
  return (
    <table className="plain leaders">
      <tbody>
        {leaders.map(({ category: id, frame, weight }, index) => (
          <tr key={index}>
            <td>{unit === 'bytes' ? <Bytes value={weight} /> : <Count value={weight} />}</td>
            <td className="gauge">
              <Bar share={weight / total} />
            </td>
            <td className="muted">{percent(weight, total)}</td>
            <td className="name">
              <Swatch colour={bandColour(scope, id)} />
              <Link to={{ view: 'statistics', category: whole(categories[id].name), show: measure }}>
                <CategoryName category={categories[id]} />
              </Link>
              {categories[id].kind === 'type' && <span className="muted">from</span>}
              {frame && <Responsible frame={frame} nameless={categories[id].kind === 'function'} />}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Overview(): JSX.Element {
  const { trace, activity, curves, range, sums, narrowed } = useScope();
  const leaks = useAnswer('leaks');
  const growth = useAnswer('growth', trace.snapshots.length > 1 ? {} : null);
  const figures = sumAll(sums);
  const about = trace.sampleBytes > 0 ? 'about ' : '';
  const peak = curves.live[range.peak];
  return (
    <div className="scroll overview">
      <p className="coverage">
        {trace.coverage}
        {trace.unseen.length > 0 && (
          <>
            {' '}
            <strong>Not seen:</strong> <Prose text={trace.unseen.join('; ')} />.
          </>
        )}
      </p>
      <ul className="findings">
        {leaks.value ? (
          <LeakFindings leaks={leaks.value} />
        ) : (
          <Finding tone="" label="Leaks">
            <p>{leaks.error ?? 'Looking for leaks…'}</p>
          </Finding>
        )}
        {!trace.hasEvents && leaks.value && (
          <Finding tone="" label="Heap">
            <p>
              {inBlocks(amountOf(leaks.value, 'reachable'))} can be reached.{' '}
              <Link to={{ view: 'retained' }}>See what holds them</Link>.
            </p>
          </Finding>
        )}
        {growth.value && <GrowthFindings growth={growth.value} />}
        {figures.peak.count > 0 && (
          <Finding tone="" label="Peak">
            <p>
              {narrowed ? 'In this range the' : 'The'} heap peaked at {about}
              <strong>
                <Bytes value={peak} />
              </strong>
              , after {instant(activity.moments[range.peak], trace.duration / 100)}.{' '}
              <Link to={{ view: 'flame', show: 'peak', unit: undefined }}>See what made the peak</Link>.
            </p>
            <Leaders measure="peak" unit="bytes" />
          </Finding>
        )}
        {figures.transient.count > 0 && (
          <Finding tone="" label="Churn">
            <p>
              Of {about}
              {counted(figures.all.count, 'allocation')}
              {narrowed && ' in this range'}, <strong>{count(figures.transient.count)}</strong> were transient, with{' '}
              {size(figures.transient.bytes)} in all.{' '}
              <Link to={{ view: 'tree', show: 'transient', unit: 'count', invert: true, system: true }}>
                See who allocates most often
              </Link>
              .
            </p>
            <Leaders measure="transient" unit="count" />
          </Finding>
        )}
      </ul>
    </div>
  );
}
