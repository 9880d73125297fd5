import type { JSX } from 'preact';
import { useErrorBoundary, useMemo, useState } from 'preact/hooks';
import { useChanges } from './changes';
import { KeysDialog, type Popup, useKeyboard } from './keyboard';
import { Palette } from './palette';
import { sectionsOf } from './sections';
import { Sidebar } from './sidebar';
import type { Session } from '../../model';
import { AppIndex } from '../app-index';
import { SurroundingsContext, useSurroundings } from '../context';
import { Missing, Pending } from '../parts/layout';
import { Banner } from '../parts/marks';
import { useRoute } from '../route';
import { useLoaded } from '../use-loaded';
import { FunctionPage } from '../views/function';
import { FunctionsPage } from '../views/functions';
import { HubPage } from '../views/hub';
import { JourneyPage } from '../views/journey';
import { JourneysPage } from '../views/journeys';
import { OverviewPage } from '../views/overview';
import { QueuePage } from '../views/queue';
import { QueuesPage } from '../views/queues';
import { ReleasesPage } from '../views/releases';
import { RunPage } from '../views/run';
import { RunsPage } from '../views/runs';
import { TriggerPage } from '../views/trigger';
import { TriggersPage } from '../views/triggers';

type View = () => JSX.Element;

/** By the first part of the path: the view for each length of the rest. */
const VIEWS: ReadonlyMap<string, readonly (View | undefined)[]> = new Map([
  ['', [OverviewPage]],
  ['functions', [FunctionsPage, FunctionPage]],
  ['hubs', [undefined, HubPage]],
  ['triggers', [TriggersPage, TriggerPage]],
  ['queues', [QueuesPage, QueuePage]],
  ['runs', [RunsPage, undefined, RunPage]],
  ['requests', [JourneysPage, JourneyPage]],
  ['releases', [ReleasesPage]],
]);
const EVERY_MS = { dev: 1000, cluster: 2000 };

export function App(): JSX.Element {
  const session = useLoaded('session', {});
  return session.value ? <Shell session={session.value} /> : <Pending {...session} />;
}

function Shell({ session }: { session: Session }): JSX.Element {
  const route = useRoute();
  const everyMs = EVERY_MS[session.mode];
  const overview = useLoaded('overview', {}, { everyMs });
  const app = useMemo(() => overview.value && new AppIndex(overview.value), [overview.value]);
  const [act, changes] = useChanges(session, overview.reload);
  const [popup, open] = useState<Popup>();
  const sections = sectionsOf(session);
  const close = (): void => open(undefined);
  useKeyboard(sections, open);
  const { ns, kind } = route.query;
  return (
    <div class="shell">
      <Sidebar session={session} app={app} current={route.path[0] ?? ''} open={open} />
      <main>
        {app && overview.error && <Banner tone="bad">{overview.error} This is the last that was read.</Banner>}
        {route.path.length === 0 && app?.overview.warnings.map((warning) => <Banner tone="warn">{warning}</Banner>)}
        {app ? (
          <SurroundingsContext.Provider value={{ session, app, route, act, everyMs }}>
            <CurrentView key={JSON.stringify([route.path, ns, kind])} />
          </SurroundingsContext.Provider>
        ) : (
          <Pending {...overview} />
        )}
      </main>
      {changes}
      {popup === 'keys' && <KeysDialog sections={sections} onClose={close} />}
      {popup === 'palette' && app && <Palette app={app} sections={sections} onClose={close} />}
    </div>
  );
}

function CurrentView(): JSX.Element {
  const [section = '', ...rest] = useSurroundings().route.path;
  const [error, retry] = useErrorBoundary((thrown) => reportError(thrown));
  if (error) return <Pending error={`This is a bug in cdk8s-fn. Please report it. ${error}`} reload={retry} />;
  const Shown = VIEWS.get(section)?.[rest.length];
  return Shown ? <Shown /> : <Missing what="such view" />;
}
