import type { ReactNode } from 'react';

import type { Total } from '../data/snapshot_answers';
import { binarySize, count, percent, roundDuration, size } from '../model/format';
import { UNITS, useScope, useUnit } from '../model/scope';
import { sumBins } from '../model/sums';
import type { Bin } from '../model/sums';
import { Bar, Bytes, Choice, Count } from '../parts/controls';
import { NothingInRange } from './statistics';

const sum = (bins: Bin[], part: 'count' | 'bytes' | 'blockBytes'): number =>
  bins.reduce((total, bin) => total + bin[part], 0);

function Histogram({
  title,
  note,
  head,
  children,
}: {
  title: string;
  note: string;
  head: string[];
  children: ReactNode;
}): JSX.Element {
  return (
    <section className="histogram" aria-label={title}>
      <h2>{title}</h2>
      <p className="muted">{note}</p>
      <table className="plain">
        <thead>
          <tr>
            {head.map((text) => (
              <th key={text}>{text}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </section>
  );
}

function AmountRows({ rows }: { rows: (Total & { label: string })[] }): JSX.Element {
  const unit = useUnit();
  const most = Math.max(...rows.map((row) => row[unit]), 1);
  return (
    <>
      {rows.map((row, index) => (
        <tr key={index}>
          <th>{row.label}</th>
          <td className="wide">
            <Bar share={row[unit] / most} />
          </td>
          <td>
            <Count value={row.count} />
          </td>
          <td>
            <Bytes value={row.bytes} />
          </td>
        </tr>
      ))}
    </>
  );
}

export function Histograms(): JSX.Element {
  const { activity, lanes, range } = useScope();
  const sizes = sumBins(activity.sizes, lanes, range);
  if (sizes.length === 0) return <NothingInRange measure="all" />;
  const lifetimes = sumBins(activity.lifetimes, lanes, range);
  const sizeLabel = ({ bin }: Bin): string => `≤ ${binarySize(2 ** bin)}`;
  const kept = {
    label: 'not freed',
    count: sum(sizes, 'count') - sum(lifetimes, 'count'),
    bytes: sum(sizes, 'bytes') - sum(lifetimes, 'bytes'),
  };
  const wasted = sum(sizes, 'blockBytes') - sum(sizes, 'bytes');
  const largest = Math.max(...sizes.map((bin) => bin.blockBytes), 1);
  return (
    <>
      <div className="toolbar">
        <Choice label="Weight" setting="unit" choices={UNITS} />
      </div>
      <div className="scroll histograms">
        <Histogram
          title="Size"
          note={`${count(sum(sizes, 'count'))} blocks, by the size that was asked for.`}
          head={['Size', '', 'Count', 'Bytes']}
        >
          <AmountRows rows={sizes.map((bin) => ({ ...bin, label: sizeLabel(bin) }))} />
        </Histogram>
        <Histogram
          title="Lifetime"
          note="From allocation to free. The shortest are approximate."
          head={['Lifetime', '', 'Count', 'Bytes']}
        >
          <AmountRows
            rows={[...lifetimes.map((bin) => ({ ...bin, label: `≤ ${roundDuration(2 ** bin.bin)}` })), kept]}
          />
        </Histogram>
        <Histogram
          title="Requested against block size"
          head={['Size', ' ', 'In blocks', 'Unused']}
          note={`Rounding up added ${size(wasted)}, ${percent(wasted, sum(sizes, 'blockBytes'))} of the blocks’ bytes.`}
        >
          {sizes.map((bin) => (
            <tr key={bin.bin} title={`${size(bin.bytes)} requested`}>
              <th>{sizeLabel(bin)}</th>
              <td className="wide">
                <Bar share={bin.blockBytes / largest} inner={bin.bytes / largest} />
              </td>
              <td>
                <Bytes value={bin.blockBytes} />
              </td>
              <td className={bin.blockBytes > bin.bytes ? undefined : 'zero'}>
                {percent(bin.blockBytes - bin.bytes, bin.blockBytes)}
              </td>
            </tr>
          ))}
        </Histogram>
      </div>
    </>
  );
}
