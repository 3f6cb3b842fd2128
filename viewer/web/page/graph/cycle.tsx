import type { Cycle, CycleGroup, Link as GraphLink, Total } from '../data/snapshot_answers';
import { count, short, whole } from '../model/format';
import { Prose, Symbol } from '../parts/controls';

export const heldBy = ({ blocks, bytes }: CycleGroup): Total => ({ count: blocks, bytes });

// What to change, in words: "`Keeper.orchard`", or "the capture of `self` in `Kettle.onBoil`".
export function Culprit({ cycle }: { cycle: Cycle }): JSX.Element {
  const { weaken, edges, weakenIndex } = cycle;
  if (!weaken.fromClosure && !weaken.capture) return <code title={whole(weaken.from)}>{weaken.label}</code>;
  const holder = weaken.fromClosure ? edges[(weakenIndex + edges.length - 1) % edges.length] : weaken;
  return (
    <>
      the capture of <code>{weaken.capture || short(weaken.to)}</code> in{' '}
      <code title={whole(holder.from)}>{weaken.fromClosure ? holder.label : weaken.closureField}</code>
    </>
  );
}

export function Advice({ cycle }: { cycle: Cycle }): JSX.Element {
  return (
    <>
      {cycle.advice && (
        <>
          : <Prose text={cycle.advice} />
        </>
      )}
      .
    </>
  );
}

// A path or a ring on one line.
export function Chain({ links, weaken }: { links: GraphLink[]; weaken?: number }): JSX.Element {
  return (
    <span className="chain">
      {links.length > 0 && <Symbol name={links[0].from} />}
      {links.map((link, index) => (
        <span key={index} className="hop">
          {link.skipped && (
            <>
              <span className="arrow">… {count(link.skipped)} more …</span>
              <Symbol name={link.from} />
            </>
          )}
          <span className={`arrow ${link.strength} ${index === weaken ? 'weaken' : ''}`} title={link.strength}>
            {link.field}
            {link.strength !== 'strong' && link.strength !== 'unknown' && ` (${link.strength})`}
            {link.repeats && ` ×${count(link.repeats)}`}
          </span>
          <Symbol name={link.to} />
        </span>
      ))}
    </span>
  );
}
