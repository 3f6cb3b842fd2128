import { useMemo } from 'react';

import { useAnswers } from '../data/ask';
import type { Reply } from '../data/ask';
import type { Cycle, GraphNode, Layout, ObjectDetail, ObjectsAnswer, Status } from '../data/snapshot_answers';
import { responsibleOf, stackOf } from '../model/stacks';
import type { Frame } from '../model/stacks';

export interface HeapObject extends Omit<ObjectDetail, 'stack' | 'layout' | 'cycle'> {
  stack: Frame[];
  layout?: Layout;
  cycle?: Cycle & { site?: Frame };
}

// What is known so far of one snapshot. Every node that an object mentions is known; its own details may not be.
export interface Objects {
  node(id: number): GraphNode | undefined;
  object(id: number): HeapObject | undefined;
}

const indexes = new WeakMap<ObjectsAnswer, Objects>();

function indexOf(answer: ObjectsAnswer): Objects {
  const known = indexes.get(answer);
  if (known) return known;
  const nodes = new Map(answer.nodes.map((node) => [node.id, node]));
  const details = new Map(answer.objects.map((detail) => [detail.id, detail]));
  const index: Objects = {
    node: (id) => nodes.get(id),
    object(id) {
      const detail = details.get(id);
      if (!detail) return undefined;
      const cycle = answer.cycles[detail.cycle ?? -1];
      return {
        ...detail,
        stack: stackOf(answer.stacks, detail.stack),
        layout: answer.layouts[detail.layout ?? -1],
        cycle: cycle && { ...cycle, site: responsibleOf(answer.stacks, cycle.stack) },
      };
    },
  };
  indexes.set(answer, index);
  return index;
}

export function useObjects(snapshot: number, ids: number[]): Reply<Objects> {
  const reply = useAnswers(
    'objects',
    ids.map((object) => ({ snapshot, object })),
  );
  const value = useMemo((): Objects | undefined => {
    const all = reply.value?.map(indexOf);
    return (
      all && {
        node: (id) => all.map((index) => index.node(id)).find(Boolean),
        object: (id) => all.map((index) => index.object(id)).find(Boolean),
      }
    );
  }, [reply.value]);
  return { ...reply, value };
}

export function isLeak(status: Status): boolean {
  return status === 'in cycle' || status === 'held by cycle' || status === 'lost' || status === 'held by lost';
}

export const STATUS_TEXT: Record<Status, string> = {
  root: 'Root',
  reachable: 'Still reachable',
  'self-owned': 'Self-owned',
  'weakly held': 'Weakly held',
  'in cycle': 'In a retain cycle',
  'held by cycle': 'Held by a retain cycle',
  lost: 'Lost',
  'held by lost': 'Held by a lost block',
  inherited: 'Inherited through fork',
  runtime: 'Owned by the runtime',
  ignored: 'Ignored at the request of the program',
  garbage: 'Garbage that a collector has yet to free',
};
