import { Fragment } from 'react';
import type { ReactNode } from 'react';

import type { Category, Name } from '../data/answers';
import type { Reply } from '../data/ask';
import { adjust, go, href, usePlace } from '../data/location';
import type { Change, Place } from '../data/location';
import { count, short, signed, size, whole } from '../model/format';
import { partsOf } from '../model/names';

export function Link({
  to,
  children,
  className,
  title,
}: {
  to: Change;
  children: ReactNode;
  className?: string;
  title?: string;
}): JSX.Element {
  usePlace(); // The address depends on the filters.
  return (
    <a href={href(to)} className={className} title={title}>
      {children}
    </a>
  );
}

// The first choice is the default.
export function Choice({
  label,
  setting,
  choices,
}: {
  label: string;
  setting: keyof Place;
  choices: readonly (readonly [string, string, string?])[];
}): JSX.Element {
  const given = usePlace()[setting];
  const chosen = Math.max(
    choices.findIndex(([key]) => key === given),
    0,
  );
  return (
    <div className="segments" role="group" aria-label={label}>
      {choices.map(([key, text, hint], index) => (
        <button
          key={key}
          aria-pressed={index === chosen}
          title={hint}
          onClick={() => go({ [setting]: index > 0 && key })}
        >
          {text}
        </button>
      ))}
    </div>
  );
}

export function Toggle({ label, setting, hint }: { label: string; setting: keyof Place; hint?: string }): JSX.Element {
  const checked = usePlace()[setting] !== undefined;
  return (
    <label className="toggle" title={hint}>
      <input type="checkbox" checked={checked} onChange={() => go({ [setting]: !checked })} />
      {label}
    </label>
  );
}

export function Search({ label }: { label: string }): JSX.Element {
  return (
    <input
      type="search"
      placeholder={label}
      aria-label={label}
      spellCheck={false}
      value={usePlace().search ?? ''}
      onChange={(event) => adjust({ search: event.target.value })}
    />
  );
}

// Text in which `backticks` mark code.
export function Prose({ text }: { text: string }): JSX.Element {
  const parts = text.split('`');
  return <>{parts.map((part, at) => (at % 2 ? <code key={at}>{part}</code> : <Fragment key={at}>{part}</Fragment>))}</>;
}

export function Empty({ title, why, children }: { title: string; why?: string; children?: ReactNode }): JSX.Element {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {why && (
        <p>
          <Prose text={why} />
        </p>
      )}
      {children}
    </div>
  );
}

// Stands in for an answer that has not come.
export function Missing({ reply }: { reply: Reply<unknown> }): JSX.Element {
  if (reply.error) return <Empty title="Nothing to show" why={reply.error} />;
  return (
    <div className="empty waiting" role="status">
      Working…
    </div>
  );
}

// Where room is short, the namespace goes first, then the end of the class and all of it, and only then the last part.
export function Symbol({ name }: { name: Name }): JSX.Element {
  const [namespace, owner, last] = partsOf(short(name));
  return owner ? (
    <span className="symbol scoped" title={whole(name)}>
      {namespace && <span>{namespace}</span>}
      <span className="scoped">
        <span className="owner">{owner}</span>
        <span className="last">{last}</span>
      </span>
    </span>
  ) : (
    <span className="symbol" title={whole(name)}>
      {last}
    </span>
  );
}

// A type is shown as it is; blocks without one go by the function that allocated them.
export function CategoryName({ category }: { category: Category }): JSX.Element {
  return (
    <>
      {category.kind === 'function' && <span className="origin">malloc in </span>}
      <Symbol name={category.name} />
    </>
  );
}

function toneOf(value: number, change?: boolean): string | undefined {
  return value === 0 ? 'zero' : !change ? undefined : value > 0 ? 'more' : 'less';
}

export function Bytes({ value, change }: { value: number; change?: boolean }): JSX.Element {
  return (
    <data value={value} className={toneOf(value, change)} title={`${count(value)} bytes`}>
      {change ? signed(value, size) : size(value)}
    </data>
  );
}

export function Count({ value, change }: { value: number; change?: boolean }): JSX.Element {
  return (
    <data value={value} className={toneOf(value, change)}>
      {change ? signed(value, count) : count(value)}
    </data>
  );
}

export function Swatch({ colour }: { colour?: string }): JSX.Element {
  return <i className="swatch" style={{ background: colour }} />;
}

// Shares are of the whole width; `inner` is drawn over `share`.
export function Bar({ share, inner }: { share: number; inner?: number }): JSX.Element {
  const width = (part: number): { width: string } => ({
    width: part > 0 ? `max(1px, ${100 * Math.min(part, 1)}%)` : '0',
  });
  return (
    <span className="bar">
      <i className={inner === undefined ? '' : 'pale'} style={width(share)} />
      <i style={width(inner ?? 0)} />
    </span>
  );
}

export function Facts({ facts }: { facts: [label: string, value: ReactNode][] }): JSX.Element {
  const known = facts.filter(([, value]) => value !== undefined && value !== false && value !== '');
  return (
    <dl className="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Footnote({ lines }: { lines: (string | false | undefined)[] }): JSX.Element | null {
  const text = lines.filter(Boolean).join(' ');
  return text ? (
    <p className="footnote">
      <Prose text={text} />
    </p>
  ) : null;
}
