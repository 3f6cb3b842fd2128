import { useSyncExternalStore } from 'react';

// All that the page shows is named in the fragment of its URL, so that links and the back button work.
type Key =
  | 'view'
  | 'from'
  | 'to'
  | 'zoom'
  | 'process'
  | 'thread'
  | 'show'
  | 'unit'
  | 'search'
  | 'sort'
  | 'category'
  | 'by'
  | 'invert'
  | 'system'
  | 'flatten'
  | 'threads'
  | 'node'
  | 'snapshot'
  | 'kind'
  | 'object'
  | 'open'
  | 'cycle'
  | 'leaked'
  | 'finding'
  | 'generation'
  | 'file'
  | 'line';
export type Place = Partial<Record<Key, string>>;
export type Change = Partial<Record<Key, string | number | boolean | undefined>>;

const KEPT_ACROSS_VIEWS: Key[] = [
  'from',
  'to',
  'zoom',
  'process',
  'thread',
  'show',
  'unit',
  'invert',
  'system',
  'flatten',
  'threads',
  'snapshot',
];

let parsed = { hash: '', place: {} as Place };

function currentPlace(): Place {
  if (parsed.hash !== location.hash) {
    parsed = { hash: location.hash, place: Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  }
  return parsed.place;
}

function subscribe(notify: () => void): () => void {
  addEventListener('hashchange', notify);
  return () => removeEventListener('hashchange', notify);
}

export function usePlace(): Place {
  return useSyncExternalStore(subscribe, currentPlace);
}

// Naming a view starts afresh in it, with only the filters and options kept.
export function href(change: Change): string {
  const kept = Object.entries(currentPlace()).filter(([key]) => !change.view || KEPT_ACROSS_VIEWS.includes(key as Key));
  const entries = Object.entries({ view: undefined, ...Object.fromEntries(kept), ...change }).filter(
    ([, value]) => value !== undefined && value !== false && value !== '',
  );
  return `#${new URLSearchParams(entries.map(([key, value]) => [key, value === true ? '1' : String(value)]))}`;
}

export function go(change: Change): void {
  history.pushState(null, '', href(change));
  dispatchEvent(new Event('hashchange'));
}

// For steps too small to be worth an entry in the history, such as a keystroke.
export function adjust(change: Change): void {
  history.replaceState(null, '', href(change));
  dispatchEvent(new Event('hashchange'));
}

export function wholeNumber(text: string | undefined): number | undefined {
  return text !== undefined && /^\d+$/.test(text) ? Number(text) : undefined;
}

export function oneOf<T extends string>(text: string | undefined, choices: readonly (readonly [T, ...unknown[]])[]): T {
  return (choices.find(([key]) => key === text) ?? choices[0])[0];
}
