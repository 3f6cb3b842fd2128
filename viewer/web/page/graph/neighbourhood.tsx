import { curveBasis, line } from 'd3-shape';
import { graphlib, layout } from 'dagre';
import { useMemo } from 'react';

import type { Bundle, GraphNode, Strength } from '../data/snapshot_answers';
import { count, counted, size } from '../model/format';
import { Arrow, Box, BOX_HEIGHT, boxWidth, Canvas, captionOf, edgeLabel, LETTER_WIDTH, tagWidth } from './drawing';
import type { Caption, Point } from './drawing';
import type { HeapObject, Objects } from './objects';

// A bundle of more edges than this is one box until it is clicked.
const LOOSE_EDGES = 2;
const PATH_EDGES_DRAWN = 4;

// A box is named by its node's id, or for a bundle by its object's id, its side and its place there: "12h0", "12o3".
interface Drawing {
  boxes: Map<string, { caption: Caption; node?: number; stacked?: boolean; opens?: boolean }>;
  arrows: Map<string, { from: string; to: string; field: string; strength: Strength; weaken?: string }>;
}

function draw(objects: Objects, focus: HeapObject, open: string[]): Drawing {
  const drawing: Drawing = { boxes: new Map(), arrows: new Map() };
  const culprit = focus.cycle?.remedy === 'none' ? undefined : focus.cycle?.weaken;
  const addNode = (id: number): string => {
    drawing.boxes.set(String(id), {
      caption: captionOf(objects.node(id) as GraphNode),
      node: id,
      opens: id !== focus.id && !open.includes(String(id)),
    });
    return String(id);
  };
  const addArrow = (from: string, to: string, field: string, strength: Strength): void => {
    const marked = from === String(culprit?.fromNode) && to === String(culprit?.toNode) && field === culprit?.field;
    const weaken = marked ? focus.cycle?.remedy : undefined;
    drawing.arrows.set(`${from} ${to} ${field}`, { from, to, field, strength, weaken });
  };
  const addNote = (key: string, title: string, subtitle: string): string => {
    drawing.boxes.set(key, { caption: { title, subtitle, hint: '', className: 'note' } });
    return key;
  };

  function addSide(id: number, side: 'h' | 'o', bundles: Bundle[], omitted: number): void {
    const join = (key: string, field: string, strength: Strength): void =>
      side === 'h' ? addArrow(key, String(id), field, strength) : addArrow(String(id), key, field, strength);
    bundles.forEach((bundle, place) => {
      const key = `${id}${side}${place}`;
      const far = (edge: Bundle['edges'][number]): number => (side === 'h' ? edge.from : edge.to);
      const loose = bundle.count <= LOOSE_EDGES || open.includes(key);
      const drawn = bundle.edges.filter((edge) => loose || drawing.arrows.has(`${edge.from} ${edge.to} ${edge.field}`));
      for (const edge of drawn) addArrow(addNode(edge.from), addNode(edge.to), edge.field, edge.strength);
      if (drawn.length === bundle.count) return;
      const caption = captionOf(objects.node(far(bundle.edges[0])) as GraphNode);
      const subtitle =
        drawn.length > 0
          ? `${count(bundle.count - drawn.length)} more`
          : `× ${count(bundle.count)} · ${size(bundle.bytes)}`;
      drawing.boxes.set(key, {
        caption: { ...caption, subtitle, hint: caption.hint.split('\n')[0] },
        stacked: true,
        opens: !loose,
      });
      join(key, bundle.field, bundle.strength);
    });
    if (omitted > 0) join(addNote(`${id}${side}`, counted(omitted, 'other reference'), 'not drawn'), '', 'unknown');
  }

  addNode(focus.id);
  const { path } = focus;
  const tail = focus.skipped > 0 || path.length > PATH_EDGES_DRAWN ? path.slice(2 - PATH_EDGES_DRAWN) : path;
  for (const edge of tail) addArrow(addNode(edge.from), addNode(edge.to), edge.field, edge.strength);
  if (tail !== path) {
    const gap = addNote('gap', counted(focus.skipped + path.length - tail.length - 1, 'object'), 'on the way');
    addArrow(addNode(path[0].from), gap, path[0].field, path[0].strength);
    const last = path[path.length - tail.length - 1];
    addArrow(gap, String(tail[0].from), last.field, last.strength);
  }
  for (const id of [focus.id, ...open.map(Number)]) {
    const object = drawing.boxes.has(String(id)) ? objects.object(id) : undefined;
    if (!object) continue;
    addSide(id, 'h', object.holders, object.omittedHolders);
    addSide(id, 'o', object.held, object.omittedHeld);
  }
  return drawing;
}

function place({ boxes, arrows }: Drawing): graphlib.Graph {
  const graph = new graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir: 'LR', nodesep: 14, edgesep: 10, ranksep: 34, marginx: 18, marginy: 18 });
  for (const [key, { caption }] of boxes) graph.setNode(key, { width: boxWidth(caption), height: BOX_HEIGHT });
  for (const [key, { from, to, field, weaken }] of arrows) {
    const width = weaken ? tagWidth(field) : Math.max(edgeLabel(field).length * LETTER_WIDTH, 8);
    graph.setEdge(from, to, { width, height: weaken ? 44 : 14, labelpos: 'c' }, key);
  }
  layout(graph);
  return graph;
}

// The chosen object between what holds it, back to a root, and what it holds.
export function Neighbourhood({
  objects,
  focus,
  open,
  selected,
  onClick,
  onFocus,
}: {
  objects: Objects;
  focus: HeapObject;
  open: string[];
  selected: number;
  onClick: (key: string, node?: number) => void;
  onFocus: (node: number) => void;
}): JSX.Element {
  const drawing = useMemo(() => draw(objects, focus, open), [objects, focus, open]);
  const graph = useMemo(() => place(drawing), [drawing]);
  const curve = line<Point>()
    .x(({ x }) => x)
    .y(({ y }) => y)
    .curve(curveBasis);
  return (
    <Canvas {...graph.graph()} anchor={graph.node(String(drawing.boxes.has(String(selected)) ? selected : focus.id))}>
      {[...drawing.arrows].map(([key, { from, to, ...arrow }]) => {
        const edge = graph.edge(from, to, key);
        return <Arrow key={key} {...arrow} path={curve(edge.points)} at={edge} />;
      })}
      {[...drawing.boxes].map(([key, { caption, node, stacked, opens }]) => (
        <Box
          key={key}
          at={graph.node(key)}
          caption={caption}
          selected={node === selected}
          stacked={stacked}
          closed={stacked && opens}
          onClick={stacked || node !== undefined ? () => onClick(key, node) : undefined}
          onDoubleClick={node === undefined ? undefined : () => onFocus(node)}
        />
      ))}
    </Canvas>
  );
}
