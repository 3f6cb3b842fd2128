import { useMemo, useState } from 'react';

import { served, useAnswer } from '../data/ask';
import { adjust, go, usePlace } from '../data/location';
import type { GraphNode, Kind, KindsAnswer } from '../data/snapshot_answers';
import { count, counted, matches, whole } from '../model/format';
import { Bytes, CategoryName, Count, Empty, Footnote, Prose, Search, Toggle } from '../parts/controls';
import { Table } from '../parts/table';
import type { Column } from '../parts/table';
import { isLeak } from './objects';

const INSTANCES_AT_FIRST = 6;

// A kind, one of its instances, or the number of instances that are not listed.
interface Row {
  kind?: Kind;
  node?: GraphNode;
  more?: number;
  listable?: boolean;
}

const leakSign = (title: string): JSX.Element => (
  <span className="leak-sign" title={title} role="img" aria-label={title}>
    !
  </span>
);

const COLUMNS: Column<Row>[] = [
  {
    key: 'name',
    title: 'Type',
    cell: ({ kind, node, more, listable }) =>
      kind ? (
        <>
          {kind.leaked > 0 && leakSign(`${count(kind.leaked)} leaked`)}
          <CategoryName category={kind} />
        </>
      ) : node ? (
        <>
          {isLeak(node.status) && leakSign('leaked')}
          <code className="symbol">{node.address}</code>
        </>
      ) : (
        <span className="muted">
          {count(more ?? 0)} more{listable ? '…' : <Prose text=" in `heapscope view`" />}
        </span>
      ),
  },
  { key: 'count', title: '#', width: 72, numeric: true, cell: ({ kind }) => kind && <Count value={kind.count} /> },
  {
    key: 'bytes',
    title: 'Size',
    hint: 'For an instance, its retained size',
    width: 70,
    numeric: true,
    cell: ({ kind, node }) => (kind ? <Bytes value={kind.bytes} /> : node && <Bytes value={node.retained} />),
  },
];

export function Kinds({
  snapshot,
  answer,
  focus,
}: {
  snapshot: number;
  answer: KindsAnswer;
  focus?: GraphNode;
}): JSX.Element {
  const { search, leaked, kind: chosen } = usePlace();
  const [limit, setLimit] = useState(INSTANCES_AT_FIRST);
  const [cursor, setCursor] = useState<{ row: Kind | 'more'; focus?: number }>();
  const address = /^0x[\da-f]+$/i.test(search ?? '') ? search?.toLowerCase() : undefined;
  const open = chosen ?? (focus && whole(focus.category.name));
  const instances = useAnswer(
    'instances',
    address || open ? { snapshot, kind: open, address, leaked, limit } : null,
  ).value;

  const rows = useMemo(
    () =>
      answer.kinds.flatMap((kind): Row[] => {
        const name = whole(kind.name);
        if (leaked && kind.leaked === 0) return [];
        if (!address && !matches(kind.name, search)) return [];
        if (!address && name !== open) return [{ kind }];
        const known = (instances?.nodes ?? []).filter(
          (node) =>
            whole(node.category.name) === name &&
            (!leaked || isLeak(node.status)) &&
            (!address || served || node.address.startsWith(address)),
        );
        const nodes = known.slice(0, limit);
        const listsFocus =
          !address && focus && whole(focus.category.name) === name && (!leaked || isLeak(focus.status));
        if (listsFocus && !nodes.some(({ id }) => id === focus.id)) nodes.push(focus);
        if (address && nodes.length === 0) return [];
        const more = address ? 0 : (leaked ? kind.leaked : kind.count) - nodes.length;
        return [
          { kind },
          ...nodes.map((node) => ({ node })),
          ...(more > 0 && instances ? [{ more, listable: served || known.length > limit }] : []),
        ];
      }),
    [answer, instances, search, address, leaked, open, limit, focus],
  );

  const isOpen = (row: Row): boolean | undefined => row.kind && (!!address || whole(row.kind.name) === open);
  const toggle = (row: Row): void => row.kind && adjust({ kind: isOpen(row) ? '-' : whole(row.kind.name) });
  const selected = rows.find((row) =>
    cursor && cursor.focus === focus?.id
      ? (row.more ? 'more' : row.kind) === cursor.row
      : row.node && row.node.id === focus?.id,
  );

  function select(row: Row): void {
    setCursor(row.node ? undefined : { row: row.kind ?? 'more', focus: focus?.id });
    if (row.node) go({ object: row.node.id, node: undefined, open: undefined, cycle: undefined });
    if (row.more) setLimit(limit * 10);
  }

  return (
    <section className="kinds" aria-label="Types">
      <div className="toolbar">
        <Search label="Type or address" />
        <Toggle label="Leaked" setting="leaked" hint="Show only leaked blocks" />
      </div>
      {rows.length > 0 ? (
        <Table
          label="Types and their instances"
          columns={COLUMNS}
          {...{ rows, selected }}
          onSelect={select}
          onOpen={toggle}
          onPick={(row) => isOpen(row) === false && toggle(row)}
          tree={{ depth: (row) => (row.kind ? 0 : 1), isOpen, toggle }}
        />
      ) : (
        <Empty
          title="Nothing to list"
          why={
            search
              ? 'Nothing here matches the search.'
              : leaked
                ? 'Nothing has leaked in this snapshot.'
                : 'No block was alive.'
          }
        />
      )}
      <Footnote
        lines={[
          answer.omittedKinds > 0 &&
            `Without ${counted(answer.omittedKinds, 'smaller category', 'smaller categories')}.`,
        ]}
      />
    </section>
  );
}
