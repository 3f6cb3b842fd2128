import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';

import type { ActivityAnswer, TraceAnswer } from '../data/answers';
import { served } from '../data/ask';
import { go, href, usePlace, wholeNumber } from '../data/location';
import { size } from '../model/format';
import { processName, threadName } from '../model/scope';

function ThemeButton(): JSX.Element {
  const [dark, setDark] = useState(matchMedia('(prefers-color-scheme: dark)').matches);
  useEffect(() => {
    const preference = matchMedia('(prefers-color-scheme: dark)');
    preference.onchange = () => setDark(preference.matches);
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  }, [dark]);
  return (
    <button
      className="plain theme"
      aria-label="Dark colours"
      title="Light or dark"
      aria-pressed={dark}
      onClick={() => setDark(!dark)}
    />
  );
}

export function Header({ title, children }: { title: string; children?: ReactNode }): JSX.Element {
  return (
    <header>
      <h1>heapscope</h1>
      <code className="command" title={title}>
        {title}
      </code>
      {children}
      <ThemeButton />
    </header>
  );
}

// A file can tell apart only the processes and threads that it has lanes for.
export function LanePickers({ trace, activity }: { trace: TraceAnswer; activity?: ActivityAnswer }): JSX.Element {
  const place = usePlace();
  const process = wholeNumber(place.process);
  const known = (part: 'process' | 'thread', id: number): boolean =>
    served || !!activity?.lanes.some((lane) => lane[part] === id);
  const roles = trace.roles
    .map((role) => ({
      ...role,
      processes: role.processes.filter((id) => trace.processes[id].allocations > 0 && known('process', id)),
    }))
    .filter((role) => role.processes.length > 0);
  const processes = roles.flatMap((role) => role.processes);
  const threads = [...trace.threads.keys()].filter(
    (id) => (process ?? trace.threads[id].process) === trace.threads[id].process && known('thread', id),
  );
  return (
    <>
      {processes.length > 1 && (
        <select
          aria-label="Process"
          value={place.process ?? ''}
          onChange={(event) => go({ process: event.target.value, thread: undefined })}
        >
          <option value="">All processes</option>
          {roles.map((role) => (
            <optgroup key={role.name} label={role.name}>
              {role.processes.map((id) => (
                <option key={id} value={id}>
                  {processName(trace, id)}
                  {trace.sampleBytes === 0 && `, ${size(trace.processes[id].peak)}`}
                </option>
              ))}
            </optgroup>
          ))}
        </select>
      )}
      {threads.length > (process === undefined ? Math.max(processes.length, 1) : 1) && (
        <select aria-label="Thread" value={place.thread ?? ''} onChange={(event) => go({ thread: event.target.value })}>
          <option value="">All threads</option>
          {threads.map((id) => (
            <option key={id} value={id}>
              {threadName(trace, id)}
            </option>
          ))}
        </select>
      )}
    </>
  );
}

// Also owns the keys that work everywhere.
export function Tabs({
  views,
  current,
  children,
}: {
  views: readonly (readonly [string, string, ...unknown[]])[];
  current: string;
  children?: ReactNode;
}): JSX.Element {
  const { file } = usePlace();
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if ((event.target as Element).matches('select, input:not([type=checkbox])')) return;
      const view = /^\d$/.test(event.key) ? views[(Number(event.key) + 9) % 10] : undefined;
      if (view) go({ view: view[0] });
      else if (event.key === '/') document.querySelector<HTMLElement>('input[type=search]')?.focus();
      else if (event.key === 'Escape' && file) go({ file: undefined, line: undefined });
      else return;
      event.preventDefault();
    }
    addEventListener('keydown', onKeyDown);
    return () => removeEventListener('keydown', onKeyDown);
  }, [views, file]);
  return (
    <nav aria-label="Views">
      {views.map(([view, title], index) => (
        <a
          key={view}
          href={href({ view })}
          aria-current={view === current ? 'page' : undefined}
          title={`Key ${(index + 1) % 10}`}
        >
          {title}
        </a>
      ))}
      <span className="spring" />
      {children}
    </nav>
  );
}
