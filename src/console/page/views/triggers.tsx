import type { JSX } from 'preact';
import type { QueueSummary, TriggerStatus } from '../../../runner';
import { useSurroundings } from '../context';
import { matches } from '../format';
import { Card, Empty, Filter, Page } from '../parts/layout';
import { Amount, Badge } from '../parts/marks';
import { Table } from '../parts/table';
import { to } from '../route';
import { readinessOf } from '../troubles';

export function TriggersPage(): JSX.Element {
  const { app, route } = useSurroundings();
  const targetsOf = ({ targets }: TriggerStatus): string => targets.map(({ name }) => name).join(', ');
  const queueOf = (trigger: TriggerStatus): QueueSummary | undefined => app.queue(app.edgesOf(trigger)[0]?.queue);
  const rows = app.overview.triggers
    .filter((one) => matches(route.query.q, app.labelOf(one), one.kind, one.source, targetsOf(one)))
    .sort((a, b) => Number(a.ready) - Number(b.ready));
  return (
    <Page title="Triggers" actions={<Filter label="Filter triggers" />}>
      <Card fills>
        {rows.length === 0 ? (
          <Empty icon="trigger" title={route.query.q ? 'No trigger matches' : 'The app has no triggers'} />
        ) : (
          <Table
            label="Triggers"
            rows={rows}
            keyOf={to.trigger}
            hrefOf={to.trigger}
            columns={[
              { title: 'Trigger', cell: (one) => app.labelOf(one), order: ({ name }) => name },
              { title: 'State', cell: (one) => <Badge {...readinessOf(one)} /> },
              { title: 'Kind', cell: ({ kind }) => kind, order: ({ kind }) => kind },
              { title: 'Source', look: 'wide', cell: ({ source }) => <code>{source}</code> },
              { title: 'Target', cell: targetsOf, order: targetsOf },
              { title: 'Backlog', look: 'number', cell: (one) => <Amount value={queueOf(one)?.backlog} /> },
              {
                title: 'Dead letters',
                look: 'number',
                cell: (one) => <Amount value={queueOf(one)?.deadLetters} tone="bad" />,
              },
            ]}
          />
        )}
      </Card>
    </Page>
  );
}
