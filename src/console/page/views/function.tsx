import type { JSX } from 'preact';
import { CallForm } from './call-form';
import { Logs } from './logs';
import { Neighbours } from './neighbours';
import type { FunctionView } from '../../model';
import { useSurroundings } from '../context';
import { count, duration, plural, rate } from '../format';
import { Card, Facts, Missing, Page, Tabs } from '../parts/layout';
import { Amount, Badge, Sparkline, Time, Troubles } from '../parts/marks';
import { hrefOf, to } from '../route';
import { stateOf, troublesOfFunction, troublesOfQueue } from '../troubles';

const PARENT = ['Functions', '#/functions'] as const;

export function FunctionPage(): JSX.Element {
  const { app, route } = useSurroundings();
  const view = app.function({ name: route.path[1], namespace: route.query.ns, kind: route.query.kind });
  if (!view) return <Missing what={`function "${route.path[1]}"`} parent={PARENT} />;
  const isWorkflow = app.workflow(view) !== undefined;
  const isCalling = route.query.tab === 'call' && !isWorkflow;
  const troubles = [
    ...troublesOfFunction(app, view),
    ...app.queuesOf(view).flatMap((one) => troublesOfQueue(app, one)),
  ];
  const tabs = [
    { label: 'Logs', href: to.function(view), isCurrent: !isCalling },
    isWorkflow
      ? { label: 'Runs', href: hrefOf(['runs'], { workflow: app.labelOf(view) }), isCurrent: false }
      : { label: view.kind === 'job' ? 'Run' : 'Call', href: to.function(view, { tab: 'call' }), isCurrent: isCalling },
  ];
  return (
    <Page title={app.labelOf(view)} parent={PARENT} badges={<Badge {...stateOf(app, view)} />}>
      <Troubles troubles={troubles} />
      <div class="split">
        <Card fills>
          <Tabs label="Function" tabs={tabs} />
          {!isCalling && <Logs key={route.query.previous} view={view} />}
          <div class="pane" hidden={!isCalling}>
            <CallForm target={view} />
          </div>
        </Card>
        <div class="side">
          <Calls view={view} />
          <About view={view} />
          <Neighbours of={view} />
        </div>
      </div>
    </Page>
  );
}

function Calls({ view: { traffic } }: { view: FunctionView }): JSX.Element | null {
  const { mode } = useSurroundings().session;
  if (!traffic) return null;
  const { recent, total, history } = traffic;
  return (
    <Card title="Calls">
      {history.length > 0 && (
        <figure class="chart">
          <Sparkline history={history} />
          <figcaption>
            <span>5 min ago</span>
            <span>now</span>
          </figcaption>
        </figure>
      )}
      <Facts
        facts={{
          Rate: recent && rate(recent.callsPerSecond),
          'Last minute': recent && (
            <>
              {plural(recent.calls, 'call')}, <Amount value={recent.errors} tone="bad" /> failed
            </>
          ),
          Mean: recent?.meanMs !== undefined && duration(recent.meanMs),
          [mode === 'dev' ? 'Since start' : 'These pods']:
            `${plural(total.calls, 'call')}, ${count(total.errors)} failed`,
        }}
      />
    </Card>
  );
}

function About({ view }: { view: FunctionView }): JSX.Element {
  const { kind, namespace, runtime, image, replicas, autoscaler, restarts, lastRun, urls } = view;
  return (
    <Card title="About">
      <Facts
        facts={{
          Runtime: kind === 'job' ? `${runtime} job` : runtime,
          Namespace: namespace,
          Pods: replicas && `${replicas.ready} of ${replicas.wanted} ready`,
          Scaling: autoscaler && `${autoscaler.kind}, ${autoscaler.min} to ${autoscaler.max ?? 'any number'}`,
          Restarts: restarts || undefined,
          'Last run': lastRun && (
            <>
              {lastRun.status}, <Time time={lastRun.time} />
            </>
          ),
          Image: image && <code>{image}</code>,
          Address: urls.length > 0 && urls.map((url) => <code class="line">{url}</code>),
        }}
      />
    </Card>
  );
}
