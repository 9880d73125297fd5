import type { JSX } from 'preact';
import { NodeLink } from './neighbours';
import { useSurroundings } from '../context';
import { count } from '../format';
import { Card, Facts, Missing, Page } from '../parts/layout';
import { Action, Badge, Time, Troubles } from '../parts/marks';
import { to } from '../route';
import { readinessOf, troublesOfQueue, unready } from '../troubles';

const PARENT = ['Triggers', '#/triggers'] as const;

export function TriggerPage(): JSX.Element {
  const { app, route, act } = useSurroundings();
  const trigger = app.trigger({ name: route.path[1], namespace: route.query.ns });
  if (!trigger) return <Missing what={`trigger "${route.path[1]}"`} parent={PARENT} />;
  const { name, namespace, kind, source, lastRun } = trigger;
  const edges = app.edgesOf(trigger);
  const queue = app.queue(edges[0]?.queue);
  const from = edges[0] && app.node(edges[0].from);
  const runNow = (): Promise<unknown> =>
    act(
      'invoke',
      { kind: 'schedule', name, namespace, body: '', headers: {} },
      { verb: 'Run', done: ({ job }) => (job ? `Started the Job ${job}.` : 'Started a run.') },
    );
  return (
    <Page
      title={app.labelOf(trigger)}
      parent={PARENT}
      badges={<Badge {...readinessOf(trigger)} />}
      actions={kind === 'schedule' && <Action onClick={runNow}>Run now</Action>}
    >
      <Troubles
        troubles={[...unready(trigger, name, to.trigger(trigger)), ...(queue ? troublesOfQueue(app, queue) : [])]}
      />
      <Card title="About">
        <Facts
          facts={{
            Kind: kind,
            Namespace: namespace,
            Source: from && from.kind !== 'source' ? <NodeLink node={from} /> : <code>{source}</code>,
            Target: edges.map((edge) => (
              <div>
                <NodeLink node={app.node(edge.to)} /> <small>{edge.lines.join(', ')}</small>
              </div>
            )),
            Queue: queue && (
              <a href={to.queue(queue)}>
                {count(queue.backlog)} due, {count(queue.delayed)} delayed, {count(queue.deadLetters)} dead
              </a>
            ),
            'Last run': lastRun && (
              <>
                {lastRun.job} {lastRun.status}, <Time time={lastRun.time} />
              </>
            ),
          }}
        />
      </Card>
    </Page>
  );
}
