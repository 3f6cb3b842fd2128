import type { Cycle, Link as GraphLink } from '../data/snapshot_answers';
import { count, short, whole } from '../model/format';
import { Prose, Symbol } from '../parts/controls';

export function fieldName(link: GraphLink): string {
  return `${short(link.from)}${/^[[+]/.test(link.field) ? '' : '.'}${link.field}`;
}

// What to change, in words: "`Keeper.orchard`", or "the capture of `self` in `Kettle.onBoil`".
export function Culprit({ cycle }: { cycle: Cycle }): JSX.Element {
  const link = cycle.links[cycle.weaken];
  if (!link.capture) return <code title={whole(link.from)}>{fieldName(link)}</code>;
  const holder = cycle.links[(cycle.weaken + cycle.links.length - 1) % cycle.links.length];
  return (
    <>
      the capture of <code>{/^[#+]|^$/.test(link.field) ? short(link.to) : link.field}</code> in{' '}
      <code title={whole(holder.from)}>{fieldName(holder)}</code>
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
          <span className={`arrow ${link.strength} ${index === weaken ? 'weaken' : ''}`} title={link.strength}>
            {link.field}
            {link.strength !== 'strong' && link.strength !== 'unknown' && ` (${link.strength})`}
            {link.repeats > 1 && ` ×${count(link.repeats)}`}
          </span>
          <Symbol name={link.to} />
        </span>
      ))}
    </span>
  );
}
