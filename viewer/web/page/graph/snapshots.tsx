import type { TraceAnswer } from '../data/answers';
import { canExplore } from '../data/ask';
import { go, usePlace, wholeNumber } from '../data/location';
import { counted, duration, size } from '../model/format';
import { isExitOfChild, processName, timeIn, useScope } from '../model/scope';
import { Empty } from '../parts/controls';

// Of equally large snapshots, the later comes first.
function largestFirst({ snapshots }: TraceAnswer, indexes: number[]): number[] {
  return [...indexes].sort((a, b) => snapshots[b].bytes - snapshots[a].bytes || b - a);
}

// The chosen snapshot, else the largest of the chosen process, else the largest of all.
export function useSnapshot(): number | undefined {
  const { trace, process } = useScope();
  const { snapshots } = trace;
  const chosen = wholeNumber(usePlace().snapshot);
  if (chosen !== undefined && chosen < snapshots.length) return chosen;
  const owner = process ?? snapshots[trace.mainSnapshot]?.process;
  const own = [...snapshots.keys()].filter((index) => snapshots[index].process === owner);
  return largestFirst(trace, own)[0];
}

// "“warm” at 1.5 s", with its process if the trace has several.
export function snapshotName(trace: TraceAnswer, index: number): string {
  const { name, time, process } = trace.snapshots[index];
  return `“${name}” at ${timeIn(trace, time)}${trace.processes.length > 1 ? ` of ${processName(trace, process)}` : ''}`;
}

// With `none`, the user may also choose no snapshot in particular.
export function SnapshotPicker({ value, none }: { value?: number; none?: string }): JSX.Element {
  const { trace } = useScope();
  const { snapshots } = trace;
  const listed = [...snapshots.keys()].filter((index) => index === value || canExplore(index));
  const exits = listed.filter((index) => isExitOfChild(trace, snapshots[index]));
  const option = (index: number): JSX.Element => (
    <option key={index} value={index}>
      Snapshot {snapshotName(trace, index)}: {size(snapshots[index].bytes)}
      {snapshots.length > 1 && index === trace.mainSnapshot && ', the largest'}
      {!snapshots[index].atExit && snapshots[index].pause > 0 && `; paused ${duration(snapshots[index].pause)}`}
    </option>
  );
  return (
    <select
      aria-label="Snapshot"
      value={value ?? ''}
      onChange={(event) =>
        go({ snapshot: event.target.value, object: undefined, open: undefined, node: undefined, finding: undefined })
      }
    >
      {none && <option value="">{none}</option>}
      {listed.filter((index) => !isExitOfChild(trace, snapshots[index])).map(option)}
      {exits.length > 0 && <optgroup label="Other processes at exit">{largestFirst(trace, exits).map(option)}</optgroup>}
      {listed.length < snapshots.length && (
        <option disabled>heapscope view has {counted(snapshots.length - listed.length, 'more snapshot')}</option>
      )}
    </select>
  );
}

// A sentence, if even the largest snapshot has less than half of what its process had at its peak.
export function FarFromPeak({ snapshot }: { snapshot: number }): JSX.Element | null {
  const { trace } = useScope();
  const { bytes, process } = trace.snapshots[snapshot];
  const { peak } = trace.processes[process];
  if (snapshot !== trace.mainSnapshot || peak <= 2 * bytes) return null;
  return (
    <span className="muted">
      The peak was {size(peak)}; to see what held that, record with <code>--snapshot peak</code>.
    </span>
  );
}

export function NoSnapshot(): JSX.Element {
  const { trace, process } = useScope();
  const why =
    trace.sampleBytes > 0
      ? 'A sampled recording takes a snapshot only on request: `heapscope snapshot PID`, or `record --snapshot exit`.'
      : `${process === undefined ? 'This trace has' : 'This process has'} none. A snapshot is taken when a program exits or crashes, but not ` +
        'when another signal kills it; `heapscope snapshot PID` and `record --snapshot peak` take one while it runs.';
  return <Empty title="No snapshot" why={why} />;
}
