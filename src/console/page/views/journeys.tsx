import type { JSX } from 'preact';
import { printable } from '../../../rules/printable';
import type { Outcome } from '../../model';
import { useSurroundings } from '../context';
import { clock, duration, matches } from '../format';
import { Card, Empty, Filter, Page, Pending, Toggle } from '../parts/layout';
import { Badge, StatusCode } from '../parts/marks';
import { Table } from '../parts/table';
import { to } from '../route';
import type { State } from '../troubles';
import { useLoaded } from '../use-loaded';

export const OUTCOMES: Readonly<Record<Outcome, State>> = {
  running: { tone: 'busy', word: 'Under way' },
  succeeded: { tone: 'good', word: 'Done' },
  failed: { tone: 'bad', word: 'Failed' },
};

export function JourneysPage(): JSX.Element {
  const { route, everyMs } = useSurroundings();
  const journeys = useLoaded('journeys', {}, { everyMs });
  const { q, failed } = route.query;
  const rows = journeys.value?.filter(
    ({ title, stops, outcome }) => matches(q, title, ...stops) && (!failed || outcome === 'failed'),
  );
  const actions = (
    <>
      <Toggle field="failed" label="Only failed" />
      <Filter label="Filter requests" />
    </>
  );
  return (
    <Page title="Requests" actions={actions}>
      <Card fills>
        {!rows ? (
          <Pending {...journeys} />
        ) : rows.length === 0 ? (
          <Empty icon="journey" title={journeys.value!.length > 0 ? 'No request matches' : 'No requests yet'}>
            Each request and each run of a schedule appears here, with all that it sets going.
          </Empty>
        ) : (
          <Table
            label="Requests"
            rows={rows}
            keyOf={({ id }) => id}
            hrefOf={({ id }) => to.journey(id)}
            columns={[
              { title: 'Request', cell: ({ title }) => printable(title) },
              { title: 'Answer', cell: ({ status }) => <StatusCode status={status} /> },
              { title: 'Outcome', cell: ({ outcome }) => <Badge {...OUTCOMES[outcome]} /> },
              { title: 'Reached', look: 'wide', cell: ({ stops }) => <span class="faint">{stops.join(', ')}</span> },
              {
                title: 'Took',
                look: 'number',
                cell: (one) => duration(one.durationMs),
                order: (one) => one.durationMs,
              },
              {
                title: 'Began',
                look: 'number',
                cell: ({ startedAt }) => <span class="faint">{clock(startedAt)}</span>,
              },
            ]}
          />
        )}
      </Card>
    </Page>
  );
}
