import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { SignalDialog } from './run-dialogs';
import { RunTimeline } from './run-timeline';
import { RUN_STATES, endOf, isOpen, noteOn } from './runs';
import { printable } from '../../../rules/printable';
import type { Run } from '../../../runner';
import type { RunRef } from '../../model';
import { useSurroundings } from '../context';
import { duration } from '../format';
import { Card, Facts, Page, Pending } from '../parts/layout';
import { Action, Badge, Banner, Code, Time } from '../parts/marks';
import { to } from '../route';
import { useLoaded } from '../use-loaded';

const PARENT = ['Runs', '#/runs'] as const;

export function RunPage(): JSX.Element {
  const { route, everyMs } = useSurroundings();
  const [, name, id] = route.path;
  const ref = { workflow: { name, namespace: route.query.ns ?? '' }, id };
  const loaded = useLoaded('run', ref, { everyMs });
  const run = loaded.value;
  if (!run) {
    return (
      <Page title={printable(id)} parent={PARENT}>
        <Card fills>
          <Pending {...loaded} />
        </Card>
      </Page>
    );
  }
  const note = printable(noteOn(run));
  const data = textOf(run.dataBase64);
  return (
    <Page
      title={printable(id)}
      parent={PARENT}
      badges={<Badge {...RUN_STATES[run.status]} />}
      actions={<Actions run={run} runRef={ref} onChange={loaded.reload} />}
    >
      {loaded.error && <Banner tone="bad">{loaded.error}</Banner>}
      {note && (
        <Banner tone={RUN_STATES[run.status].tone} icon={run.error ? 'alert' : 'clock'}>
          {note}
        </Banner>
      )}
      <Card title="Timeline">
        <RunTimeline run={run} />
      </Card>
      <div class="columns">
        <About run={run} runRef={ref} />
        {Object.entries({ Data: data, Result: run.resultJson, Error: run.error?.stack }).map(
          ([title, text]) =>
            text && (
              <Card key={title} title={title}>
                <div class="stack">
                  <Code text={text} tone={title === 'Error' ? 'bad' : undefined} />
                </div>
              </Card>
            ),
        )}
      </div>
    </Page>
  );
}

function Actions({ run, runRef, onChange }: { run: Run; runRef: RunRef; onChange: () => void }): JSX.Element {
  const { act } = useSurroundings();
  const [isSignalling, setSignalling] = useState(false);
  const awaited = run.steps
    .filter(({ kind, status }) => kind === 'signal' && status === 'waiting')
    .map(({ name, signal = name }) => signal);
  const retry = (): Promise<void> =>
    act('retryRun', runRef, { verb: 'Retry', done: () => 'The run goes on.' }).then(onChange);
  const cancel = (force?: boolean): Promise<void> =>
    act(
      'cancelRun',
      { ...runRef, force },
      {
        verb: 'Cancel the run',
        destroys: true,
        done: () => (force ? 'Ended the run.' : 'Asked the run to undo its steps and end.'),
      },
    ).then(onChange);
  return (
    <>
      {(run.status === 'paused' || run.status === 'failed') && (
        <Action look="primary" onClick={retry}>
          Retry
        </Action>
      )}
      {isOpen(run) && (
        <>
          <Action
            look={awaited.length > 0 && run.status !== 'paused' ? 'primary' : undefined}
            onClick={() => setSignalling(true)}
          >
            Signal…
          </Action>
          <Action look="danger" onClick={() => cancel()}>
            Cancel
          </Action>
        </>
      )}
      {run.status === 'paused' && (
        <Action look="danger" onClick={() => cancel(true)}>
          Cancel with no undo
        </Action>
      )}
      {isSignalling && (
        <SignalDialog run={runRef} awaited={awaited} onSent={onChange} onClose={() => setSignalling(false)} />
      )}
    </>
  );
}

function About({ run, runRef }: { run: Run; runRef: RunRef }): JSX.Element {
  const { id, workflow, namespace, version, startedAt, parent, event } = run;
  const node = useSurroundings().app.workflowStoredAs(runRef.workflow);
  return (
    <Card title="About">
      <Facts
        facts={{
          Workflow: `${workflow}, version ${version}`,
          Started: <Time time={startedAt} />,
          [isOpen(run) ? 'Open for' : 'Took']: duration(endOf(run) - Date.parse(startedAt)),
          Event: <code>{printable(event.type)}</code>,
          Parent: parent && (
            <a href={to.run({ name: parent.workflow, namespace }, parent.id)}>{printable(parent.id)}</a>
          ),
          Log: node && <a href={to.function(node, { q: id })}>The lines of this run</a>,
        }}
      />
    </Card>
  );
}

function textOf(base64: string): string {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return `${bytes.length} bytes that are not text`;
  }
}
