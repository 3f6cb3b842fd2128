import { useEffect, useMemo, useRef } from 'react';

import type { SourceFile } from '../data/answers';
import { useAnswer } from '../data/ask';
import type { Reply } from '../data/ask';
import { go } from '../data/location';
import type { Position, Total } from '../data/snapshot_answers';
import { count } from '../model/format';
import { useMeasure, useScope } from '../model/scope';
import type { Scope } from '../model/scope';
import { framesOf } from '../model/stacks';
import { MEASURES } from '../model/sums';
import type { Measure } from '../model/sums';
import { Bytes, Choice, Empty, Missing } from './controls';

const LINES_AROUND = 1500;

function useSource(path: string): Reply<SourceFile> {
  const reply = useAnswer('sources', { file: path });
  const problem =
    'This report does not hold the file. `heapscope view` shows source lines, and so does a report ' +
    'written with `--source`.';
  const file = reply.value?.files.find((candidate) => candidate.path === path) ?? { path, problem, runs: [] };
  return { ...reply, value: reply.waiting || reply.error ? undefined : file };
}

function linesNear(file: SourceFile, line: number, distance: number): { number: number; text: string }[] {
  return file.runs
    .flatMap((run) => run.lines.map((text, at) => ({ number: run.first + at, text })))
    .filter(({ number }) => Math.abs(number - line) <= distance);
}

// What was allocated at each line or below it. A stack counts once for a line, however often it passes it.
function sumLines({ activity, sums }: Scope, measure: Measure, path: string): Map<number, Total> {
  const { stacks, sites } = activity;
  const lineOf = framesOf(stacks).map((frame) => (frame.file === path ? frame.line : 0));
  const lines = new Map<number, Total & { site: number }>();
  sums[measure].count.forEach((blocks, site) => {
    for (let node = blocks > 0 ? sites.stack[site] : 0; node !== 0; node -= stacks.nodes.up[node]) {
      const line = lineOf[stacks.nodes.location[node]];
      const sum = line === 0 ? undefined : (lines.get(line) ?? { bytes: 0, count: 0, site: -1 });
      if (!sum || sum.site === site) continue;
      lines.set(line, { bytes: sum.bytes + sums[measure].bytes[site], count: sum.count + blocks, site });
    }
  });
  return lines;
}

// A few lines around one; nothing if the file is not at hand.
export function Excerpt({ at }: { at: Position }): JSX.Element | null {
  const { value } = useSource(at.file);
  const lines = value && at.line > 0 ? linesNear(value, at.line, 2) : [];
  if (lines.length === 0) return null;
  return (
    <div className="code excerpt">
      {lines.map(({ number, text }) => (
        <div key={number} aria-current={number === at.line || undefined}>
          <span className="number">{number}</span>
          <code>{text}</code>
        </div>
      ))}
    </div>
  );
}

export function SourcePane({ at }: { at: Position }): JSX.Element {
  const scope = useScope();
  const measure = useMeasure();
  const reply = useSource(at.file);
  const amounts = useMemo(() => sumLines(scope, measure, at.file), [scope, measure, at.file]);
  const most = [...amounts.values()].reduce((best, { bytes }) => Math.max(best, bytes), 1);
  const lines = reply.value ? linesNear(reply.value, at.line, LINES_AROUND) : [];
  const current = useRef<HTMLDivElement>(null);
  useEffect(() => current.current?.scrollIntoView({ block: 'center' }), [at.file, at.line, lines.length]);

  return (
    <section className="source" aria-label="Source">
      <div className="toolbar">
        <strong className="path" title={at.file}>
          {at.file}
          {at.line > 0 && `:${at.line}`}
        </strong>
        <span className="spring" />
        {lines.length > 0 && <Choice label="Blocks" setting="show" choices={MEASURES} />}
        <button title="Close (Esc)" onClick={() => go({ file: undefined, line: undefined })}>
          Close
        </button>
      </div>
      {!reply.value ? (
        <Missing reply={reply} />
      ) : lines.length === 0 ? (
        <Empty title="No source lines" why={reply.value.problem || 'The file has no such line.'} />
      ) : (
        <div className="code" tabIndex={0}>
          {lines.map(({ number, text }, index) => {
            const amount = amounts.get(number);
            const heat = amount && { background: `rgb(var(--heat) / ${0.1 + (0.4 * amount.bytes) / most})` };
            return (
              <div
                key={number}
                ref={number === at.line ? current : undefined}
                aria-current={number === at.line || undefined}
                className={index > 0 && lines[index - 1].number + 1 < number ? 'after-gap' : undefined}
              >
                <span className="amount" style={heat}>
                  {amount && (
                    <>
                      <Bytes value={amount.bytes} />
                      <small>×{count(amount.count)}</small>
                    </>
                  )}
                </span>
                <span className="number">{number}</span>
                <code>{text}</code>
              </div>
            );
          })}
        </div>
      )}
    </section>
  );
}
