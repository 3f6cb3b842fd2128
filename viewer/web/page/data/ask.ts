import { createContext, useContext, useEffect, useState } from 'react';

import type { ActivityAnswer, BlocksAnswer, DiffAnswer, SourcesAnswer, TraceAnswer } from './answers';
import type {
  GrowthAnswer,
  HistoriesAnswer,
  InstancesAnswer,
  KindsAnswer,
  LeaksAnswer,
  ObjectsAnswer,
  ResidentAnswer,
} from './snapshot_answers';

interface Answers {
  trace: TraceAnswer;
  activity: ActivityAnswer;
  blocks: BlocksAnswer;
  sources: SourcesAnswer;
  leaks: LeaksAnswer;
  growth: GrowthAnswer;
  resident: ResidentAnswer;
  kinds: KindsAnswer;
  instances: InstancesAnswer;
  objects: ObjectsAnswer;
  histories: HistoriesAnswer;
  diff: DiffAnswer;
}
type Question = keyof Answers;
export type Details = Record<string, string | number | undefined>;

export interface Reply<T> {
  value?: T;
  error?: string;
  // While this is true, `value` answers an earlier question.
  waiting: boolean;
}

// A file holds one answer for each question and snapshot, in which the page looks for the details itself.
// A server answers just what was asked.
export const served = document.body.dataset.mode === 'served';

// Changes when a trace that is still being written has grown.
export const Revision = createContext(0);

const ANSWERS_KEPT = 24;
const replies = new Map<string, { promise: Promise<unknown>; value?: unknown }>();

function address(question: string, details: Details): string {
  if (!served) return details.snapshot === undefined ? question : `${question}-${details.snapshot}`;
  const given = Object.entries(details).filter(([, value]) => value !== undefined);
  return `${question}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

async function unpack(key: string): Promise<unknown> {
  const packed = document.getElementById(`answer-${key}`)?.textContent;
  if (!packed) throw new Error('This is not in the file. `heapscope view` shows all of a trace.');
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream('deflate'))).json();
}

export const canExplore = (snapshot: number): boolean =>
  served || document.getElementById(`answer-${address('kinds', { snapshot })}`) !== null;

let unanswered = 0;
export const isAsking = (): boolean => unanswered > 0;

export async function request(question: string, details: Details = {}, method = 'GET'): Promise<unknown> {
  unanswered++;
  try {
    const response = await fetch(address(question, details), { method }).catch(() => {
      throw new Error('`heapscope view` no longer answers.');
    });
    if (!response.ok) throw new Error(await response.text());
    return await response.json();
  } finally {
    unanswered--;
  }
}

function ask(question: Question, details: Details, key: string): Promise<unknown> {
  const reply = replies.get(key) ?? {
    promise: served ? request(question, details) : unpack(address(question, details)),
  };
  replies.delete(key);
  replies.set(key, reply);
  if (served && replies.size > ANSWERS_KEPT) replies.delete(replies.keys().next().value);
  reply.promise.then(
    (value) => (reply.value = value),
    () => replies.delete(key),
  );
  return reply.promise;
}

// Unpacks a file's larger answers while the user reads the first screen.
export function prepare(snapshot: number | undefined): void {
  if (served) return;
  const unpackLater = (question: Question, details: Details): void =>
    void setTimeout(() => ask(question, details, `0 ${address(question, details)}`).catch(() => undefined), 300);
  unpackLater('blocks', {});
  if (snapshot === undefined) return;
  for (const question of ['kinds', 'instances', 'objects'] as const) unpackLater(question, { snapshot });
}

// One answer for each entry of `list`, once all of them have come.
export function useAnswers<Q extends Question>(question: Q, list: Details[]): Reply<Answers[Q][]> {
  const revision = useContext(Revision);
  // A snapshot never changes, and neither does a source file for our purposes.
  const keyOf = (details: Details): string =>
    `${'snapshot' in details || question === 'sources' ? 0 : revision} ${address(question, details)}`;
  const keys = list.map(keyOf);
  const wanted = keys.join('\n');
  const [last, setLast] = useState<{ wanted: string; value?: unknown[]; error?: string }>({ wanted: '' });
  useEffect(() => {
    let current = true;
    Promise.all(list.map((details, index) => ask(question, details, keys[index]))).then(
      (value) => current && setLast({ wanted, value }),
      (error: Error) => current && setLast({ wanted, error: error.message }),
    );
    return () => {
      current = false;
    };
    // `wanted` spells out all the other dependencies.
    // eslint-disable-next-line react-hooks/exhaustive-deps
  }, [wanted]);
  if (last.wanted === wanted) return { value: last.value as Answers[Q][], error: last.error, waiting: false };
  const known = keys.map((key) => replies.get(key)?.value);
  const waiting = known.includes(undefined);
  return { value: (waiting ? last.value : known) as Answers[Q][] | undefined, waiting };
}

// Asks nothing while `details` is null.
export function useAnswer<Q extends Question>(question: Q, details: Details | null = {}): Reply<Answers[Q]> {
  const reply = useAnswers(question, details ? [details] : []);
  return { ...reply, value: reply.value?.[0] };
}
