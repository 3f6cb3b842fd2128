import { useEffect, useState } from 'react';

import type { ActivityAnswer, TraceAnswer } from './data/answers';
import { prepare, Revision, served, useAnswer } from './data/ask';
import type { Reply } from './data/ask';
import { oneOf, usePlace, wholeNumber } from './data/location';
import { MemoryGraph } from './graph/memory_graph';
import { Retained } from './graph/retained';
import { size } from './model/format';
import { CurrentScope, useScopeOf } from './model/scope';
import { Missing } from './parts/controls';
import { Header, LanePickers, Tabs } from './parts/frame';
import { LiveControls } from './parts/live';
import { SourcePane } from './parts/source';
import { Timeline } from './parts/timeline';
import { CallTree, FlameGraph } from './views/calls';
import { Generations } from './views/generations';
import { Histograms } from './views/histograms';
import { Leaks } from './views/leaks';
import { Overview } from './views/overview';
import { Resident } from './views/resident';
import { Statistics } from './views/statistics';

const VIEWS = [
  ['overview', 'Overview', Overview],
  ['statistics', 'Statistics', Statistics],
  ['tree', 'Call Tree', CallTree],
  ['flame', 'Flame Graph', FlameGraph],
  ['histograms', 'Histograms', Histograms],
  ['generations', 'Generations', Generations],
  ['leaks', 'Leaks', Leaks],
  ['graph', 'Memory Graph', MemoryGraph],
  ['retained', 'Dominators', Retained],
  ['resident', 'Resident', Resident],
] as const;

const VIEWS_OF_EVENTS = ['statistics', 'tree', 'flame', 'histograms'];

// A server is asked again for a range whose ends are not among the moments at hand, so that it is exact.
function useActivity(): Reply<ActivityAnswer> {
  const { zoom, process, thread, from, to } = usePlace();
  const [start, end] = zoom?.split('-') ?? [];
  const usual = useAnswer('activity', { start, end, process, thread });
  const moments = usual.waiting ? undefined : usual.value?.moments;
  const between = served && moments && [from, to].some((time) => time && !moments.includes(Number(time)));
  const exact = useAnswer('activity', between ? { start, end, process, thread, from, to } : null);
  return between ? { ...exact, value: exact.value ?? usual.value } : usual;
}

function Workspace({
  trace,
  activity,
  waiting,
}: {
  trace: TraceAnswer;
  activity: ActivityAnswer;
  waiting: boolean;
}): JSX.Element {
  const place = usePlace();
  const scope = useScopeOf(trace, activity);
  useEffect(() => prepare(trace.snapshots.length > 0 ? trace.mainSnapshot : undefined), [trace]);
  const views = VIEWS.filter(([key]) => trace.hasEvents || !VIEWS_OF_EVENTS.includes(key));
  const view = oneOf(place.view, views);
  const View = (VIEWS.find(([key]) => key === view) ?? VIEWS[0])[2];
  return (
    <CurrentScope.Provider value={scope}>
      {trace.hasEvents && <Timeline />}
      <Tabs views={views} current={view}>
        {trace.hasWalkedBlocks && (
          <span className="badge" title="A block without a stack has the size to which the allocator rounded it">
            Block sizes
          </span>
        )}
        {trace.sampleBytes > 0 && (
          <span
            className="badge warning"
            title={`About one allocation was recorded for every ${size(trace.sampleBytes)}`}
          >
            Sampled: all figures are estimates
          </span>
        )}
      </Tabs>
      <main aria-busy={waiting}>
        <View />
      </main>
      {place.file && <SourcePane at={{ file: place.file, line: wholeNumber(place.line) ?? 0 }} />}
    </CurrentScope.Provider>
  );
}

function Report({ onGrown }: { onGrown: (revision: number) => void }): JSX.Element {
  const trace = useAnswer('trace');
  const activity = useActivity();
  const name = trace.value?.processes[trace.value.mainProcess].name;
  useEffect(() => {
    document.title = name ? `${name} – heapscope` : 'heapscope';
  }, [name]);
  if (!trace.value) return <Missing reply={trace} />;
  return (
    <>
      <Header title={trace.value.processes[trace.value.mainProcess].command}>
        {served && trace.value.growing && <LiveControls trace={trace.value} onGrown={onGrown} />}
        <LanePickers trace={trace.value} activity={activity.value} />
      </Header>
      {activity.value ? (
        <Workspace trace={trace.value} activity={activity.value} waiting={activity.waiting && !trace.value.growing} />
      ) : (
        <Missing reply={activity} />
      )}
    </>
  );
}

export function App(): JSX.Element {
  const [revision, setRevision] = useState(0);
  return (
    <Revision.Provider value={revision}>
      <Report onGrown={setRevision} />
    </Revision.Provider>
  );
}
