import { Empty } from '../parts/controls';

export function Resident(): JSX.Element {
  return (
    <Empty
      title="No account of resident memory"
      why="This trace has only the resident size over time, which the timeline shows."
    />
  );
}
