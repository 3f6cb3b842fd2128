import { useMemo } from 'react';

import type { StackTable } from '../data/answers';
import { served, useAnswer } from '../data/ask';
import { adjust, go, usePlace, wholeNumber } from '../data/location';
import type { Account } from '../data/snapshot_answers';
import { counted, percent, size } from '../model/format';
import { processName, timeIn, useScope } from '../model/scope';
import { stackOf } from '../model/stacks';
import { Bar, Bytes, Empty, Footnote, Missing, Swatch } from '../parts/controls';
import { Stack } from '../parts/stack';
import { Table } from '../parts/table';
import type { Column } from '../parts/table';

const COLOURS: Record<string, string | undefined> = {
  live: 'var(--band-0)',
  undivided_heap: 'var(--band-0)',
  rounding: 'var(--band-5)',
  free_in_used_pages: 'var(--band-4)',
  free_pages: 'var(--band-1)',
  mapped: 'var(--band-3)',
  stacks: 'var(--band-2)',
  globals: 'var(--band-6)',
  files: 'var(--faint)',
};
const colourOf = (use: string): string => COLOURS[use] ?? 'var(--band-rest)';

interface Row {
  kind: 'heading' | 'use' | 'part';
  name: string;
  note?: string;
  bytes?: number;
  colour?: string;
  // Whether the bytes are part of the resident size.
  resident?: boolean;
  stack?: number;
}

function rowsOf(account: Account): Row[] {
  const section = (name: string, rows: Row[]): Row[] => (rows.length > 0 ? [{ kind: 'heading', name }, ...rows] : []);
  const matters = ({ bytes = 0 }: Row): boolean => bytes >= account.resident_bytes / 500;
  return [
    ...account.rows.flatMap(({ use, label, bytes, parts }): Row[] => [
      { kind: 'use', name: label, bytes, colour: colourOf(use), resident: true },
      ...parts
        .map(
          (part): Row => ({
            kind: 'part',
            name: part.name,
            bytes: part.bytes,
            resident: true,
            ...(part.mapped_bytes !== undefined && {
              note: `${size(part.mapped_bytes)} mapped in ${counted(part.count, 'region')}`,
              stack: part.stack,
            }),
          }),
        )
        .filter(matters),
    ]),
    ...section(
      'Free memory pinned by survivors on mostly empty pages',
      account.survivors
        .map(
          (survivors): Row => ({
            kind: 'part',
            name: survivors.site,
            bytes: survivors.pinned_bytes,
            resident: true,
            stack: survivors.stack,
            note: `${counted(survivors.count, 'survivor')} of ${size(survivors.bytes)} in all`,
          }),
        )
        .filter(matters),
    ),
    ...section(
      'Memory mapped and given back until then',
      account.calls.map(
        (made): Row => ({
          kind: 'part',
          name: `${made.call} from ${made.site}`,
          bytes: made.bytes,
          note: counted(made.count, 'call'),
          stack: made.stack,
        }),
      ),
    ),
  ];
}

function columnsFor(total: number): Column<Row>[] {
  return [
    {
      key: 'use',
      title: 'Use',
      cell: ({ kind, name, note, colour }) => (
        <>
          {kind !== 'heading' && <Swatch colour={colour} />}
          <span className="symbol" title={name}>
            {name}
          </span>
          <span className="module">{note}</span>
        </>
      ),
    },
    {
      key: 'bytes',
      title: 'Size',
      width: 96,
      numeric: true,
      cell: ({ bytes }) => bytes !== undefined && <Bytes value={bytes} />,
    },
    {
      key: 'share',
      title: '% of Resident',
      width: 190,
      numeric: true,
      cell: ({ bytes = 0, resident }) =>
        resident && (
          <>
            <Bar share={bytes / total} />
            <span className="share">{percent(bytes, total)}</span>
          </>
        ),
    },
  ];
}

function Breakdown({ account, stacks }: { account: Account; stacks: StackTable }): JSX.Element {
  const rows = useMemo(() => rowsOf(account), [account]);
  const selected = rows[wholeNumber(usePlace().node) ?? -1] ?? rows.find((row) => row.stack && row.resident) ?? rows[0];
  return (
    <>
      <div className="account">
        <p>{account.cause}</p>
        <div className="layout-strip" aria-hidden>
          {account.rows.map(({ use, label, bytes }) => (
            <i key={use} title={`${label}: ${size(bytes)}`} style={{ flexGrow: bytes, background: colourOf(use) }} />
          ))}
        </div>
      </div>
      <div className="split">
        <Table
          label="Resident memory"
          columns={columnsFor(account.resident_bytes)}
          {...{ rows, selected }}
          onSelect={(row) => adjust({ node: rows.indexOf(row) })}
          rowClass={(row) => row.kind}
        />
        <aside>
          <h3>Stack</h3>
          {selected?.stack === undefined ? (
            <p className="muted">Mappings, survivors and calls have a stack.</p>
          ) : (
            <Stack stack={stackOf(stacks, selected.stack)} />
          )}
        </aside>
      </div>
    </>
  );
}

export function Resident(): JSX.Element {
  const { trace, process } = useScope();
  const chosen = wholeNumber(usePlace().finding);
  const reply = useAnswer('resident', { process: served ? process : undefined });
  if (!reply.value) return <Missing reply={reply} />;
  const { stacks, omitted } = reply.value;
  const accounts = reply.value.accounts.filter((account) => (process ?? account.process) === account.process);
  const account = accounts[chosen ?? -1] ?? accounts.find(({ usual }) => usual) ?? accounts[0];
  if (!account) {
    const why =
      'One is taken with each snapshot and when a process is at its largest, and none was taken here. `heapscope snapshot PID` takes one while it runs.';
    return <Empty title="No account of resident memory" why={why} />;
  }
  return (
    <>
      <div className="toolbar">
        <select
          aria-label="Account"
          value={accounts.indexOf(account)}
          onChange={(event) => go({ finding: event.target.value, node: undefined })}
        >
          {accounts.map(({ name, time, process: owner }, index) => (
            <option key={index} value={index}>
              “{name}” at {timeIn(trace, time)}
              {trace.processes.length > 1 && `, ${processName(trace, owner)}`}
            </option>
          ))}
        </select>
        <span>
          <strong>
            <Bytes value={account.resident_bytes} /> resident
          </strong>
          , by the kernel’s count
        </span>
      </div>
      <Breakdown account={account} stacks={stacks} />
      <Footnote
        lines={[
          account.lazily_freed_bytes > 0 &&
            `The kernel may take ${size(account.lazily_freed_bytes)} of this at any time.`,
          account.swapped_bytes > 0 && `Another ${size(account.swapped_bytes)} is in swap.`,
          omitted > 0 && `\`heapscope resident\` has ${counted(omitted, 'earlier account')}.`,
        ]}
      />
    </>
  );
}
