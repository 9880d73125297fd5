import { type Flow, type FlowEdge, type FlowNode, flowOf } from './flow';
import type { Topology } from './model';

const SHAPES: Readonly<Record<FlowNode['kind'], readonly [string, string]>> = {
  source: ['([', '])'],
  function: ['[', ']'],
  job: ['[[', ']]'],
  workflow: ['{{', '}}'],
  channel: ['[(', ')]'],
  broker: ['[(', ')]'],
  sequence: ['[(', ')]'],
  outsider: ['[/', '/]'],
};

/** The flow of an app as a Mermaid flowchart. */
export function toMermaid(topology: Topology): string {
  return drawFlow(flowOf(topology));
}

export function drawFlow({ nodes, edges }: Flow): string {
  const boxes = nodes.map(({ id, kind, lines }) => id + SHAPES[kind].join(labelOf(lines)));
  return ['flowchart LR', ...boxes, ...new Set(edges.map(arrowOf))].join('\n  ');
}

function arrowOf({ from, to, lines, isDeadLetter }: FlowEdge): string {
  return `${from} ${isDeadLetter ? '-.->' : '-->'}${lines.length > 0 ? `|${labelOf(lines)}|` : ''} ${to}`;
}

/** Mermaid reads quotes, HTML, Markdown, icons and directives in a label. A character by its number is only text. */
function labelOf(lines: readonly string[]): string {
  const escape = (line: string): string =>
    line.replace(
      /[^\p{L}\p{N} ,./=?(){}-]|(?<=^\d*)\.|^-/gu,
      (char) => `#${/\p{C}|\s/u.test(char) ? 32 : char.codePointAt(0)};`,
    );
  return `"${lines.map(escape).join('<br>')}"`;
}
