import { useMemo, useState } from 'react';

import { adjust, usePlace } from '../data/location';
import type { CallNode } from '../model/call_tree';
import { count, hash, inBlocks, matches, percent, size } from '../model/format';
import { UNITS, useMeasure, useScope, useUnit } from '../model/scope';
import type { Frame } from '../model/stacks';
import { MEASURES } from '../model/sums';
import { useCallTree } from '../model/use_call_tree';
import { Bar, Bytes, Choice, Count, Empty, Footnote, Link, Search, Symbol, Toggle } from '../parts/controls';
import { Flame } from '../parts/flame';
import { Stack, Whereabouts } from '../parts/stack';
import { Table } from '../parts/table';
import type { Column } from '../parts/table';
import { NothingInRange } from './statistics';

// The tree opens by itself along calls that have at least this share of the whole.
const OPEN_SHARE = 0.3;
const OPEN_DEPTH = 14;

function TreeToggles(): JSX.Element {
  return (
    <>
      <Toggle label="Invert" setting="invert" hint="Start from the functions that allocate" />
      <Toggle
        label="Hide system libraries"
        setting="system"
        hint="Charge library code and allocator wrappers to their callers"
      />
      <Toggle label="Flatten recursion" setting="flatten" hint="Show a function once in each stack" />
    </>
  );
}

function Options(): JSX.Element {
  const { category } = usePlace();
  return (
    <div className="toolbar">
      <Choice label="Blocks" setting="show" choices={MEASURES} />
      <Choice label="Weight" setting="unit" choices={UNITS} />
      <TreeToggles />
      <Toggle label="Separate by thread" setting="threads" />
      {category && (
        <Link to={{ category: undefined }} className="badge chip" title="Show all categories">
          {category}
        </Link>
      )}
      <span className="spring" />
      <Search label="Find a function" />
    </div>
  );
}

function columnsFor(root: CallNode): Column<CallNode>[] {
  return [
    { key: 'bytes', title: 'Bytes Used', width: 96, numeric: true, cell: (node) => <Bytes value={node.bytes} /> },
    {
      key: 'share',
      title: '',
      width: 112,
      numeric: true,
      cell: (node) => (
        <>
          <Bar share={node.weight / root.weight} />
          <span className="share">{percent(node.weight, root.weight)}</span>
        </>
      ),
    },
    { key: 'count', title: 'Count', width: 104, numeric: true, cell: (node) => <Count value={node.count} /> },
    {
      key: 'name',
      title: 'Symbol Name',
      cell: ({ frame }) =>
        frame && (
          <>
            <Symbol name={frame.name} />
            <Whereabouts frame={frame} />
          </>
        ),
    },
  ];
}

function visibleRows(root: CallNode, isOpen: (node: CallNode) => boolean): CallNode[] {
  const rows: CallNode[] = [];
  const waiting = [...root.children].reverse();
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    rows.push(node);
    if (isOpen(node)) for (let at = node.children.length - 1; at >= 0; at--) waiting.push(node.children[at]);
  }
  return rows;
}

function Tree({ root }: { root: CallNode }): JSX.Element {
  const { node: address, search, invert } = usePlace();
  const unit = useUnit();
  const [toggled, setToggled] = useState({ root, open: new Map<CallNode, boolean>() });
  const found = useMemo(() => root.find(address ?? ''), [root, address]);
  // Without a choice, a search selects the heaviest call that matches.
  const selected = useMemo(() => {
    if (found !== root) return found;
    let node = root.children[0];
    while (search && node.hasChildren && !node.lineage.some(({ frame }) => frame && matches(frame.name, search)))
      node = node.children[0];
    return node;
  }, [root, found, search]);

  const isOpen = useMemo(() => {
    const above = new Set(selected.lineage.slice(0, -1));
    const usual = (node: CallNode): boolean =>
      !invert && node.weight >= OPEN_SHARE * root.weight && node.depth < OPEN_DEPTH;
    return (node: CallNode): boolean => above.has(node) || (toggled.open.get(node) ?? usual(node));
  }, [root, selected, toggled, invert]);
  const rows = useMemo(() => visibleRows(root, isOpen), [root, isOpen]);
  const columns = useMemo(() => columnsFor(root), [root]);

  function select(node: CallNode, open?: boolean): void {
    const kept = new Map(toggled.root === root ? toggled.open : []);
    for (const above of selected.lineage.slice(0, -1)) kept.set(above, true);
    if (open !== undefined) kept.set(node, open);
    setToggled({ root, open: kept });
    adjust({ node: node.address });
  }

  const heaviest = selected.heaviestLeaf.lineage;
  return (
    <div className="split">
      <Table
        label="Call tree"
        {...{ columns, rows, selected }}
        onSelect={select}
        rowClass={(node) => node.frame?.role}
        onOpen={(node) => select(node.heaviestLeaf)}
        tree={{
          depth: (node) => node.depth - 1,
          isOpen: (node) => (node.hasChildren ? isOpen(node) : undefined),
          toggle: (node) => select(node, !isOpen(node)),
        }}
      />
      <aside>
        <h3>Heaviest stack</h3>
        <Stack
          stack={heaviest.map((node) => node.frame as Frame)}
          current={heaviest.indexOf(selected)}
          prefix={(at) => (
            <span className="weight">{unit === 'bytes' ? size(heaviest[at].bytes) : count(heaviest[at].count)}</span>
          )}
        />
      </aside>
    </div>
  );
}

export function CallTree(): JSX.Element {
  const { search } = usePlace();
  const { activity } = useScope();
  const measure = useMeasure();
  const root = useCallTree(search);
  return (
    <>
      <Options />
      {root.children.length > 0 ? (
        <Tree root={root} />
      ) : search ? (
        <Empty title="No match" why={`No stack here has “${search}” in a function’s name.`} />
      ) : (
        <NothingInRange measure={measure} />
      )}
      <Footnote lines={activity.merged} />
    </>
  );
}

// The program's functions are orange, installed code is amber and runtimes are blue, each with a shade of its own.
function colourOf({ frame }: CallNode): string {
  if (!frame || frame.role === 'merged' || frame.role === 'thread') return 'var(--flame-neutral)';
  const hue = { program: 8, installed: 26, runtime: 200 }[frame.role] + (hash(frame.name[0]) % 20);
  return `hsl(${hue} var(--flame-${frame.role === 'runtime' ? 'system' : 'program'}))`;
}

export function FlameGraph(): JSX.Element {
  const { activity } = useScope();
  const measure = useMeasure();
  const root = useCallTree();
  const describe = (node: CallNode): string =>
    `${inBlocks(node)}, ${percent(node.weight, root.weight)}`;
  return (
    <>
      <Options />
      {root.count > 0 ? (
        <Flame root={root} colour={colourOf} describe={describe} />
      ) : (
        <NothingInRange measure={measure} />
      )}
      <Footnote lines={activity.merged} />
    </>
  );
}
