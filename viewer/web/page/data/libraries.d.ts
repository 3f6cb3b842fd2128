// The parts that we use of libraries for which Debian has no declarations.

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: 'deflate');
}

declare module 'd3-scale' {
  export interface Scale {
    (value: number): number;
    invert(position: number): number;
    domain(bounds: [number, number]): Scale;
    range(bounds: [number, number]): Scale;
    ticks(count: number): number[];
  }
  export function scaleLinear(): Scale;
}

declare module 'd3-shape' {
  export interface Area<T> {
    (points: T[]): string;
    x(position: (point: T, index: number) => number): Area<T>;
    y0(position: (point: T, index: number) => number): Area<T>;
    y1(position: (point: T, index: number) => number): Area<T>;
  }
  export interface Line<T> {
    (points: T[]): string;
    x(position: (point: T, index: number) => number): Line<T>;
    y(position: (point: T, index: number) => number): Line<T>;
    curve(curve: unknown): Line<T>;
  }
  export function area<T>(): Area<T>;
  export function line<T>(): Line<T>;
  export const curveBasis: unknown;
}

declare module 'd3-hierarchy' {
  export interface Tile<T> {
    data: T;
    depth: number;
    parent: Tile<T> | null;
    children?: Tile<T>[];
    x0: number;
    x1: number;
    y0: number;
    y1: number;
    sum(value: (data: T) => number): Tile<T>;
    descendants(): Tile<T>[];
    ancestors(): Tile<T>[];
  }
  export interface Treemap<T> {
    (root: Tile<T>): Tile<T>;
    size(size: [number, number]): Treemap<T>;
    paddingInner(pixels: number): Treemap<T>;
    paddingOuter(pixels: number): Treemap<T>;
    paddingTop(pixels: number): Treemap<T>;
    round(round: boolean): Treemap<T>;
  }
  export function hierarchy<T>(root: T, children: (data: T) => T[]): Tile<T>;
  export function treemap<T>(): Treemap<T>;
}

declare module 'dagre' {
  export interface Box {
    x: number;
    y: number;
    width: number;
    height: number;
  }
  export namespace graphlib {
    class Graph {
      constructor(options: { multigraph: boolean });
      setGraph(options: Record<string, string | number>): void;
      setNode(id: string, size: { width: number; height: number }): void;
      setEdge(from: string, to: string, label: Record<string, string | number>, name: string): void;
      graph(): { width: number; height: number };
      node(id: string): Box;
      edge(from: string, to: string, name: string): Box & { points: { x: number; y: number }[] };
    }
  }
  export function layout(graph: graphlib.Graph): void;
}
