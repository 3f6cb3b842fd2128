import { go, usePlace, wholeNumber } from '../data/location';
import { instant } from '../model/format';
import { processName, useScope } from '../model/scope';
import { Empty } from '../parts/controls';

// The chosen snapshot, else the last of the chosen process, else the main one.
export function useSnapshot(): number | undefined {
  const { trace, process } = useScope();
  const { snapshots } = trace;
  const chosen = wholeNumber(usePlace().snapshot);
  if (chosen !== undefined && chosen < snapshots.length) return chosen;
  const owner = process ?? snapshots[trace.mainSnapshot]?.process;
  return [...snapshots.keys()].reverse().find((index) => snapshots[index].process === owner);
}

// With `none`, the user may also choose no snapshot in particular.
export function SnapshotPicker({ value, none }: { value?: number; none?: string }): JSX.Element {
  const { trace } = useScope();
  return (
    <select
      aria-label="Snapshot"
      value={value ?? ''}
      onChange={(event) =>
        go({ snapshot: event.target.value, object: undefined, open: undefined, node: undefined, finding: undefined })
      }
    >
      {none && <option value="">{none}</option>}
      {trace.snapshots.map(({ name, time, process }, index) => (
        <option key={index} value={index}>
          Snapshot “{name}” at {instant(time, trace.duration / 100)}
          {trace.processes.length > 1 && `, ${processName(trace, process)}`}
        </option>
      ))}
    </select>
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
