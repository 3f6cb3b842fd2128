import { hierarchy, treemap } from 'd3-hierarchy';
import { useMemo, useState } from 'react';

import { useAnswer } from '../data/ask';
import { adjust, go, usePlace, wholeNumber } from '../data/location';
import type { Dominator, KindsAnswer } from '../data/snapshot_answers';
import { count, hash, inBlocks, percent, short, size, whole } from '../model/format';
import { abridge } from '../model/names';
import { Bar, Bytes, CategoryName, Count, Empty, Link, Missing } from '../parts/controls';
import { useExtent } from '../parts/hooks';
import { Table } from '../parts/table';
import type { Column } from '../parts/table';
import { Guess } from './cycle';
import { isLeak, STATUS_TEXT } from './objects';
import { FarFromPeak, NoSnapshot, SnapshotPicker, useSnapshot } from './snapshots';

const TILE_DEPTH = 6;
const SMALLEST_TILE = 120; // in square pixels
const LETTER_WIDTH = 6.2;
const OPEN_SHARE = 0.2;

interface Branch extends Dominator {
  index: number;
  depth: number;
  above?: Branch;
  children: Branch[];
}

// The last one is the whole heap.
function branchesOf({ dominators, total }: KindsAnswer): Branch[] {
  const top: Branch = {
    parent: -1,
    category: { name: ['All'], kind: 'other' },
    field: '',
    sharers: [],
    guess: false,
    status: 'root',
    count: 0,
    bytes: 0,
    retained: total.bytes,
    example: -1,
    index: -1,
    depth: -1,
    children: [],
  };
  const branches: Branch[] = [];
  dominators.forEach((dominator, index) => {
    const above = branches[dominator.parent] ?? top;
    branches.push({ ...dominator, index, depth: above.depth + 1, above, children: [] });
    above.children.push(branches[index]);
  });
  return [...branches, top];
}

function lineage(branch: Branch): Branch[] {
  const branches: Branch[] = [];
  for (let at: Branch | undefined = branch; at; at = at.above) branches.unshift(at);
  return branches;
}

const labelOf = (branch: Branch, length = 40): string =>
  `${abridge(short(branch.category.name), length)}${branch.count > 1 ? ` ×${count(branch.count)}` : ''}`;

function Treemap({
  top,
  selected,
  onSelect,
  onZoom,
}: {
  top: Branch;
  selected?: Branch;
  onSelect: (branch: Branch) => void;
  onZoom: (branch: Branch) => void;
}): JSX.Element {
  const [ref, { width, height }] = useExtent();
  const tiles = useMemo(() => {
    const least = (top.retained * SMALLEST_TILE) / (width * height);
    const shown = (branch: Branch): Branch[] =>
      branch.depth - top.depth < TILE_DEPTH ? branch.children.filter((child) => child.retained >= least) : [];
    const root = hierarchy(top, shown).sum((branch) =>
      shown(branch).reduce((rest, child) => rest - child.retained, branch.retained),
    );
    return treemap<Branch>()
      .size([width, height])
      .paddingInner(2)
      .paddingOuter(3)
      .paddingTop(19)
      .round(true)(root)
      .descendants();
  }, [top, width, height]);
  return (
    <div className="treemap" ref={ref} role="img" aria-label="Treemap of retained size">
      {tiles
        .filter((tile) => tile.x1 - tile.x0 > 2 && tile.y1 - tile.y0 > 2)
        .map(({ data: branch, x0, x1, y0, y1, depth }) => (
          <div
            key={branch.index}
            className={`${branch === selected ? 'selected' : ''} ${isLeak(branch.status) ? 'leaked' : ''}`}
            title={`${branch.field} ${whole(branch.category.name)}\n${size(branch.retained)} retained`.trim()}
            onClick={() => onSelect(branch)}
            onDoubleClick={() => onZoom(branch)}
            style={{
              left: x0,
              top: y0,
              width: x1 - x0,
              height: y1 - y0,
              backgroundColor:
                depth === 0
                  ? undefined
                  : `hsl(${isLeak(branch.status) ? 4 : 140 + (hash(branch.category.name[0]) % 140)} var(--tile))`,
            }}
          >
            {x1 - x0 > 40 && y1 - y0 > 16 && (
              <>
                {labelOf(branch, Math.max(Math.floor((x1 - x0) / LETTER_WIDTH) - 16, 12))} <small>{size(branch.retained)}</small>
              </>
            )}
          </div>
        ))}
    </div>
  );
}

