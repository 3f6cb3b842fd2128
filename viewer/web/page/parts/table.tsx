import { useEffect, useId, useMemo, useState } from 'react';
import type { KeyboardEvent, ReactNode } from 'react';

import { adjust, usePlace } from '../data/location';
import { useExtent } from './hooks';

const ROW_HEIGHT = 24;
const INDENT = 12;

export interface Column<Row> {
  key: string;
  title: string;
  hint?: string;
  // In pixels; a column without one takes what is left.
  width?: number;
  // Its share of what is left, where several have no width; 1 by default.
  share?: number;
  numeric?: boolean;
  cell: (row: Row) => ReactNode;
  order?: (row: Row) => number | string;
}

export interface Tree<Row> {
  depth: (row: Row) => number;
  // Undefined for a leaf.
  isOpen: (row: Row) => boolean | undefined;
  toggle: (row: Row) => void;
}

interface Sorting {
  key: string;
  reversed: boolean;
}

// Numbers start with the largest, text with the first.
export function useSorted<Row>(rows: Row[], columns: Column<Row>[], usual: string): [Row[], Sorting] {
  const sort = usePlace().sort ?? usual;
  const column = columns.find(({ key }) => key === sort.replace('-', '')) ?? columns.find(({ key }) => key === usual);
  const reversed = sort.startsWith('-');
  const order = column?.order;
  const sorted = useMemo(() => {
    if (!order) return rows;
    const keyed = rows.map((row) => ({ row, value: order(row) }));
    keyed.sort(
      ({ value: a }, { value: b }) =>
        (reversed ? -1 : 1) * (typeof a === 'string' ? a.localeCompare(b as string) : (b as number) - a),
    );
    return keyed.map(({ row }) => row);
  }, [rows, order, reversed]);
  return [sorted, { key: column?.key ?? '', reversed }];
}

function Heading<Row>({ column, sorting }: { column: Column<Row>; sorting?: Sorting }): JSX.Element {
  const active = sorting?.key === column.key;
  const descending = active && !!column.numeric !== sorting.reversed;
  return (
    <div
      role="columnheader"
      className={column.numeric ? 'numeric' : undefined}
      title={column.hint}
      aria-sort={active ? (descending ? 'descending' : 'ascending') : undefined}
    >
      {sorting && column.order ? (
        <button onClick={() => adjust({ sort: (active && !sorting.reversed ? '-' : '') + column.key })}>
          {column.title}
        </button>
      ) : (
        column.title
      )}
    </div>
  );
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  selected?: Row;
  onSelect?: (row: Row) => void;
  // For a click, after `onSelect`.
  onPick?: (row: Row) => void;
  // For Enter and a double click.
  onOpen?: (row: Row) => void;
  sorting?: Sorting;
  tree?: Tree<Row>;
  rowClass?: (row: Row) => string | undefined;
}

// Draws only the rows in sight. In a tree, the column without a width is the indented one.
export function Table<Row>(props: Props<Row>): JSX.Element {
  const { label, columns, rows, selected, onSelect, onPick, onOpen, sorting, tree, rowClass } = props;
  const [ref, { width, height }, element] = useExtent();
  const [scroll, setScroll] = useState(0);
  const id = useId();
  const cursor = selected === undefined ? -1 : rows.indexOf(selected);
  useEffect(() => {
    if (!element || cursor < 0) return;
    const lowest = (cursor + 2) * ROW_HEIGHT + 2 - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), cursor * ROW_HEIGHT);
  }, [element, cursor]);

  const perPage = Math.ceil(height / ROW_HEIGHT);
  const first = Math.max(Math.min(Math.floor(scroll / ROW_HEIGHT), rows.length - perPage) - 4, 0);
  const shown = rows.slice(first, first + perPage + 8);
  const fixedWidth = columns.reduce((sum, column) => sum + (column.width ?? 0), 0);
  const layout = {
    gridTemplateColumns: columns
      .map((column) => (column.width ? `${column.width}px` : `minmax(120px, ${column.share ?? 1}fr)`))
      .join(' '),
    minWidth: fixedWidth + 120,
  };
  // Deep in a tree, the indentation that all rows in sight share is left out, and the rest is narrowed to fit.
  const depths = tree ? shown.map(tree.depth) : [];
  const room = Math.max(width - fixedWidth - 280, 60);
  const shared = Math.max(...depths) * INDENT > room ? Math.min(...depths) : 0;
  const indent = Math.min(INDENT, room / (Math.max(...depths) - shared));

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== element || rows.length === 0 || event.altKey) return;
    const row = rows[cursor];
    const moves: Record<string, number | undefined> = {
      ArrowDown: cursor + 1,
      ArrowUp: cursor - 1,
      PageDown: cursor + perPage - 2,
      PageUp: cursor - perPage + 2,
      Home: 0,
      End: rows.length - 1,
    };
    let target = moves[event.key];
    if (row !== undefined && tree && (event.key === 'ArrowRight' || event.key === 'ArrowLeft')) {
      const opening = event.key === 'ArrowRight';
      target = cursor;
      if (tree.isOpen(row) === !opening) tree.toggle(row);
      else if (opening) target += tree.isOpen(row) ? 1 : 0;
      else while (target > 0 && tree.depth(rows[target]) >= tree.depth(row)) target--;
    }
    if (target !== undefined && onSelect) onSelect(rows[Math.max(Math.min(target, rows.length - 1), 0)]);
    else if (event.key === 'Enter' && row !== undefined) onOpen?.(row);
    else return;
    event.preventDefault();
  }

  return (
    <div
      className="table"
      ref={ref}
      role={tree ? 'treegrid' : 'grid'}
      aria-label={label}
      aria-rowcount={rows.length + 1}
      aria-activedescendant={cursor < 0 ? undefined : `${id}${cursor}`}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
    >
      <div role="row" className="head" style={layout}>
        {columns.map((column) => (
          <Heading key={column.key} column={column} sorting={sorting} />
        ))}
      </div>
      <div role="rowgroup" style={{ height: rows.length * ROW_HEIGHT, paddingTop: first * ROW_HEIGHT }}>
        {shown.map((row, offset) => (
          <div
            key={first + offset}
            id={`${id}${first + offset}`}
            role="row"
            style={layout}
            className={`row ${(first + offset) % 2 ? 'odd' : ''} ${rowClass?.(row) ?? ''}`}
            aria-rowindex={first + offset + 2}
            aria-selected={first + offset === cursor}
            aria-level={tree && depths[offset] + 1}
            aria-expanded={tree?.isOpen(row)}
            onClick={(event) => {
              if ((event.target as Element).closest('a')) return;
              onSelect?.(row);
              onPick?.(row);
            }}
            onDoubleClick={() => (onOpen ?? tree?.toggle)?.(row)}
          >
            {columns.map((column) => (
              <div
                key={column.key}
                role="gridcell"
                data-column={column.key}
                className={column.numeric ? 'numeric' : undefined}
              >
                {tree && !column.width && (
                  <span
                    className="twisty"
                    style={{ marginLeft: (depths[offset] - shared) * indent }}
                    onClick={(event) => {
                      event.stopPropagation();
                      tree.toggle(row);
                    }}
                    onDoubleClick={(event) => event.stopPropagation()}
                  />
                )}
                {column.cell(row)}
              </div>
            ))}
          </div>
        ))}
      </div>
    </div>
  );
}
