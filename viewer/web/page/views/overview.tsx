import { Fragment, useMemo } from 'react';

import { served, useAnswer } from '../data/ask';
import type { Dominator } from '../data/snapshot_answers';
import { Guess } from '../graph/cycle';
import { FarFromPeak, snapshotName } from '../graph/snapshots';
import { sumCallers } from '../model/callers';
import { count, counted, inBlocks, instant, percent, size, whole } from '../model/format';
import { bandColour, useScope } from '../model/scope';
import { sumAll } from '../model/sums';
import type { Measure } from '../model/sums';
import { Bar, Bytes, CategoryName, Count, Link, Prose, Swatch } from '../parts/controls';
import { Responsible } from '../parts/stack';
import { Finding } from './finding';
import { Problems } from './problems';

const LEADERS_SHOWN = 5;
// A server answers one question at a time, so it is not made to explore a larger snapshot unasked.
const QUICK_BLOCKS = 2_000_000;

// From the top down, for as long as one child has more than half of what the first retains.
function heaviestBranch(dominators: Dominator[]): Dominator[] {
  const indexes: number[] = [];
  dominators.forEach(({ parent, retained }, index) => {
    if (parent === (indexes[indexes.length - 1] ?? -1) && 2 * retained > dominators[0].retained) indexes.push(index);
  });
  return indexes.filter((_, place) => place < LEADERS_SHOWN).map((index) => dominators[index]);
}

function Holders(): JSX.Element {
  const { trace } = useScope();
  const snapshot = trace.mainSnapshot;
  const total = trace.snapshots[snapshot];
  const kinds = useAnswer('kinds', served && total.count > QUICK_BLOCKS ? null : { snapshot }).value;
  const branch = heaviestBranch(kinds?.dominators ?? []);
  return (
    <Finding tone="" label="Holders">
      <p>
        The {trace.snapshots.length > 1 ? 'largest snapshot,' : 'snapshot'} {snapshotName(trace, snapshot)}
        {trace.snapshots.length > 1 && ','} has {inBlocks(total)}.{' '}
        <Link to={{ view: 'retained', snapshot: undefined }}>See what holds them</Link>.{' '}
        <FarFromPeak snapshot={snapshot} />
      </p>
      {branch.length > 0 && (
        <div className="chain">
          <strong>{size(branch[branch.length - 1].retained)}:&nbsp;</strong>
          {branch.map(({ field, category }, index) => (
            <Fragment key={index}>
              {index > 0 && <span className="arrow">{field}</span>}
              <CategoryName category={category} />
            </Fragment>
          ))}
          {branch.some(({ guess }) => guess) && <Guess />}
        </div>
      )}
    </Finding>
  );
}

function Roles(): JSX.Element {
  const { trace } = useScope();
  const peakOf = (process: number): number => trace.processes[process].peak;
  return (
    <Finding tone="" label="Processes">
      <p>
        {counted(trace.processes.length, 'process', 'processes')} in {counted(trace.roles.length, 'role')}, by the
        highest peak of each.
      </p>
      <table className="plain leaders">
        <tbody>
          {trace.roles.slice(0, LEADERS_SHOWN).map(({ name, processes }) => (
            <tr key={name}>
              <td>
                <Bytes value={peakOf(processes[0])} />
              </td>
              <td className="gauge">
                <Bar share={peakOf(processes[0]) / peakOf(trace.roles[0].processes[0])} />
              </td>
              <td className="muted">×{count(processes.length)}</td>
              <td className="name">
                <Link to={{ process: processes[0], thread: undefined }} title="Choose the largest of them">
                  {name}
                </Link>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Finding>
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
  // Only a new snapshot changes the owners, so a growing trace is not asked again until then.
  const newest = trace.growing ? { snapshot: trace.snapshots.length - 1 } : {};
  const growth = useAnswer('growth', trace.snapshots.length > 1 ? newest : null);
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
        <Problems leaks={leaks} growth={growth.value} />
        {trace.snapshots[trace.mainSnapshot]?.count > 0 && <Holders />}
        {trace.roles.length > 1 && trace.sampleBytes === 0 && <Roles />}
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
