import { useLayoutEffect, useState } from 'react';

export interface Extent {
  width: number;
  height: number;
}

// The inner size of the element that gets the returned ref.
export function useExtent(): [(element: HTMLElement | null) => void, Extent, HTMLElement | null] {
  const [element, setElement] = useState<HTMLElement | null>(null);
  const [extent, setExtent] = useState<Extent>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    if (!element) return undefined;
    const measure = (): void => {
      const { clientWidth: width, clientHeight: height } = element;
      setExtent((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return [setElement, extent, element];
}
