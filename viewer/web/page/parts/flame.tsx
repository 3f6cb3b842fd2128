import { useMemo, useState } from 'react';
import type { KeyboardEvent, ReactNode } from 'react';

import { go, usePlace } from '../data/location';
import type { CallNode } from '../model/call_tree';
import { percent, short, whole } from '../model/format';
import { abridge } from '../model/names';
import { frameMatcher } from '../model/stacks';
import { useExtent } from './hooks';
import { Whereabouts } from './stack';

const ROW_HEIGHT = 19;
const LETTER_WIDTH = 6.2;
const NARROWEST = 3;
const NARROWEST_LABELLED = 28;

interface Box {
  node: CallNode;
  left: number;
  width: number;
}

// One row for each depth: the focus and its callers at full width, then what is wide enough to see.
function layOut(root: CallNode, focus: CallNode, width: number): Box[][] {
  const rows = [root, ...focus.lineage].map((node) => [{ node, left: 0, width }]);
  for (;;) {
    const row: Box[] = [];
    for (const box of rows[rows.length - 1]) {
      let left = box.left;
      for (const node of box.node.children) {
        const share = (width * node.weight) / focus.weight;
        if (!(share >= NARROWEST)) break;
        row.push({ node, left, width: share });
        left += share;
      }
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}

export function Flame({
  root,
  colour,
  describe,
}: {
  root: CallNode;
  colour: (node: CallNode) => string;
  describe: (node: CallNode) => ReactNode;
}): JSX.Element {
  const { node: address, search } = usePlace();
  const [ref, { width, height }, element] = useExtent();
  const [scroll, setScroll] = useState(0);
  const [pointed, setPointed] = useState<CallNode>();
  const focus = useMemo(() => root.find(address ?? ''), [root, address]);
  const rows = useMemo(() => layOut(root, focus, width), [root, focus, width]);
  const isMatch = useMemo(() => frameMatcher(search), [search]);
  const matched = useMemo(
    () => (search ? focus.entries.reduce((sum, entry) => sum + (entry.path.some(isMatch) ? entry.weight : 0), 0) : 0),
    [focus, search, isMatch],
  );
  const cursor = rows[pointed?.depth ?? -1]?.find((box) => box.node === pointed);
  const current = cursor?.node ?? focus;
  const first = Math.max(
    Math.min(Math.floor(scroll / ROW_HEIGHT), rows.length - Math.ceil(height / ROW_HEIGHT)) - 3,
    0,
  );
  const end = first + Math.ceil(height / ROW_HEIGHT) + 6;

  // Pointing at a box redraws only the outline and the caption.
  const boxes = useMemo(
    () =>
      rows
        .slice(first, end)
        .flat()
        .map(({ node, left, width: boxWidth }, index) => (
          <div
            key={index}
            onClick={() => go({ node: node.address })}
            onPointerEnter={() => setPointed(node)}
            className={isMatch(node.frame) ? 'match' : node.depth < focus.depth || search ? 'faded' : undefined}
            style={{ left, top: node.depth * ROW_HEIGHT, width: boxWidth - 1, background: colour(node) }}
          >
            {boxWidth >= NARROWEST_LABELLED &&
              (node.frame ? abridge(short(node.frame.name), Math.floor((boxWidth - 6) / LETTER_WIDTH)) : 'All')}
          </div>
        )),
    [rows, first, end, focus, search, isMatch, colour],
  );

  function onKeyDown(event: KeyboardEvent): void {
    if (event.altKey) return;
    const row = rows[current.depth];
    const at = row.findIndex((box) => box.node === current);
    const moves: Record<string, CallNode | undefined> = {
      ArrowUp: current.parent,
      ArrowDown: rows[current.depth + 1]?.find((box) => box.node.parent === current)?.node,
      ArrowLeft: row[at - 1]?.node,
      ArrowRight: row[at + 1]?.node,
    };
    if (event.key === 'Enter') go({ node: current.address });
    if (!(event.key in moves) || !element) return;
    event.preventDefault();
    const target = moves[event.key] ?? current;
    setPointed(target);
    element.scrollTop = Math.min(
      Math.max(element.scrollTop, (target.depth + 1) * ROW_HEIGHT - height),
      target.depth * ROW_HEIGHT,
    );
  }

  return (
    <>
      <div
        className="flame"
        ref={ref}
        tabIndex={0}
        role="group"
        onKeyDown={onKeyDown}
        aria-label="Flame graph. The arrow keys move between calls, and Enter zooms."
        onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
      >
        <div className="boxes" style={{ height: rows.length * ROW_HEIGHT }}>
          {boxes}
        </div>
        {cursor && (
          <i
            className="outline"
            style={{ left: cursor.left, top: current.depth * ROW_HEIGHT, width: cursor.width - 1 }}
          />
        )}
      </div>
      <div className="caption" role="status">
        <span className="figures">{describe(current)}</span>
        <span className="symbol" title={current.frame && whole(current.frame.name)}>
          {current.frame ? whole(current.frame.name) : 'Click a call to zoom in, and a caller to zoom out.'}
        </span>
        {current.frame && <Whereabouts frame={current.frame} />}
        <span className="spring" />
        {search && <strong className="figures">{percent(matched, focus.weight)} matches</strong>}
        {focus !== root && <button onClick={() => go({ node: undefined })}>Reset zoom</button>}
      </div>
    </>
  );
}
