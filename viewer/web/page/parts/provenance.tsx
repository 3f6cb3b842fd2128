import type { Provenance } from '../data/snapshot_answers';
import { baseName, count, counted } from '../model/format';

const TESTS_IN_SENTENCE = 3;
const TESTS_IN_LIST = 200;

// Sentences: which library allocated a finding, and in which tests.
export function Whose({ finding }: { finding: Provenance }): JSX.Element | null {
  const { library } = finding;
  const tests = finding.tests.filter(({ mark }) => !mark);
  if (!library && tests.length === 0) return null;
  return (
    <p className="muted">
      {library && <span title={library}>Allocated by {baseName(library)}. </span>}
      {tests.length > 0 && (
        <>
          In {tests.length === 1 ? 'test' : 'tests'}{' '}
          {tests
            .slice(0, TESTS_IN_SENTENCE)
            .map(({ name }) => name)
            .join(', ')}
          {tests.length > TESTS_IN_SENTENCE && ` and ${count(tests.length - TESTS_IN_SENTENCE)} more`}.
        </>
      )}
    </p>
  );
}

// The same at length.
export function ProvenanceDetails({ finding }: { finding: Provenance }): JSX.Element {
  const { tests, library, in_parallel_tests: inParallel, known_reason: reason } = finding;
  return (
    <>
      {library && <p>Allocated by {library}.</p>}
      {reason && <p>Known to be harmless: {reason}.</p>}
      {tests.length > 0 && <h3>{tests.every(({ mark }) => mark) ? 'Made before' : 'Made in'}</h3>}
      <ul className="stack tests">
        {tests.slice(0, TESTS_IN_LIST).map((test, index) => (
          <li key={index}>
            <span className="weight">×{count(test.count)}</span>
            <span className="symbol">{test.mark ? `mark “${test.name}”` : test.name}</span>
          </li>
        ))}
      </ul>
      {tests.length > TESTS_IN_LIST && <p className="muted">and {counted(tests.length - TESTS_IN_LIST, 'other')}</p>}
      {inParallel > 0 && <p>{count(inParallel)} made while several tests ran; run them one at a time to see which.</p>}
    </>
  );
}
