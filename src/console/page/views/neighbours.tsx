import type { JSX } from 'preact';
import type { FlowEdge, FlowNode } from '../../../runner';
import type { Ref } from '../../model';
import { useSurroundings } from '../context';
import { faceOfEdge, faceOfNode } from '../graph/faces';
import { Icon } from '../parts/icon';
import { Card } from '../parts/layout';

/** What leads to a function or a hub, and what it leads to. */
export function Neighbours({ of }: { of: Ref & { kind: string } }): JSX.Element {
  const { app } = useSurroundings();
  const lists = [
    ['Gets from', app.edgesTo(of), 'from'],
    ['Sends to', app.edgesFrom(of), 'to'],
  ] as const;
  return (
    <>
      {lists.map(
        ([title, edges, end]) =>
          edges.length > 0 && (
            <Card title={title}>
              <ul class="neighbours">
                {edges.map((edge) => (
                  <Neighbour edge={edge} node={app.node(edge[end])} />
                ))}
              </ul>
            </Card>
          ),
      )}
    </>
  );
}

export function NodeLink({ node }: { node: FlowNode }): JSX.Element {
  const { icon, href } = faceOfNode(useSurroundings().app, node);
  return (
    <a class="named" href={href}>
      <Icon name={icon} />
      {node.name}
    </a>
  );
}

function Neighbour({ edge, node }: { edge: FlowEdge; node: FlowNode }): JSX.Element {
  const { title, note, href } = faceOfEdge(useSurroundings().app, edge);
  return (
    <li>
      <NodeLink node={node} />
      <small title={note}>{title ? <a href={href}>by {title}</a> : note}</small>
    </li>
  );
}
