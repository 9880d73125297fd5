import type { JSX } from 'preact';
import { OUTCOMES } from './journeys';
import { printable } from '../../../rules/printable';
import type { Journey, Leg } from '../../model';
import { useSurroundings } from '../context';
import { clock, duration, plural } from '../format';
import { Card, Facts, Page, Pending } from '../parts/layout';
import { LogLine } from '../parts/log-line';
import { Badge, Banner, StatusCode } from '../parts/marks';
import { type Bar, type Lane, Waterfall } from '../parts/waterfall';
import { to as routes } from '../route';
import { useLoaded } from '../use-loaded';

const PARENT = ['Requests', '#/requests'] as const;
const ROLES = {
  request: '',
  event: '',
  reply: 'reply ',
  'dead-letter': 'dead letter ',
  job: 'job for ',
  call: 'call ',
  run: '',
  step: 'step ',
};

export function JourneyPage(): JSX.Element {
  const { route, everyMs } = useSurroundings();
  const loaded = useLoaded('journey', { id: route.path[1] }, { everyMs });
  const journey = loaded.value;
  if (!journey) {
    return (
      <Page title="Request" parent={PARENT}>
        <Card fills>
          <Pending {...loaded} />
        </Card>
      </Page>
    );
  }
  const { title, outcome, startedAt, durationMs, legs, logs, dropped } = journey;
  return (
    <Page
      title={printable(title)}
      parent={PARENT}
      badges={<Badge {...OUTCOMES[outcome]} />}
      actions={<span class="faint">{clock(startedAt)}</span>}
    >
      {dropped > 0 && <Banner tone="warn">It went on with {plural(dropped, 'more step')}, which are not kept.</Banner>}
      <Card title="Its way through the app">
        <Waterfall
          start={startedAt}
          end={startedAt + durationMs}
          lanes={legs.map((leg, index) => laneOf(journey, leg, index))}
        />
      </Card>
      {logs.length > 0 && (
        <Card title="Its log lines">
          <div class="log">
            {logs.map((row) => (
              <LogLine row={row} showsOrigin />
            ))}
          </div>
        </Card>
      )}
    </Page>
  );
}

function laneOf(journey: Journey, leg: Leg, index: number): Lane {
  const { depth, to, role, what, tries, outcome, startedAt } = leg;
  const last = tries.at(-1);
  const end = outcome === 'running' ? journey.startedAt + journey.durationMs : last!.endedAt;
  const works = tries.map((one): Bar => ({
    from: one.startedAt,
    until: one.endedAt,
    tone: one.isFailed ? 'bad' : 'busy',
  }));
  return {
    key: `${index} ${startedAt}`,
    depth,
    label: (
      <>
        <strong>{to ?? 'gateway'}</strong> <small>{printable(ROLES[role] + what)}</small>
      </>
    ),
    result: (
      <>
        {last?.status === undefined || outcome === 'running' ? (
          <Badge {...OUTCOMES[outcome]} />
        ) : (
          <StatusCode status={last.status} />
        )}
        {tries.length > 1 && <small> ×{tries.length}</small>}
      </>
    ),
    bars: [{ from: startedAt, until: end, tone: 'idle', isWait: true }, ...works],
    details: () => <LegFacts leg={leg} />,
  };
}

function LegFacts({ leg: { from, trigger, eventId, tries, run } }: { leg: Leg }): JSX.Element {
  const ofTries = tries.map(({ startedAt, endedAt, status, problem }, index) => [
    `Try ${index + 1}`,
    printable([clock(startedAt), duration(endedAt - startedAt), status, problem].filter(Boolean).join(' · ')),
  ]);
  const event = eventId && <code>{printable(eventId)}</code>;
  return (
    <Facts
      facts={{
        From: from ?? 'outside',
        Trigger: trigger,
        'Event id': event,
        Run: run && <a href={routes.run({ name: run.workflow }, run.id)}>See its whole timeline</a>,
        ...Object.fromEntries(ofTries),
      }}
    />
  );
}
