import { useMemo } from 'react';

import { useAnswer } from '../data/ask';
import { go, oneOf, usePlace, wholeNumber } from '../data/location';
import type { KindsAnswer } from '../data/snapshot_answers';
import { inBlocks } from '../model/format';
import { Choice, Empty, Link, Missing } from '../parts/controls';
import { Excerpt } from '../parts/source';
import { SourceLink } from '../parts/stack';
import { Advice, Culprit } from './cycle';
import { EdgeKey } from './drawing';
import { Inspector } from './inspector';
import { Kinds } from './kinds';
import { Neighbourhood } from './neighbourhood';
import { useObjects } from './objects';
import type { HeapObject } from './objects';
import { Ring } from './ring';
import { NoSnapshot, SnapshotPicker, useSnapshot } from './snapshots';

const SHAPES = [
  ['ring', 'Cycle'],
  ['graph', 'References'],
] as const;

// The field's declaration if that is known; else the line that made its holder, which for a closure is the closure.
function Remedy({ cycle }: { cycle: NonNullable<HeapObject['cycle']> }): JSX.Element {
  const at = cycle.declared.file ? cycle.declared : cycle.site?.line ? cycle.site : undefined;
  return (
    <div className="remedy">
      <p>
        <span className="badge danger">{cycle.likely ? 'Likely cycle' : 'Retain cycle'}</span>{' '}
        <Culprit cycle={cycle} />
        <Advice cycle={cycle} />{' '}
        {at?.file && (
          <>
            <span className="muted">{at === cycle.declared ? 'Declared' : 'Its holder is allocated'} at</span>{' '}
            <SourceLink at={at} />
          </>
        )}
      </p>
      {at?.file && <Excerpt at={at} />}
    </div>
  );
}

function Explorer({ snapshot, answer }: { snapshot: number; answer: KindsAnswer }): JSX.Element {
  const place = usePlace();
  const id = wholeNumber(place.object) ?? answer.first;
  const selected = wholeNumber(place.node) ?? id;
  const open = useMemo(() => place.open?.split('.') ?? [], [place.open]);
  const reply = useObjects(snapshot, [...new Set([id, selected, ...open.flatMap((key) => wholeNumber(key) ?? [])])]);
  const objects = reply.value;
  const focus = useMemo(() => objects?.object(id), [objects, id]);
  const onRing = focus?.cycle && objects?.node(id)?.status === 'in cycle';
  const ring = onRing && oneOf(place.cycle, SHAPES) === 'ring';
  const refocus = (object: number): void =>
    go({ object, node: undefined, open: undefined, cycle: 'graph', kind: undefined });

  // The first click on a box opens it, and a click on the selected one closes it.
  function onClick(key: string, node?: number): void {
    const closing = open.includes(key) && (node ?? selected) === selected;
    const next = closing ? open.filter((other) => other !== key) : [...new Set([...open, key])];
    go({ open: next.filter((other) => other !== String(id)).join('.'), ...(node !== undefined && { node }) });
  }

  return (
    <div className="split">
      <Kinds snapshot={snapshot} answer={answer} focus={objects?.node(id)} />
      <section className="stage" aria-label="Graph">
        <div className="toolbar">
          <SnapshotPicker value={snapshot} />
          {onRing ? (
            <Choice label="Drawing" setting="cycle" choices={SHAPES} />
          ) : (
            <span className="muted figures">
              {inBlocks(answer.total)}
            </span>
          )}
          <span className="spring" />
          {focus?.cycle && !onRing && (
            <Link to={{ object: focus.cycle.edges[0].fromNode, node: undefined, open: undefined, cycle: undefined }}>
              Show its cycle
            </Link>
          )}
          {selected !== id && objects?.object(selected) && (
            <button title="Or double-click it" onClick={() => refocus(selected)}>
              Centre on selection
            </button>
          )}
        </div>
        {!objects || (!focus && reply.waiting) ? (
          <Missing reply={reply} />
        ) : !focus ? (
          <Empty
            title="Not in this file"
            why="A report holds the objects that matter most. `heapscope view` shows every one."
          />
        ) : ring && focus.cycle ? (
          <Ring key={id} cycle={focus.cycle} {...{ objects, selected }} onSelect={(node) => go({ node })} />
        ) : (
          <Neighbourhood key={id} {...{ objects, focus, open, selected, onClick }} onFocus={refocus} />
        )}
        {focus && <EdgeKey />}
        {focus?.cycle && <Remedy cycle={focus.cycle} />}
      </section>
      {objects ? <Inspector {...{ snapshot, objects }} id={selected} /> : <aside />}
    </div>
  );
}

function Snapshot({ snapshot }: { snapshot: number }): JSX.Element {
  const reply = useAnswer('kinds', { snapshot });
  if (reply.value && reply.value.first >= 0) return <Explorer snapshot={snapshot} answer={reply.value} />;
  return (
    <>
      <div className="toolbar">
        <SnapshotPicker value={snapshot} />
      </div>
      {reply.value ? (
        <Empty title="An empty heap" why="Every block had been freed when this snapshot was taken." />
      ) : (
        <Missing reply={reply} />
      )}
    </>
  );
}

export function MemoryGraph(): JSX.Element {
  const snapshot = useSnapshot();
  return snapshot === undefined ? <NoSnapshot /> : <Snapshot key={snapshot} snapshot={snapshot} />;
}
