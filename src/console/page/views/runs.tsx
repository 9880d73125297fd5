import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { StartDialog } from './run-dialogs';
import { RUN_STATUSES } from '../../../contract/workflow';
import { printable } from '../../../rules/printable';
import type { RunStatus, RunSummary } from '../../../runner';
import { useSurroundings } from '../context';
import { count, duration, matches, relative } from '../format';
import { Card, Empty, Filter, Page, Pending, Tabs } from '../parts/layout';
import { Action, Badge, Time } from '../parts/marks';
import { Table } from '../parts/table';
import { setQuery, to, withQuery } from '../route';
import type { State } from '../troubles';
import { useLoaded } from '../use-loaded';

export const RUN_STATES: Readonly<Record<RunStatus, State>> = {
  running: { tone: 'busy', word: 'Running' },
  waiting: { tone: 'warn', word: 'Waiting' },
  paused: { tone: 'bad', word: 'Paused' },
  succeeded: { tone: 'good', word: 'Succeeded' },
  failed: { tone: 'bad', word: 'Failed' },
  cancelled: { tone: 'idle', word: 'Cancelled' },
};
const LIMITS = [100, 1000];

export function RunsPage(): JSX.Element {
  const { app, route } = useSurroundings();
  const [isStarting, setStarting] = useState(false);
  const { workflows } = app.overview;
  if (workflows.length === 0) {
    return (
      <Page title="Runs">
        <Card fills>
          <Empty icon="workflow" title="The app has no workflows">
            A Workflow runs steps, sleeps and waits that outlast its pods. Each of its runs appears here.
          </Empty>
        </Card>
      </Page>
    );
  }
  const chosen = workflows.find((one) => app.labelOf(one) === route.query.workflow);
  const status = RUN_STATUSES.find((one) => one === route.query.status);
  const countOf = (statuses: readonly RunStatus[]): number =>
    (chosen ? [chosen] : workflows)
      .flatMap(({ runs }) => statuses.map((one) => runs?.[one] ?? 0))
      .reduce((a, b) => a + b);
  const tabs = [undefined, ...RUN_STATUSES].map((one) => {
    const total = countOf(one ? [one] : RUN_STATUSES);
    return {
      label: one ? RUN_STATES[one].word : 'All',
      href: withQuery({ status: one }),
      isCurrent: one === status,
      count: count(total),
      tone: one === 'paused' && total > 0 ? ('bad' as const) : undefined,
    };
  });
  const actions = (
    <>
      {workflows.length > 1 && (
        <select
          aria-label="Workflow"
          value={chosen ? app.labelOf(chosen) : ''}
          onChange={({ currentTarget }) => setQuery({ workflow: currentTarget.value })}
        >
          <option value="">All workflows</option>
          {workflows.map((one) => (
            <option>{app.labelOf(one)}</option>
          ))}
        </select>
      )}
      <Filter label="Find a run by its id" />
      <Action onClick={() => setStarting(true)}>Start a run…</Action>
    </>
  );
  return (
    <Page title="Runs" actions={actions}>
      <Card fills>
        <Tabs label="Status" tabs={tabs} />
        <RunList
          workflows={chosen ? [chosen] : workflows}
          status={status}
          total={countOf(status ? [status] : RUN_STATUSES)}
        />
      </Card>
      {isStarting && <StartDialog first={chosen ?? workflows[0]} onClose={() => setStarting(false)} />}
    </Page>
  );
}

interface RunListProps {
  readonly workflows: readonly { name: string; namespace: string }[];
  readonly status?: RunStatus;
  readonly total: number;
}

function RunList({ workflows, status, total }: RunListProps): JSX.Element {
  const { app, route, everyMs } = useSurroundings();
  const [limit, setLimit] = useState(LIMITS[0]);
  const workflow = workflows.length === 1 ? app.storeOf(workflows[0]) : undefined;
  // A listing reads every run, so one of many is made less often.
  const runs = useLoaded('runs', { workflow, status, limit }, { everyMs: everyMs * (total > LIMITS[1] ? 10 : 1) });
  const id = route.query.q?.trim();
  if (!runs.value || runs.error) return <Pending {...runs} />;
  const rows = runs.value.filter((run) => matches(id, run.id));
  const isPartial = runs.value.length === limit;
  const hrefOf = (run: RunSummary): string => to.run({ name: run.workflow, namespace: run.namespace }, run.id);
  return (
    <>
      {rows.length === 0 ? (
        <Empty icon="workflow" title={id ? 'No listed run matches' : status ? `No run is ${status}` : 'No runs yet'}>
          {id &&
            isPartial &&
            workflows.map((one) => (
              <a class="line" href={to.run(app.storeOf(one), id)}>
                Open the run of {app.labelOf(one)} with exactly this id
              </a>
            ))}
        </Empty>
      ) : (
        <Table
          label="Runs"
          rows={rows}
          keyOf={hrefOf}
          hrefOf={hrefOf}
          columns={[
            { title: 'Run', cell: (run) => printable(run.id) },
            { title: 'Workflow', cell: (run) => run.workflow },
            { title: 'Status', cell: (run) => <Badge {...RUN_STATES[run.status]} /> },
            { title: 'Note', look: 'wide', cell: (run) => <span class="faint">{printable(noteOn(run))}</span> },
            { title: 'Started', cell: ({ startedAt }) => <Time time={startedAt} /> },
            { title: 'Took', look: 'number', cell: (run) => duration(endOf(run) - Date.parse(run.startedAt)) },
          ]}
        />
      )}
      {isPartial && (
        <footer class="bar">
          <small>
            The newest {count(limit)} of {count(Math.max(total, limit))}
          </small>
          {limit < LIMITS[1] && (
            <button type="button" class="actions" onClick={() => setLimit(LIMITS[1])}>
              Show more
            </button>
          )}
        </footer>
      )}
    </>
  );
}

export function isOpen({ status }: RunSummary): boolean {
  return status === 'running' || status === 'waiting' || status === 'paused';
}

export function endOf(run: RunSummary): number {
  return Math.max(isOpen(run) ? Date.now() : 0, Date.parse(run.updatedAt));
}

/** What a run waits for, or why it has stopped. */
export function noteOn({ status, waitsFor, due, error }: RunSummary): string {
  if (error && status !== 'succeeded') return error.step ? `At "${error.step}": ${error.message}` : error.message;
  if (status !== 'waiting') return '';
  return [waitsFor && `Waits for "${waitsFor}"`, due && `due ${relative(due)}`].filter(Boolean).join(', ');
}
