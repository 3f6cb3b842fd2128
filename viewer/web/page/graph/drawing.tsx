import { useEffect, useRef, useState } from 'react';
import type { ReactNode } from 'react';

import type { GraphNode, Strength } from '../data/snapshot_answers';
import { ellipsize, short, size, whole } from '../model/format';
import { abridge } from '../model/names';
import { useExtent } from '../parts/hooks';
import { isLeak } from './objects';

export interface Point {
  x: number;
  y: number;
}

export const BOX_HEIGHT = 42;
export const LETTER_WIDTH = 6.7;
const LONGEST_TITLE = 32;
const LONGEST_LABEL = 22;
const SMALLEST_FIT = 0.72;
const SMALLEST_FIT_OF_WIDTH = 0.5;
const ANCHOR_MARGIN = 130;
const STRENGTHS: Strength[] = ['strong', 'weak', 'unowned', 'raw', 'unknown'];

export interface Caption {
  title: string;
  subtitle: string;
  hint: string;
  className: string;
}

export function captionOf(node: GraphNode): Caption {
  const { category, role } = node;
  const untyped = category.kind === 'function';
  const what = role === 'root' ? 'root' : untyped ? `malloc, ${size(node.size)}` : size(node.size);
  return {
    title: abridge(short(category.name), LONGEST_TITLE),
    subtitle: node.retained > node.size ? `${what} · keeps ${size(node.retained)}` : what,
    hint: `${untyped ? 'Allocated in ' : ''}${whole(category.name)}\n${node.address}`,
    className: `${role.replace(' ', '-')} ${isLeak(node.status) ? 'leaked' : ''}`,
  };
}

export function boxWidth({ title, subtitle }: Caption): number {
  return 22 + Math.max(title.length * 7.3, subtitle.length * 6.1);
}

export const edgeLabel = (field: string): string => ellipsize(field, LONGEST_LABEL);

// Of the tag on the edge to weaken.
export const tagWidth = (field: string): number => Math.max(edgeLabel(field).length * 7.3, 80) + 16;

// `at` is its centre.
export function Box({
  at,
  caption,
  selected,
  stacked,
  closed,
  onClick,
  onDoubleClick,
}: {
  at: Point;
  caption: Caption;
  selected?: boolean;
  stacked?: boolean;
  closed?: boolean;
  onClick?: () => void;
  onDoubleClick?: () => void;
}): JSX.Element {
  const width = boxWidth(caption);
  const shape = {
    x: -width / 2,
    y: -BOX_HEIGHT / 2,
    width,
    height: BOX_HEIGHT,
    rx: caption.className.includes('closure') ? 16 : 5,
  };
  return (
    <g
      className={`box ${caption.className}`}
      transform={`translate(${at.x},${at.y})`}
      role="button"
      tabIndex={0}
      aria-label={`${caption.title}, ${caption.subtitle}`}
      aria-pressed={selected}
      onClick={onClick}
      onDoubleClick={onDoubleClick}
      onKeyDown={(event) => event.key === 'Enter' && (event.shiftKey ? onDoubleClick : onClick)?.()}
    >
      <title>{caption.hint}</title>
      {stacked && [6, 3].map((shift) => <rect key={shift} {...shape} transform={`translate(${shift},${shift})`} />)}
      <rect {...shape} />
      <text className="title" y={-3}>
        {caption.title}
      </text>
      <text className="subtitle" y={12}>
        {caption.subtitle}
      </text>
      {closed && (
        <path
          className="more"
          transform={`translate(${width / 2},${-BOX_HEIGHT / 2})`}
          d="M0,-6a6,6 0 1 0 0.01,0M-3,0h6M0,-3v6"
        />
      )}
    </g>
  );
}

export function Arrow({
  path,
  at,
  field,
  strength,
  weaken,
}: {
  path: string;
  at: Point;
  field: string;
  strength: Strength;
  // What to do with this edge, if it is the one that breaks a cycle.
  weaken?: string;
}): JSX.Element {
  return (
    <g className={`edge ${strength} ${weaken ? 'weaken' : ''}`}>
      <title>{`${field} (${strength})`}</title>
      <path d={path} markerEnd={`url(#head-${weaken ? 'weaken' : strength})`} />
      <g transform={`translate(${at.x},${at.y})`}>
        {weaken && <rect x={-tagWidth(field) / 2} y={-18} width={tagWidth(field)} height={36} rx={6} />}
        <text y={weaken ? -7 : 0} dy="0.32em">
          {edgeLabel(field)}
        </text>
        {weaken && (
          <text className="verdict" y={8} dy="0.32em">
            ✂ {weaken} this
          </text>
        )}
      </g>
    </g>
  );
}

