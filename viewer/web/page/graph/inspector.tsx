import { useState } from 'react';

import { useAnswer } from '../data/ask';
import type { Field, GraphNode, Layout } from '../data/snapshot_answers';
import { count, counted, instant, short, size, whole } from '../model/format';
import { useScope } from '../model/scope';
import { responsibleOf, stackOf } from '../model/stacks';
import { Bytes, CategoryName, Facts, Link, Prose, Symbol } from '../parts/controls';
import { AllocationStack, Responsible, SourceLink, Stack } from '../parts/stack';
import { Guess } from './cycle';
import { isLeak, STATUS_TEXT } from './objects';
import type { HeapObject, Objects } from './objects';

function fieldTone(field: Field): string {
  return !field.name ? 'padding' : field.strength === 'none' ? 'data' : 'reference';
}

function LayoutView({ layout }: { layout: Layout }): JSX.Element {
  const padding = layout.gaps.reduce((sum, gap) => sum + (gap.header ? 0 : gap.size), 0);
  const gaps = layout.gaps.map(
    (gap): Field => ({
      ...gap,
      name: gap.header ? '(header)' : '',
      type: [''],
      strength: 'none',
      declared: { file: '', line: 0 },
    }),
  );
  const fields = [...layout.fields, ...gaps].sort((a, b) => a.offset - b.offset);
  return (
    <>
      <h3>
        Layout
        <span>
          {padding > 0 ? `${size(padding)} of padding` : 'no padding'}, aligned to {layout.alignment}
        </span>
      </h3>
      <div className="layout-strip" aria-hidden>
        {fields.map((field, index) => (
          <i
            key={index}
            className={fieldTone(field)}
            style={{ flexGrow: field.size }}
            title={`${field.name || 'padding'}, ${size(field.size)}`}
          />
        ))}
      </div>
      <table className="plain layout">
        <thead>
          <tr>
            <th>Offset</th>
            <th>Size</th>
            <th className="name">Field</th>
          </tr>
        </thead>
        <tbody>
          {fields.map((field, index) => (
            <tr key={index} className={field.name ? undefined : 'muted'}>
              <td>{field.offset}</td>
              <td>{field.size}</td>
              <td className="name" title={whole(field.type)}>
                {field.declared.file ? (
                  <Link to={{ ...field.declared }}>{field.name}</Link>
                ) : (
                  <span>{field.name || 'padding'}</span>
                )}
                <span className="symbol muted">{short(field.type)}</span>
                {field.strength !== 'none' && <span className="badge">{field.strength}</span>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

function History({ snapshot, id }: { snapshot: number; id: number }): JSX.Element {
  const { trace } = useScope();
  const reply = useAnswer('histories', trace.hasRefcounts ? { snapshot, object: id } : null);
  const [open, setOpen] = useState<number>();
  const [unpaired, setUnpaired] = useState(false);
  const history = reply.value?.histories.find(({ node }) => node === id);
  if (!reply.value || !history) {
    const why = !trace.hasRefcounts
      ? 'Not recorded. `heapscope record --refcounts` records retains and releases.'
      : reply.waiting
        ? 'Working…'
        : (reply.error ?? 'None was recorded for this object.');
    return (
      <>
        <h3>Retains and releases</h3>
        <p className="muted">
          <Prose text={why} />
        </p>
      </>
    );
  }
  const { stacks } = reply.value;
  return (
    <>
      <h3>
        Retains and releases
        <span>
          +{count(history.retains)}, −{count(history.releases)}
        </span>
      </h3>
      <label className="toggle" title="Which release answers which retain is a guess, from their stacks">
        <input type="checkbox" checked={unpaired} onChange={() => setUnpaired(!unpaired)} />
        Only unpaired
      </label>
      {history.omitted > 0 && <p className="muted">Without {counted(history.omitted, 'event')} from the middle.</p>}
      <ol className="history">
        {history.events.map(
          (event, index) =>
            (!unpaired || event.unpaired > 0) && (
              <li key={index} className={event.unpaired ? 'unpaired' : undefined}>
                <div>
                  <button
                    className="plain"
                    aria-expanded={open === index}
                    onClick={() => setOpen(open === index ? undefined : index)}
                    title={`At ${instant(event.time_ns, trace.duration / 1e5)}. Click for the stack.`}
                  >
                    {event.event[0].toUpperCase() + event.event.slice(1)}
                    {Math.abs(event.change) > 1 && ` ×${Math.abs(event.change)}`}
                  </button>
                  <span className="weight" title="The count afterwards">
                    {event.count}
                  </span>
                  <Responsible frame={responsibleOf(stacks, event.stack)} />
                </div>
                {open === index && <Stack stack={stackOf(stacks, event.stack)} />}
              </li>
            ),
        )}
      </ol>
    </>
  );
}

function Path({ object, objects }: { object: HeapObject; objects: Objects }): JSX.Element {
  return (
    <>
      <h3>Path from a root {object.guess && <Guess />}</h3>
      <ol className="stack path">
        {object.path.map((edge, index) => (
          <li key={index}>
            {index === 1 && object.skipped > 0 && <span className="muted">… {count(object.skipped)} more …</span>}
            <Link to={{ object: edge.from, node: undefined, open: undefined }}>
              <Symbol name={(objects.node(edge.from) as GraphNode).category.name} />
            </Link>
            <code className="symbol">{edge.field}</code>
            <span className="module">{edge.strength}</span>
          </li>
        ))}
      </ol>
    </>
  );
}

export function Inspector({ snapshot, objects, id }: { snapshot: number; objects: Objects; id: number }): JSX.Element {
  const node = objects.node(id);
  const object = objects.object(id);
  if (!node) return <aside aria-label="Inspector" />;
  const block = node.role !== 'root';
  const { counts, layout } = object ?? {};
  return (
    <aside aria-label="Inspector">
      <h2>
        <CategoryName category={node.category} />
      </h2>
      <p>
        <span className={`badge ${isLeak(node.status) ? 'danger' : ''}`}>{STATUS_TEXT[node.status]}</span>{' '}
        {layout && (
          <>
            <span className="muted">
              {layout.language} {layout.kind}
            </span>{' '}
            <SourceLink at={layout.declared} />
          </>
        )}
      </p>
      <Facts
        facts={[
          ['Address', block && <code>{node.address}</code>],
          ['State', counts?.state],
          [
            'Strong count',
            counts &&
              `${count(counts.strong)}${counts.owners < counts.strong ? `, ${count(counts.strong - counts.owners)} without a known owner` : ''}`,
          ],
          ['Weak count', counts && counts.weak > 0 && count(counts.weak)],
          ['Unowned count', counts && counts.unowned > 0 && count(counts.unowned)],
          ['Instance size', layout?.known && <Bytes value={layout.size} />],
          [
            'Requested size',
            block && !object?.walked && (
              <>
                <Bytes value={node.size} />
                {!!layout?.header_size && <span className="muted">, {size(layout.header_size)} of it a header</span>}
              </>
            ),
          ],
          ['Block size', block && object && <Bytes value={object.blockSize} />],
          ['Retained size', <Bytes key={id} value={node.retained} />],
        ]}
      />
      {!object && (
        <p className="muted">
          <Prose text="The file holds no more on this object. `heapscope view` shows every one." />
        </p>
      )}
      {layout?.known && layout.fields.length > 0 && <LayoutView layout={layout} />}
      {object && object.path.length > 0 && <Path object={object} objects={objects} />}
      {object && block && !object.walked && <AllocationStack key={`stack ${id}`} stack={object.stack} />}
      {counts && <History key={id} snapshot={snapshot} id={id} />}
    </aside>
  );
}
