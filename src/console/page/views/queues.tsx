import type { JSX } from 'preact';
import type { QueueSummary } from '../../../runner';
import { useSurroundings } from '../context';
import { duration, matches, plural } from '../format';
import { Card, Empty, Filter, Page } from '../parts/layout';
import { Amount, Badge } from '../parts/marks';
import { type Column, Table } from '../parts/table';
import { to } from '../route';
import type { State } from '../troubles';

export function QueuesPage(): JSX.Element {
  const { app, route } = useSurroundings();
  const rows = app.overview.queues
    .filter((queue) => matches(route.query.q, app.labelOf(queue), app.targetOf(queue)?.name))
    .sort((a, b) => b.deadLetters - a.deadLetters);
  const amount = (title: string, field: 'backlog' | 'delayed' | 'deadLetters'): Column<QueueSummary> => ({
    title,
    look: 'number',
    cell: (queue) => <Amount value={queue[field]} tone={field === 'deadLetters' ? 'bad' : undefined} />,
    order: (queue) => queue[field],
  });
  return (
    <Page title="Queues" actions={<Filter label="Filter queues" />}>
      <Card fills>
        {app.hasUnreadQueues && app.overview.queues.length === 0 ? (
          <Empty icon="alert" title="The queues cannot be read" isError>
            The overview says why.
          </Empty>
        ) : rows.length === 0 ? (
          <Empty icon="queue" title={route.query.q ? 'No queue matches' : 'There are no queues to show'}>
            {!route.query.q && 'Each trigger on JetStream has one, which keeps its events and its dead letters.'}
          </Empty>
        ) : (
          <Table
            label="Queues"
            rows={rows}
            keyOf={to.queue}
            hrefOf={to.queue}
            columns={[
              { title: 'Queue', cell: (queue) => app.labelOf(queue), order: ({ name }) => name },
              { title: 'State', cell: (queue) => <Badge {...stateOfQueue(queue)} /> },
              { title: 'Target', look: 'wide', cell: (queue) => app.targetOf(queue)?.name },
              { title: 'JetStream', cell: ({ jetStream }) => <span class="faint">{jetStream}</span> },
              amount('Backlog', 'backlog'),
              {
                title: 'Oldest',
                look: 'number',
                cell: ({ oldestEventAgeSeconds: age }) => (age === undefined ? <Amount /> : duration(age * 1000)),
                order: ({ oldestEventAgeSeconds: age }) => age ?? -1,
              },
              amount('Delayed', 'delayed'),
              amount('Dead letters', 'deadLetters'),
            ]}
          />
        )}
      </Card>
    </Page>
  );
}

export function stateOfQueue(queue: QueueSummary): State {
  if (queue.problem) return { tone: 'bad', word: 'Cannot read its source' };
  if (!queue.isDeclared) return { tone: 'warn', word: 'Not in the app' };
  if (queue.deadLetters > 0) return { tone: 'bad', word: 'Dead letters' };
  if (queue.blocked) return { tone: 'warn', word: plural(queue.blocked.count, 'blocked key') };
  if (queue.isRateLimited) return { tone: 'busy', word: 'At its rate limit' };
  return queue.backlog + queue.delayed > 0 ? { tone: 'busy', word: 'Waiting' } : { tone: 'good', word: 'Empty' };
}
