import type { JSX } from 'preact';
import { CallForm } from './call-form';
import { Neighbours } from './neighbours';
import { useSurroundings } from '../context';
import { Card, Facts, Missing, Page } from '../parts/layout';
import { Badge, Troubles } from '../parts/marks';
import { to } from '../route';
import { readinessOf, unready } from '../troubles';

const PARENT = ['Overview', '#/'] as const;

/** A channel, a broker or a sequence. */
export function HubPage(): JSX.Element {
  const { app, route } = useSurroundings();
  const { ns: namespace, kind = 'channel' } = route.query;
  const hub = app.hub({ name: route.path[1], namespace, kind });
  if (!hub) return <Missing what={`${kind} "${route.path[1]}"`} parent={PARENT} />;
  return (
    <Page title={app.labelOf(hub)} parent={PARENT} badges={<Badge {...readinessOf(hub)} />}>
      <Troubles troubles={unready(hub, hub.name, to.hub(hub))} />
      <div class="split">
        <Card title="Send an event" fills>
          <div class="pane">
            <CallForm target={hub} />
          </div>
        </Card>
        <div class="side">
          <Card title="About">
            <Facts facts={{ Kind: hub.kind, Namespace: hub.namespace, Address: hub.url && <code>{hub.url}</code> }} />
          </Card>
          <Neighbours of={hub} />
        </div>
      </div>
    </Page>
  );
}
