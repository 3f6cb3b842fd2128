import { line } from 'd3-shape';

import type { Cycle } from '../data/snapshot_answers';
import { count, short, whole } from '../model/format';
import { markedEdge } from './cycle';
import { Arrow, Box, BOX_HEIGHT, boxWidth, Canvas, captionOf } from './drawing';
import type { Caption, Point } from './drawing';
import type { Objects } from './objects';

const ARC_STEPS = 180;

export function Ring({
  cycle,
  objects,
  selected,
  onSelect,
}: {
  cycle: Cycle;
  objects: Objects;
  selected: number;
  onSelect: (node: number) => void;
}): JSX.Element {
  const { edges: links } = cycle;
  const captions = links.map(({ from, fromNode }): Caption => {
    const node = objects.node(fromNode);
    return node ? captionOf(node) : { title: short(from), subtitle: '', hint: whole(from), className: 'leaked' };
  });
  const radius = { x: Math.max(160, 68 * links.length), y: Math.max(88, 34 * links.length) };
  const centre = { x: radius.x + Math.max(...captions.map(boxWidth)) / 2 + 20, y: radius.y + 40 };
  // Position 0 is at the left; positions go round clockwise, one for each link.
  const pointAt = (position: number): Point => {
    const angle = (2 * Math.PI * position) / links.length;
    return { x: centre.x - radius.x * Math.cos(angle), y: centre.y - radius.y * Math.sin(angle) };
  };
  const outside = (point: Point, box: number): boolean =>
    Math.abs(point.x - pointAt(box).x) > boxWidth(captions[box % links.length]) / 2 + 2 ||
    Math.abs(point.y - pointAt(box).y) > BOX_HEIGHT / 2 + 2;

  return (
    <Canvas width={2 * centre.x} height={2 * centre.y} anchor={pointAt(cycle.weakenIndex + 0.5)}>
      {links.map((link, index) => {
        const arc = Array.from({ length: ARC_STEPS }, (_, step) => pointAt(index + step / ARC_STEPS)).filter(
          (point) => outside(point, index) && outside(point, index + 1),
        );
        return (
          <Arrow
            key={index}
            path={line<Point>()
              .x(({ x }) => x)
              .y(({ y }) => y)(arc)}
            at={arc[arc.length >> 1] ?? pointAt(index + 0.5)}
            field={link.repeats ? `${link.field} ×${count(link.repeats)}` : link.field}
            strength={link.strength}
            weaken={index === markedEdge(cycle) ? cycle.remedy : undefined}
          />
        );
      })}
      {links.map((link, index) => (
        <Box
          key={index}
          at={pointAt(index)}
          caption={captions[index]}
          selected={link.fromNode === selected}
          stacked={link.repeats !== undefined}
          onClick={() => onSelect(link.fromNode)}
        />
      ))}
    </Canvas>
  );
}
