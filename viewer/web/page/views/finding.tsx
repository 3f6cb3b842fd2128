import type { ReactNode } from 'react';

// One entry of the overview.
export function Finding({ tone, label, children }: { tone: string; label: string; children: ReactNode }): JSX.Element {
  return (
    <li className="finding">
      <span className={`badge ${tone}`}>{label}</span>
      <div>{children}</div>
    </li>
  );
}
