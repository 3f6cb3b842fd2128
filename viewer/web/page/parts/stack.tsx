import { useState } from 'react';
import type { ReactNode } from 'react';

import type { Position } from '../data/snapshot_answers';
import { baseName, counted } from '../model/format';
import { systemTest } from '../model/stacks';
import type { Frame } from '../model/stacks';
import { Link, Symbol } from './controls';

export function SourceLink({ at }: { at: Position }): JSX.Element | null {
  if (!at.file) return null;
  const text = baseName(at.file) + (at.line ? `:${at.line}` : '');
  return (
    <Link to={{ file: at.file, line: at.line }} className="source-link" title={at.file}>
      {text}
    </Link>
  );
}

// The line if it is known, else the module.
export function Whereabouts({ frame }: { frame: Frame }): JSX.Element | null {
  if (!frame.file && frame.unnamed) return null;
  return frame.file ? (
    <SourceLink at={frame} />
  ) : (
    <span className="module" title={frame.module}>
      {baseName(frame.module)}
    </span>
  );
}

interface Site {
  frame?: Frame;
  // A call that tells this row from others of the same frame.
  through?: string;
}

// "parse lexer.c:12", for a sentence or a cell.
export function Responsible({ frame, through, nameless }: Site & { nameless?: boolean }): JSX.Element {
  if (!frame) return <span className="muted">an unknown place</span>;
  return (
    <>
      {!nameless && <Symbol name={frame.name} />} <Whereabouts frame={frame} />
      {through && (
        <span className="symbol muted" title={through}>
          {' '}
          through {through}
        </span>
      )}
    </>
  );
}

// A sentence, unless the block has no stack.
export function AllocatedIn(site: Site): JSX.Element | null {
  if (!site.frame) return null;
  return (
    <>
      {' '}
      Allocated in <Responsible {...site} />
    </>
  );
}

// Runs of system frames are folded until they are asked for.
export function Stack({
  stack,
  prefix,
  current,
}: {
  stack: Frame[];
  prefix?: (index: number) => ReactNode;
  current?: number;
}): JSX.Element {
  const [unfolded, setUnfolded] = useState(false);
  if (stack.length === 0) return <p className="muted">No stack was recorded.</p>;
  const isSystem = systemTest(stack);
  const items: JSX.Element[] = [];
  for (let at = 0; at < stack.length; at++) {
    let end = at;
    while (!unfolded && end < stack.length && end !== current && isSystem(stack[end])) end++;
    const frame = stack[at];
    if (end - at > 1) {
      items.push(
        <li key={at} className="system">
          {prefix?.(at)}
          <button className="plain" onClick={() => setUnfolded(true)}>
            {counted(end - at, 'library frame')}…
          </button>
        </li>,
      );
      at = end - 1;
    } else {
      items.push(
        <li key={at} className={isSystem(frame) ? 'system' : frame.role} aria-current={at === current || undefined}>
          {prefix?.(at)}
          <Symbol name={frame.name} />
          {(frame.file || frame.module !== stack[at - 1]?.module) && <Whereabouts frame={frame} />}
        </li>,
      );
    }
  }
  return <ol className="stack">{items}</ol>;
}

export function AllocationStack({ stack }: { stack: Frame[] }): JSX.Element {
  return (
    <>
      <h3>Allocation stack</h3>
      <Stack stack={stack} />
    </>
  );
}
