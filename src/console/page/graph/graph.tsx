import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { type EdgeFace, type NodeFace, describeCounts, faceOfEdge, faceOfNode } from './faces';
import { type Point, type Shape, type Size, layOut, pathThrough } from './layout';
import { Viewport } from './viewport';
import type { AppIndex } from '../app-index';
import { compact, matches } from '../format';
import { Icon } from '../parts/icon';
import { Empty } from '../parts/layout';
import { Sparkline } from '../parts/marks';

interface GraphProps {
  readonly app: AppIndex;
  /** With either, it shows only the nodes that match, and their neighbours. */
  readonly filter?: string;
  readonly onlyTroubles?: boolean;
}

export function Graph({ app, filter, onlyTroubles }: GraphProps): JSX.Element {
  const { flow } = app.overview;
  const allNodes = flow.nodes.map((node) => ({ id: node.id, face: faceOfNode(app, node) }));
  const allEdges = flow.edges.map((edge) => ({ ...edge, face: faceOfEdge(app, edge) }));
  const isWanted = ({ title, tone, ...face }: NodeFace | EdgeFace): boolean =>
    matches(filter, title, 'subtitle' in face && face.look === 'source' ? face.subtitle : undefined) &&
    (!onlyTroubles || tone === 'bad' || tone === 'warn');
  const wanted = new Set(allNodes.filter(({ face }) => isWanted(face)).map(({ id }) => id));
  const edges = allEdges.filter(({ from, to, face }) => wanted.has(from) || wanted.has(to) || isWanted(face));
  const shown = new Set([...wanted, ...edges.flatMap(({ from, to }) => [from, to])]);
  const nodes = allNodes.filter(({ id }) => shown.has(id));

  const shape: Shape = {
    nodes: nodes.map(({ id, face: { width, height } }) => ({ id, width, height })),
    edges: edges.map(({ from, to, face: { width, height } }) => ({ from, to, width, height })),
  };
  const layout = useMemo(() => layOut(shape), [JSON.stringify(shape)]);
  const focus = useMemo(() => layout.nodes.get(nodes.find(({ face }) => face.tone === 'bad')?.id ?? ''), [layout]);
  if (nodes.length === 0) {
    return onlyTroubles && !filter ? (
      <Empty icon="check" title="Nothing needs attention" />
    ) : (
      <Empty icon="search" title="Nothing matches" />
    );
  }
  return (
    <Viewport size={layout} focus={focus}>
      <svg class="edges" width={layout.width} height={layout.height} aria-hidden="true">
        <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
          <path d="M0 0 8 4 0 8z" />
        </marker>
        {edges.map(({ face, isDeadLetter }, index) => (
          <path
            class={`edge ${face.tone ?? (face.isBusy ? 'busy' : '')} ${isDeadLetter ? 'dead' : ''}`}
            d={pathThrough(layout.edges.get(index)!.points)}
            marker-end="url(#arrow)"
          />
        ))}
      </svg>
      {nodes.map(({ id, face }) => (
        <Box key={id} face={face} at={layout.nodes.get(id)!} />
      ))}
      {edges.map(({ face }, index) => face.width > 0 && <Label face={face} at={layout.edges.get(index)!.label} />)}
    </Viewport>
  );
}

function Box({ face, at }: { face: NodeFace; at: Point }): JSX.Element {
  const { look, icon, title, subtitle, href, tone = '', figures, errors, history } = face;
  return (
    <a
      class={`node ${look} ${tone}`}
      href={href}
      title={`${title}\n${subtitle}`}
      style={placed(face, at)}
      draggable={false}
    >
      <Icon name={icon} />
      <strong>{title}</strong>
      <span class="subtitle">{subtitle}</span>
      {look === 'function' && (
        <span class="figures">
          <span>{figures}</span>
          {errors && <b>{errors}</b>}
          {history && <Sparkline history={history} />}
        </span>
      )}
    </a>
  );
}

function Label({ face, at }: { face: EdgeFace; at: Point }): JSX.Element {
  const { title, note, href, tone = '', waiting, deadLetters } = face;
  return (
    <div class="edge-label" style={placed(face, at)}>
      {title && (
        <a class={`pill ${tone}`} href={href} title={title + describeCounts(face)} draggable={false}>
          <span>{title}</span>
          {waiting !== undefined && (waiting > 0 || !deadLetters) && (
            <span class={waiting > 0 ? 'count busy' : 'count'}>{compact(waiting)}</span>
          )}
          {Boolean(deadLetters) && <span class="count bad">{compact(deadLetters!)}</span>}
        </a>
      )}
      {note && <small title={note}>{note}</small>}
    </div>
  );
}

function placed({ width, height }: Size, { x, y }: Point): JSX.CSSProperties {
  return { left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` };
}
