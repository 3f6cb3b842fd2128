import type { Name } from '../data/answers';
import type { Amounts, Total } from '../data/snapshot_answers';

type Units = readonly (readonly [name: string, factor: number])[];

// The same units and rounding as in the terminal.
const SIZES: Units = [
  ['B', 1],
  ['kB', 1e3],
  ['MB', 1e6],
  ['GB', 1e9],
  ['TB', 1e12],
  ['PB', 1e15],
  ['EB', 1e18],
];
const BINARY_SIZES: Units = [
  ['B', 1],
  ['KiB', 2 ** 10],
  ['MiB', 2 ** 20],
  ['GiB', 2 ** 30],
  ['TiB', 2 ** 40],
];
const DURATIONS: Units = [
  ['ns', 1],
  ['µs', 1e3],
  ['ms', 1e6],
  ['s', 1e9],
  ['min', 60e9],
  ['h', 3600e9],
];
const MAGNITUDES: Units = [
  ['', 1],
  ['k', 1e3],
  ['M', 1e6],
  ['G', 1e9],
];
const GROUPED = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

function unitFor(amount: number, units: Units): Units[number] {
  return units.reduce((best, unit) => (amount >= unit[1] * 0.9995 ? unit : best));
}

// An exact tie goes to the even digit, as in the terminal; `toFixed` alone would round it up.
function fixed(value: number, decimals: number): string {
  const isTie = (value * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isTie ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

function quantity(amount: number, units: Units): string {
  const [name, factor] = unitFor(amount, units);
  const value = amount / factor;
  return `${fixed(value, factor === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${name}`;
}

function trimmed(amount: number, units: Units, digits: number): string {
  const [name, factor] = unitFor(amount, units);
  return `${Number((amount / factor).toPrecision(digits))} ${name}`.trim();
}

export const size = (bytes: number): string => quantity(bytes, SIZES);
export const duration = (nanoseconds: number): string => quantity(nanoseconds, DURATIONS);
export const count = (amount: number): string => GROUPED.format(amount);
export const roundSize = (bytes: number): string => trimmed(bytes, SIZES, 3);
export const binarySize = (bytes: number): string => trimmed(bytes, BINARY_SIZES, 4);
export const roundCount = (amount: number): string => trimmed(amount, MAGNITUDES, 3).replace(' ', '');
export const roundDuration = (nanoseconds: number): string => trimmed(nanoseconds, DURATIONS, 2);

// With enough digits to tell it from a time that is `step` away.
export function instant(time: number, step: number): string {
  if (time === 0) return '0';
  const digits = Math.floor(Math.log10(time)) - Math.floor(Math.log10(Math.max(step, 1))) + 1;
  return trimmed(time, DURATIONS.slice(0, 4), Math.min(Math.max(digits, 3), 15));
}

export function parseDuration(text: string): number | undefined {
  const [, amount, name] = /^\s*(\d*\.?\d+)\s*(\S*)\s*$/.exec(text.replace('us', 'µs')) ?? [];
  const unit = DURATIONS.find(([known]) => known === (name || 's'));
  return amount && unit ? Math.round(Number(amount) * unit[1]) : undefined;
}

export function signed(amount: number, format: (amount: number) => string): string {
  return amount < 0 ? `−${format(-amount)}` : `${amount > 0 ? '+' : ''}${format(amount)}`;
}

export function percent(part: number, total: number): string {
  const share = total > 0 ? (100 * part) / total : 0;
  return share > 0 && share < 0.05 ? '<0.1%' : `${fixed(share, share > 0 && share < 9.95 ? 1 : 0)}%`;
}

export function counted(amount: number, noun: string, plural = `${noun}s`): string {
  return `${count(amount)} ${Math.round(amount) === 1 ? noun : plural}`;
}

export function amountOf<Names extends string>(amounts: Amounts<Names>, name: Names): Total {
  return { count: amounts[`${name}_count`], bytes: amounts[`${name}_bytes`] };
}

export const inBlocks = (total: Total): string => `${size(total.bytes)} in ${counted(total.count, 'block')}`;

export const whole = (name: Name): string => name[0];
export const short = (name: Name): string => name[1] ?? name[0];
export const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export function ellipsize(text: string, length: number): string {
  const head = Math.ceil((length - 1) * 0.6);
  return text.length <= length ? text : `${text.slice(0, head)}…${text.slice(head + 1 - length)}`;
}

export function matches(name: Name, search: string | undefined): boolean {
  return !search || name.some((text) => text?.toLowerCase().includes(search.toLowerCase()));
}

// Stable across traces and ranges, for colours and for naming things in the URL.
export function hash(text: string): number {
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return sum >>> 0;
}
