import type { Cycle, CycleGroup, Link as GraphLink, Remedy, Total } from '../data/snapshot_answers';
import { count, short, whole } from '../model/format';
import { bareType } from '../model/names';
import { Prose, Symbol } from '../parts/controls';

const LONGEST_TYPED_RING = 3;

export const heldBy = ({ blocks, bytes }: Pick<CycleGroup, 'blocks' | 'bytes'>): Total => ({ count: blocks, bytes });

// The index of the edge to mark in a drawing, if there is one.
export const markedEdge = (cycle: Cycle): number | undefined =>
  cycle.remedy === 'none' ? undefined : cycle.weakenIndex;

// What to change, in words: "`Keeper.orchard`", or "the capture of `self` in `Kettle.onBoil`".
function Reference({ way, edges }: { way: Remedy; edges: GraphLink[] }): JSX.Element {
  const { weaken, weakenIndex } = way;
  if (way.remedy === 'weaken' && (weaken.fromClosure || weaken.capture)) {
    const holder = weaken.fromClosure ? edges[(weakenIndex + edges.length - 1) % edges.length] : weaken;
    const closure = weaken.closureField ?? (holder.named ? holder.label : short(weaken.from));
    return (
      <>
        the capture of <code>{weaken.capture || short(weaken.to)}</code> in{' '}
        <code title={whole(holder.from)}>{closure}</code>
      </>
    );
  }
  if (weaken.named) return <code title={whole(weaken.from)}>{weaken.label}</code>;
  return (
    <>
      the reference from <code>{short(weaken.from)}</code> to <code>{short(weaken.to)}</code>
    </>
  );
}

// The start of the sentence that `Advice` ends.
export function Culprit({ cycle }: { cycle: Cycle }): JSX.Element {
  if (cycle.remedy === 'none') return <>No reference of this cycle is known to be the program’s own</>;
  return (
    <>
      {cycle.remedy === 'weaken' ? 'Weaken' : 'Release'} <Reference way={cycle} edges={cycle.edges} />
    </>
  );
}

export function Advice({ cycle }: { cycle: Cycle }): JSX.Element {
  const how = ({ advice }: Remedy): JSX.Element => (
    <>
      {advice && ': '}
      <Prose text={advice} />.
    </>
  );
  return (
    <>
      {how(cycle)}
      {cycle.alternatives.map((way) => (
        <span key={way.weakenIndex}>
          {' '}
          Or {way.remedy} <Reference way={way} edges={cycle.edges} />
          {how(way)}
        </span>
      ))}
    </>
  );
}

export function Guess({ brief }: { brief?: boolean }): JSX.Element {
  return (
    <span className="badge" title="A guess: the path leads through a word that only looks like a pointer.">
      {brief ? '?' : 'A guess'}
    </span>
  );
}

// A ring in a table's cell, from the edge to weaken on. Types go by their bare names, and in a long ring only the first.
export function RingText({ links, weaken = 0 }: { links: GraphLink[]; weaken?: number }): JSX.Element {
  const steps = [...links.slice(weaken), ...links.slice(0, weaken)].map(({ from, label, field, named }, place) =>
    place > 0 && named && links.length > LONGEST_TYPED_RING ? field : label.replace(short(from), bareType),
  );
  return (
    <span className="symbol" title={links.map(({ label }) => label).join(' → ')}>
      {steps.join(' → ')}
    </span>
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