// Owning edges have solid heads, and the others open or round ones.
function Heads(): JSX.Element {
  const shapes = {
    strong: 'M0,0L10,4L0,8z',
    weak: 'M1,0.5L9,4L1,7.5',
    unowned: 'M2,4a3.5,3.5 0 1 0 0,-0.01',
    raw: 'M2,1L10,4L2,7z',
    unknown: 'M2,1L10,4L2,7z',
  };
  return (
    <defs>
      {Object.entries({ ...shapes, weaken: shapes.strong }).map(([name, shape]) => (
        <marker
          key={name}
          id={`head-${name}`}
          className={`edge ${name}`}
          viewBox="0 -1 11 10"
          refX={9}
          refY={4}
          markerWidth={11}
          markerHeight={10}
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d={shape} />
        </marker>
      ))}
    </defs>
  );
}

export function EdgeKey(): JSX.Element {
  return (
    <div className="edge-key">
      {STRENGTHS.map((strength) => (
        <span key={strength}>
          <svg width={30} height={10} className={`edge ${strength}`}>
            <path d="M0,5H28" markerEnd={`url(#head-${strength})`} />
          </svg>
          {strength}
        </span>
      ))}
    </div>
  );
}

// Fits the drawing if it stays legible. Else it keeps the top left, where the roots and the heaviest objects are, as
// far as `anchor` stays in sight. It shrinks further to fit its width, since a path runs across. Drag to move; the wheel zooms.
export function Canvas({
  width,
  height,
  anchor,
  children,
}: {
  width: number;
  height: number;
  anchor: Point;
  children: ReactNode;
}): JSX.Element {
  const [ref, room, element] = useExtent();
  const [moved, setMoved] = useState({ x: 0, y: 0, zoom: 1 });
  const dragged = useRef(0);
  const smallest = Math.max(Math.min(room.width / width, SMALLEST_FIT), SMALLEST_FIT_OF_WIDTH);
  const scale = Math.max(Math.min(room.width / width, room.height / height, 1.1), smallest) * moved.zoom;
  const origin = (space: number, extent: number, centre: number): number =>
    extent * scale <= space + 1
      ? (space - extent * scale) / 2
      : Math.min(Math.max(space - (centre + ANCHOR_MARGIN) * scale, space - extent * scale), 0);
  const zoomBy = (factor: number): void =>
    setMoved((old) => ({ x: old.x * factor, y: old.y * factor, zoom: Math.min(Math.max(old.zoom * factor, 0.15), 4) }));
  useEffect(() => {
    const onWheel = (event: WheelEvent): void => {
      event.preventDefault();
      zoomBy(2 ** (-event.deltaY / 500));
    };
    element?.addEventListener('wheel', onWheel, { passive: false });
    return () => element?.removeEventListener('wheel', onWheel);
  }, [element]);
  const left = origin(room.width, width, anchor.x) + moved.x;
  const top = origin(room.height, height, anchor.y) + moved.y;

  // A box that the keyboard reaches must be in sight.
  function reveal(target: Element): void {
    if (!element || !target.matches(':focus-visible')) return;
    const [box, frame] = [target.getBoundingClientRect(), element.getBoundingClientRect()];
    const x = Math.max(frame.left + 8 - box.left, 0) + Math.min(frame.right - 8 - box.right, 0);
    const y = Math.max(frame.top + 8 - box.top, 0) + Math.min(frame.bottom - 8 - box.bottom, 0);
    setMoved((old) => ({ ...old, x: old.x + x, y: old.y + y }));
  }

  return (
    <div className="canvas" ref={ref}>
      <svg
        width={room.width}
        height={room.height}
        onFocus={(event) => reveal(event.target)}
        onPointerDown={() => (dragged.current = 0)}
        onClickCapture={(event) => dragged.current > 4 && event.stopPropagation()}
        onPointerMove={({ buttons, movementX, movementY }) => {
          if (buttons !== 1) return;
          dragged.current += Math.abs(movementX) + Math.abs(movementY);
          setMoved((old) => ({ ...old, x: old.x + movementX, y: old.y + movementY }));
        }}
      >
        <Heads />
        <g transform={`translate(${left},${top}) scale(${scale})`}>{children}</g>
      </svg>
      <div className="segments zoom">
        <button aria-label="Zoom out" onClick={() => zoomBy(0.8)}>
          −
        </button>
        <button
          onClick={() =>
            setMoved({
              x: 0,
              y: 0,
              zoom: Math.min(room.width / width, room.height / height, 1.1) / (scale / moved.zoom),
            })
          }
        >
          Fit
        </button>
        <button aria-label="Zoom in" onClick={() => zoomBy(1.25)}>
          +
        </button>
      </div>
    </div>
  );
}
