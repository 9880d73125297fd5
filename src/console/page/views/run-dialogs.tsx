import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Ref, RunRef } from '../../model';
import { useSurroundings } from '../context';
import { isJson } from '../format';
import { Dialog } from '../parts/dialog';
import { Action, Banner } from '../parts/marks';
import { to } from '../route';

export function StartDialog({ first, onClose }: { first: Ref; onClose: () => void }): JSX.Element {
  const { app, act } = useSurroundings();
  const { workflows } = app.overview;
  const [label, setLabel] = useState(app.labelOf(first));
  const [id, setId] = useState('');
  const start = async (dataJson: string | undefined): Promise<void> => {
    const workflow = app.storeOf(workflows.find((one) => app.labelOf(one) === label) ?? first);
    const started = await act(
      'startRun',
      { workflow, id: id || undefined, dataJson },
      { verb: 'Start', done: ({ isNew }) => (isNew ? 'Started the run.' : 'A run has this id already. Here it is.') },
    );
    if (started) location.hash = to.run(workflow, started.id);
  };
  return (
    <DataDialog title="Start a run" verb="Start" onSend={start} onClose={onClose}>
      <label>
        Workflow
        <select value={label} onChange={({ currentTarget }) => setLabel(currentTarget.value)}>
          {workflows.map((one) => (
            <option>{app.labelOf(one)}</option>
          ))}
        </select>
      </label>
      <label>
        Id
        <input value={id} placeholder="A random one" onInput={({ currentTarget }) => setId(currentTarget.value)} />
      </label>
    </DataDialog>
  );
}

interface SignalDialogProps {
  readonly run: RunRef;
  /** The signals that it waits for. */
  readonly awaited: readonly string[];
  readonly onSent: () => void;
  readonly onClose: () => void;
}

export function SignalDialog({ run, awaited, onSent, onClose }: SignalDialogProps): JSX.Element {
  const { act } = useSurroundings();
  const [name, setName] = useState(awaited[0] ?? '');
  const signal = async (dataJson: string | undefined): Promise<void> => {
    await act('signalRun', { ...run, name, dataJson }, { verb: 'Send', done: () => `Sent the signal "${name}".` });
    onSent();
  };
  return (
    <DataDialog title="Send a signal" verb="Send" onSend={signal} onClose={onClose}>
      <label>
        Name
        <input required list="awaited" value={name} onInput={({ currentTarget }) => setName(currentTarget.value)} />
      </label>
      <datalist id="awaited">
        {awaited.map((one) => (
          <option value={one} />
        ))}
      </datalist>
    </DataDialog>
  );
}

interface DataDialogProps {
  readonly title: string;
  readonly verb: string;
  readonly onSend: (dataJson: string | undefined) => Promise<void>;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

function DataDialog({ title, verb, onSend, onClose, children }: DataDialogProps): JSX.Element {
  const { session } = useSurroundings();
  const [data, setData] = useState('');
  const [isRefused, setRefused] = useState(false);
  const isValid = data.trim() === '' || isJson(data);
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!isValid) return setRefused(true);
    onClose();
    return void onSend(data.trim() || undefined);
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <form class="form" onSubmit={submit}>
        {children}
        <label>
          Data, as JSON
          <textarea
            rows={5}
            spellcheck={false}
            value={data}
            onInput={({ currentTarget }) => setData(currentTarget.value)}
          />
        </label>
        {isRefused && !isValid && <Banner tone="bad">This is not JSON. A plain text needs its quotes.</Banner>}
        <footer>
          {session.mode === 'cluster' && <small>On the context {session.name}</small>}
          <button type="button" onClick={onClose}>
            Go back
          </button>
          <Action look="primary">{verb}</Action>
        </footer>
      </form>
    </Dialog>
  );
}
