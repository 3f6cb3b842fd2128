import { useEffect, useState } from 'react';

import type { TraceAnswer } from '../data/answers';
import { isAsking, request } from '../data/ask';
import { usePlace, wholeNumber } from '../data/location';

const POLL_MILLISECONDS = 1000;

// For a trace that is still being written. It stands still while a range is chosen, which would otherwise be lost.
export function LiveControls({
  trace,
  onGrown,
}: {
  trace: TraceAnswer;
  onGrown: (revision: number) => void;
}): JSX.Element {
  const place = usePlace();
  const [following, setFollowing] = useState(true);
  const [problem, setProblem] = useState('');
  const [asking, setAsking] = useState(false);
  const held = !!(place.from || place.to || place.zoom);
  const chosen = wholeNumber(place.process) ?? trace.processes.findIndex((process) => process.running);
  const running = trace.processes[chosen]?.running;

  useEffect(() => {
    if (!following || held) return undefined;
    const timer = setInterval(() => {
      if (isAsking()) return;
      request('refresh', {}, 'POST').then(
        (revision) => onGrown(revision as number),
        (error: Error) => {
          setProblem(error.message);
          setFollowing(false);
        },
      );
    }, POLL_MILLISECONDS);
    return () => clearInterval(timer);
  }, [following, held, onGrown]);

  function ask(action: string): void {
    setAsking(true);
    request(action, { process: chosen }, 'POST')
      .then(
        () => setProblem(''),
        (error: Error) => setProblem(error.message),
      )
      .finally(() => setAsking(false));
  }

  return (
    <>
      {problem && (
        <span role="alert" className="problem" title={problem}>
          {problem}
        </span>
      )}
      <label
        className="toggle"
        title={held ? 'Paused while a range is chosen' : 'Show new events as they are recorded'}
      >
        <input type="checkbox" checked={following && !held} disabled={held} onChange={() => setFollowing(!following)} />
        Follow live
      </label>
      <button disabled={!running || asking} title="End a generation now" onClick={() => ask('mark')}>
        Mark Generation
      </button>
      <button disabled={!running || asking} title="Save the memory graph now" onClick={() => ask('snapshot')}>
        Snapshot Now
      </button>
    </>
  );
}