function columnsFor(total: number, snapshot: number): Column<Branch>[] {
  return [
    {
      key: 'name',
      title: 'Dominator',
      hint: 'Each keeps alive what is below it. Like objects in the same place are one row.',
      cell: (branch) => (
        <>
          {branch.field && <code className="field">{branch.field}</code>}
          <Link to={{ view: 'graph', snapshot, object: branch.example }} title="Show in the memory graph">
            <CategoryName category={branch.category} />
          </Link>
          {branch.depth === 0 && branch.status !== 'reachable' && (
            <span className={`badge ${isLeak(branch.status) ? 'danger' : ''}`}>{STATUS_TEXT[branch.status]}</span>
          )}
          {branch.guess && <Guess brief />}
          {branch.sharers.length > 0 && (
            <span className="module remark" title={`Shared by ${branch.sharers.join(', ')}`}>
              shared: {branch.sharers.join(', ')}
            </span>
          )}
        </>
      ),
    },
    {
      key: 'count',
      title: '#',
      width: 84,
      numeric: true,
      cell: (branch) => branch.status !== 'root' && <Count value={branch.count} />,
    },
    { key: 'bytes', title: 'Shallow', width: 76, numeric: true, cell: (branch) => <Bytes value={branch.bytes} /> },
    {
      key: 'retained',
      title: 'Retained',
      width: 80,
      numeric: true,
      cell: (branch) => <Bytes value={branch.retained} />,
    },
    {
      key: 'share',
      title: '',
      width: 104,
      numeric: true,
      cell: (branch) => (
        <>
          <Bar share={branch.retained / total} />
          <span className="share">{percent(branch.retained, total)}</span>
        </>
      ),
    },
  ];
}

function Tree({ snapshot, answer }: { snapshot: number; answer: KindsAnswer }): JSX.Element {
  const place = usePlace();
  const branches = useMemo(() => branchesOf(answer), [answer]);
  const [toggled, setToggled] = useState(new Map<Branch, boolean>());
  const all = branches[branches.length - 1];
  const selected = branches[wholeNumber(place.node) ?? -1];
  const top = branches[wholeNumber(place.open) ?? -1] ?? all;
  const above = selected ? lineage(selected).slice(0, -1) : [];
  const isOpen = (branch: Branch): boolean =>
    above.includes(branch) ||
    (toggled.get(branch) ?? (branch.retained >= OPEN_SHARE * all.retained && branch.depth < TILE_DEPTH));
  const rowsBelow = (branch: Branch): Branch[] =>
    branch.children.flatMap((child) => (isOpen(child) ? [child, ...rowsBelow(child)] : [child]));

  function select(branch: Branch, open?: boolean): void {
    const kept = new Map([...toggled, ...above.map((parent): [Branch, boolean] => [parent, true])]);
    setToggled(open === undefined ? kept : kept.set(branch, open));
    adjust({ node: branch.index >= 0 && branch.index });
  }

  return (
    <div className="split halves">
      <Table
        label="Dominator tree"
        columns={columnsFor(all.retained, snapshot)}
        rows={rowsBelow(all)}
        selected={selected}
        onSelect={select}
        onOpen={(branch) => go({ open: branch.index })}
        tree={{
          depth: (branch) => branch.depth,
          isOpen: (branch) => (branch.children.length > 0 ? isOpen(branch) : undefined),
          toggle: (branch) => select(branch, !isOpen(branch)),
        }}
      />
      <section className="stage">
        <div className="toolbar">
          <span className="crumbs">
            {lineage(top).map((branch) => (
              <Link key={branch.index} to={{ open: branch.index >= 0 && branch.index }}>
                {labelOf(branch)}
              </Link>
            ))}
          </span>
          <span className="spring" />
          <span className="muted figures">Double-click to zoom</span>
        </div>
        <Treemap
          top={top}
          selected={selected}
          onSelect={select}
          onZoom={(branch) => go({ open: branch.index >= 0 && branch.index })}
        />
      </section>
    </div>
  );
}

function Snapshot({ snapshot }: { snapshot: number }): JSX.Element {
  const reply = useAnswer('kinds', { snapshot });
  const answer = reply.value;
  return (
    <>
      <div className="toolbar">
        <SnapshotPicker value={snapshot} />
        {answer && (
          <span className="muted">
            {inBlocks(answer.total)}, by what keeps them alive
          </span>
        )}
        <FarFromPeak snapshot={snapshot} />
      </div>
      {!answer ? (
        <Missing reply={reply} />
      ) : answer.dominators.length > 0 ? (
        <Tree snapshot={snapshot} answer={answer} />
      ) : (
        <Empty title="An empty heap" why="Every block had been freed when this snapshot was taken." />
      )}
    </>
  );
}

export function Retained(): JSX.Element {
  const snapshot = useSnapshot();
  return snapshot === undefined ? <NoSnapshot /> : <Snapshot key={snapshot} snapshot={snapshot} />;
}
