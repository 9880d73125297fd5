import type { JSX } from 'preact';
import type { Revision } from '../../../runner';
import { count } from '../format';
import { Card, Empty, Page, Pending } from '../parts/layout';
import { Badge, Time } from '../parts/marks';
import { Table } from '../parts/table';
import type { State } from '../troubles';
import { useLoaded } from '../use-loaded';

const STATES: Readonly<Record<Revision['status'], State>> = {
  applying: { tone: 'busy', word: 'Applying' },
  succeeded: { tone: 'good', word: 'Succeeded' },
  failed: { tone: 'bad', word: 'Failed' },
  interrupted: { tone: 'warn', word: 'Interrupted' },
};
const REST_MS = 10_000;

export function ReleasesPage(): JSX.Element {
  const releases = useLoaded('history', {}, { everyMs: REST_MS });
  return (
    <Page title="Releases">
      {!releases.value?.length && (
        <Card fills>
          {releases.value ? (
            <Empty icon="history" title="There is no release here">
              "cdk8s-fn apply" keeps a history. An app that another tool applies has that tool's.
            </Empty>
          ) : (
            <Pending {...releases} />
          )}
        </Card>
      )}
      {releases.value?.map(({ name, namespace, revisions }) => (
        <Card key={`${namespace}/${name}`} title={name} actions={<small>in {namespace}</small>}>
          <Table
            label={`Revisions of ${name}`}
            rows={revisions.toReversed()}
            keyOf={({ number }) => String(number)}
            columns={[
              { title: 'Revision', cell: ({ number }) => <strong>{number}</strong> },
              {
                title: 'Result',
                cell: ({ status }) => <Badge {...(STATES[status] ?? { tone: 'idle', word: status })} />,
              },
              { title: 'When', cell: ({ time }) => <Time time={time} /> },
              { title: 'User', cell: ({ user }) => user },
              { title: 'Commit', cell: ({ commit = '–' }) => <code>{commit}</code> },
              { title: 'Objects', look: 'number', cell: ({ objects }) => count(objects) },
              { title: 'Note', look: 'wide', cell: (revision) => <span class="wraps">{noteOf(revision)}</span> },
            ]}
          />
        </Card>
      ))}
    </Page>
  );
}

function noteOf({ rollbackTo, canary, error }: Revision): string {
  const notes = [
    rollbackTo && `Rollback to ${rollbackTo}`,
    canary && `Canary of ${canary.trigger} to ${canary.to}`,
    error,
  ];
  return notes.filter(Boolean).join(': ');
}
