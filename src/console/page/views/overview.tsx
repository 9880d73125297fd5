import type { ComponentChildren, JSX } from 'preact';
import { useSurroundings } from '../context';
import { count, percent, plural, rate } from '../format';
import { Graph } from '../graph/graph';
import { Card, Empty, Filter, Page, Toggle } from '../parts/layout';
import { Badge, Troubles } from '../parts/marks';
import { troublesOf } from '../troubles';

export function OverviewPage(): JSX.Element {
  const { app, route, session } = useSurroundings();
  const troubles = troublesOf(app);
  if (app.overview.flow.nodes.length === 0) {
    return (
      <Page title="Overview">
        <Card fills>
          <Empty icon="graph" title="There is no app here yet">
            {session.mode === 'dev'
              ? 'Add a Function to the app, and it appears when you save.'
              : 'Apply one with "cdk8s-fn apply", or start the console with another -n or --context.'}
          </Empty>
        </Card>
      </Page>
    );
  }
  const isKnown = app.overview.warnings.length === 0 && !app.hasUnreadQueues;
  const verdict =
    troubles.length > 0 ? { tone: troubles[0].tone, word: plural(troubles.length, 'problem') } : undefined;
  return (
    <Page
      title="Overview"
      badges={
        <Badge
          {...(verdict ??
            (isKnown ? { tone: 'good', word: 'All is well' } : { tone: 'idle', word: 'See the warnings' }))}
        />
      }
      actions={
        <>
          <Toggle field="problems" label="Only problems" />
          <Filter label="Find in the graph" />
        </>
      }
    >
      <Totals />
      <Troubles troubles={troubles} />
      <Card fills>
        <Graph app={app} filter={route.query.q} onlyTroubles={route.query.problems !== undefined} />
      </Card>
    </Page>
  );
}

function Totals(): JSX.Element {
  const { overview, hasUnreadQueues } = useSurroundings().app;
  const { functions, queues } = overview;
  const recent = functions.flatMap(({ traffic }) => traffic?.recent ?? []);
  const [calls, errors] = [sum(recent, (one) => one.calls), sum(recent, (one) => one.errors)];
  const asleep = functions.filter((one) => one.asleep && one.ready).length;
  const unready = functions.filter(({ ready }) => !ready).length;
  const pods = sum(functions, ({ replicas }) => replicas?.ready ?? 0);
  const notes = [pods && plural(pods, 'pod'), asleep && `${asleep} asleep`, unready && `${unready} not ready`];
  const deadLetters = sum(queues, (one) => one.deadLetters);
  return (
    <div class="totals">
      <Total label="Functions" href="#/functions" note={notes.filter(Boolean).join(', ')}>
        {count(functions.length)}
      </Total>
      <Total label="Calls" href="#/functions" note="last minute">
        {recent.length > 0 ? rate(sum(recent, (one) => one.callsPerSecond)) : '–'}
      </Total>
      <Total
        label="Errors"
        href="#/functions"
        note={calls > 0 ? `${count(errors)} of ${count(calls)}` : undefined}
        isBad={errors > 0}
      >
        {recent.length > 0 ? percent(errors, calls) : '–'}
      </Total>
      <Total
        label="Backlog"
        href="#/queues"
        note={hasUnreadQueues ? 'not read' : `${count(sum(queues, (one) => one.delayed))} delayed`}
      >
        {hasUnreadQueues ? '–' : count(sum(queues, (one) => one.backlog))}
      </Total>
      <Total
        label="Dead letters"
        href="#/queues"
        note={hasUnreadQueues ? 'not read' : undefined}
        isBad={deadLetters > 0}
      >
        {hasUnreadQueues ? '–' : count(deadLetters)}
      </Total>
    </div>
  );
}

interface TotalProps {
  readonly label: string;
  readonly href: string;
  readonly note?: string;
  readonly isBad?: boolean;
  readonly children: ComponentChildren;
}

function Total({ label, href, note, isBad, children }: TotalProps): JSX.Element {
  return (
    <a class={isBad ? 'card total bad' : 'card total'} href={href}>
      <span>{label}</span>
      <strong>{children}</strong> <small>{note}</small>
    </a>
  );
}

function sum<T>(items: readonly T[], of: (item: T) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}
