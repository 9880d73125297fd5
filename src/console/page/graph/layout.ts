import { Graph, layout } from '@dagrejs/dagre';

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** All that decides where things go. While it stays the same, nothing moves. */
export interface Shape {
  readonly nodes: readonly (Size & { readonly id: string })[];
  /** The size is that of the label. */
  readonly edges: readonly (Size & { readonly from: string; readonly to: string })[];
}

/** Points are the middles of nodes and labels. Edges are by their index in the shape. */
export interface Layout extends Size {
  readonly nodes: ReadonlyMap<string, Point>;
  readonly edges: ReadonlyMap<number, { readonly label: Point; readonly points: readonly Point[] }>;
}

const GAP = { x: 72, y: 28 };
const LOOP = 14;
/** That of the space that a graph usually gets. */
const ASPECT = 1.7;

/** Each connected part is laid out by itself, which is far quicker, and the parts are stacked in columns. */
export function layOut(shape: Shape): Layout {
  const parts = partsOf(shape).map((part) => layOutPart(shape, part));
  parts.sort((a, b) => b.nodes.size - a.nodes.size);
  const area = parts.reduce((sum, { width, height }) => sum + (width + GAP.x) * (height + GAP.y), 0);
  const widest = Math.max(1, ...parts.map(({ width }) => width));
  const columnHeight = Math.max(Math.sqrt(area / ASPECT), widest / ASPECT, 480);
  const whole = { nodes: new Map(), edges: new Map(), width: 0, height: 0 };
  let corner = { x: 0, y: 0 };
  for (const { nodes, edges, width, height } of parts) {
    if (corner.y > 0 && corner.y + height / 2 > columnHeight) corner = { x: whole.width + GAP.x, y: 0 };
    const move = ({ x, y }: Point): Point => ({ x: x + corner.x, y: y + corner.y });
    for (const [id, point] of nodes) whole.nodes.set(id, move(point));
    for (const [index, { label, points }] of edges) {
      whole.edges.set(index, { label: move(label), points: points.map(move) });
    }
    whole.width = Math.max(whole.width, corner.x + width);
    whole.height = Math.max(whole.height, corner.y + height);
    corner = { x: corner.x, y: corner.y + height + GAP.y };
  }
  return whole;
}

/** A smooth line through the points, level at each of them. */
export function pathThrough([first, ...rest]: readonly Point[]): string {
  const curves = rest.map(({ x, y }, index) => {
    const before = rest[index - 1] ?? first;
    const middle = (before.x + x) / 2;
    return `C${middle} ${before.y} ${middle} ${y} ${x} ${y}`;
  });
  return `M${first.x} ${first.y}${curves.join('')}`;
}

function partsOf({ nodes, edges }: Shape): Set<string>[] {
  const parts = new Map(nodes.map(({ id }) => [id, new Set([id])]));
  for (const { from, to } of edges) {
    const [large, small] = [parts.get(from)!, parts.get(to)!].sort((a, b) => b.size - a.size);
    if (large !== small) for (const id of small) parts.set(id, large.add(id));
  }
  return [...new Set(parts.values())];
}

function layOutPart(shape: Shape, ids: ReadonlySet<string>): Layout {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: 'LR', nodesep: 22, edgesep: 14, ranksep: 56 });
  for (const { id, width, height } of shape.nodes) if (ids.has(id)) graph.setNode(id, { width, height });
  const own = [...shape.edges.entries()].filter(([, { from }]) => ids.has(from));
  for (const [index, { from, to, width, height }] of own) {
    // An edge with no size would get no place for its label.
    graph.setEdge(from, to, { width: width || 1, height: height || 1, labelpos: 'c' }, String(index));
  }
  layout(graph);
  const edges = own.map(([index, { from, to, width }]) => {
    const { x, y, points } = graph.edge(from, to, String(index));
    const label = { x, y };
    return [
      index,
      {
        label,
        points:
          from === to
            ? loopOf(graph.node(from), label)
            : routeOf(graph.node(from), graph.node(to), points, label, width),
      },
    ] as const;
  });
  const { width, height } = graph.graph();
  return { width, height, nodes: new Map([...ids].map((id) => [id, graph.node(id)])), edges: new Map(edges) };
}

/** From the side of one node to that of the other, and level across its label. One that leads back is set aside, towards its label. */
function routeOf(from: Point & Size, to: Point & Size, points: readonly Point[], label: Point, width: number): Point[] {
  const way = Math.sign(to.x - from.x);
  const sideOf = (node: Point & Size, side: number): Point => ({
    x: node.x + (side * node.width) / 2,
    y: node.y + (way < 0 ? ((label.y < node.y ? -1 : 1) * node.height) / 4 : 0),
  });
  const across = (point: Point): Point[] =>
    point.x === label.x && width > 0
      ? [-way, way].map((side) => ({ x: point.x + (side * width) / 2, y: point.y }))
      : [point];
  const between = points.length === 3 && width === 0 ? [] : points.slice(1, -1).flatMap(across);
  const end = sideOf(to, -way);
  return [sideOf(from, way), ...between, { x: end.x - 8 * way, y: end.y }, end];
}

/** Out of one side of a node, along its label, and in at the other. */
function loopOf({ x, y, width, height }: Point & Size, label: Point): Point[] {
  const [left, right, level] = [x - width / 2, x + width / 2, y + (Math.sign(label.y - y) * height) / 4];
  return [
    { x: right, y: level },
    { x: right + LOOP, y: level },
    { x: right + LOOP, y: label.y },
    { x: left - LOOP, y: label.y },
    { x: left - LOOP, y: level },
    { x: left, y: level },
  ];
}
