import type { JSX } from 'preact';
import type { FunctionView } from '../../model';
import { useSurroundings } from '../context';
import { duration, matches, percent, rate } from '../format';
import { Card, Empty, Filter, Page } from '../parts/layout';
import { Amount, Badge, Sparkline } from '../parts/marks';
import { Table } from '../parts/table';
import { to } from '../route';
import { type Tone, stateOf } from '../troubles';

const URGENCY: readonly Tone[] = ['bad', 'warn'];

export function FunctionsPage(): JSX.Element {
  const { app, route, session } = useSurroundings();
  const urgencyOf = (view: FunctionView): number => URGENCY.toReversed().indexOf(stateOf(app, view).tone);
  const rows = app.overview.functions
    .filter((view) => matches(route.query.q, app.labelOf(view), view.runtime, stateOf(app, view).word))
    .sort((a, b) => urgencyOf(b) - urgencyOf(a));
  const hasPods = session.mode === 'cluster';
  return (
    <Page title="Functions" actions={<Filter label="Filter functions" />}>
      <Card fills>
        {rows.length === 0 ? (
          <Empty icon="function" title={route.query.q ? 'No function matches' : 'The app has no functions'} />
        ) : (
          <Table
            label="Functions"
            rows={rows}
            keyOf={to.function}
            hrefOf={to.function}
            columns={[
              { title: 'Function', cell: (view) => app.labelOf(view), order: ({ name }) => name },
              { title: 'State', cell: (view) => <Badge {...stateOf(app, view)} /> },
              {
                title: 'Runtime',
                cell: (view) => view.runtime + (view.kind === 'job' ? ' job' : app.workflow(view) ? ' workflow' : ''),
              },
              {
                title: 'Triggers',
                look: 'wide',
                cell: ({ triggers }) => <span class="faint">{triggers.join(', ')}</span>,
              },
              hasPods && { title: 'Pods', look: 'number', cell: podsOf, order: ({ replicas }) => replicas?.ready ?? 0 },
              hasPods && {
                title: 'Restarts',
                look: 'number',
                cell: ({ restarts }) => <Amount value={restarts} tone="warn" />,
                order: ({ restarts }) => restarts ?? 0,
              },
              { title: 'Last 5 min', cell: ({ traffic }) => traffic && <Sparkline history={traffic.history} /> },
              { title: 'Calls', look: 'number', cell: rateOf, order: ({ traffic }) => traffic?.recent?.calls ?? 0 },
              {
                title: 'Errors',
                look: 'number',
                cell: errorsOf,
                order: ({ traffic }) => traffic?.recent?.errors ?? 0,
              },
              { title: 'Mean', look: 'number', cell: meanOf, order: ({ traffic }) => traffic?.recent?.meanMs ?? 0 },
            ]}
          />
        )}
      </Card>
    </Page>
  );
}

function podsOf({ replicas }: FunctionView): JSX.Element | string {
  return replicas ? `${replicas.ready}/${replicas.wanted}` : <Amount />;
}

function rateOf({ traffic }: FunctionView): JSX.Element | string {
  return traffic?.recent?.calls ? rate(traffic.recent.callsPerSecond) : <Amount value={traffic?.recent?.calls} />;
}

function errorsOf({ traffic }: FunctionView): JSX.Element {
  const { errors, calls = 0 } = traffic?.recent ?? {};
  return errors ? <span class="amount bad">{percent(errors, calls)}</span> : <Amount value={errors} />;
}

function meanOf({ traffic }: FunctionView): JSX.Element | string {
  return traffic?.recent?.meanMs === undefined ? <Amount /> : duration(traffic.recent.meanMs);
}
