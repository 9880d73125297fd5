import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Change, Session } from '../../model';
import { send } from '../client';
import type { Act } from '../context';
import { Dialog } from '../parts/dialog';
import { Icon } from '../parts/icon';

interface Question {
  readonly text: string;
  readonly verb: string;
  readonly destroys?: boolean;
  readonly answer: (isAgreed: boolean) => void;
}

interface Notice {
  readonly tone: 'good' | 'warn' | 'bad';
  readonly text: string;
}

const NOTICE_MS = 5000;

/** Gives `act`, and the question and the notices that it shows. */
export function useChanges(session: Session, onChange: () => void): [Act, JSX.Element] {
  const [question, setQuestion] = useState<Question>();
  const [notices, setNotices] = useState<readonly Notice[]>([]);
  const dismiss = (notice: Notice): void => setNotices((all) => all.filter((one) => one !== notice));
  const tell = (notice: Notice): void => {
    setNotices((all) => [...all.filter(({ tone }) => tone !== 'good' || notice.tone === 'warn').slice(-2), notice]);
    if (notice.tone === 'good') setTimeout(() => dismiss(notice), NOTICE_MS);
  };
  const confirm = (asked: Omit<Question, 'answer'>): Promise<boolean> =>
    new Promise<boolean>((answer) => setQuestion({ ...asked, answer })).finally(() => setQuestion(undefined));

  const act: Act = async (name, request, { verb, destroys, done }) => {
    try {
      let answer = await send(name, request);
      if (answer.question !== undefined) {
        if (!(await confirm({ text: answer.question, verb, destroys }))) return undefined;
        answer = await send(name, request, { isConfirmed: true });
      }
      if (answer.question !== undefined) return undefined;
      const { status, warnings = [] } = (answer.result ?? {}) as Partial<Change>;
      tell({ tone: 'good', text: status === 'unchanged' ? 'Nothing was changed.' : done(answer.result) });
      for (const text of warnings) tell({ tone: 'warn', text });
      onChange();
      return answer.result as never;
    } catch (error) {
      tell({ tone: 'bad', text: (error as Error).message });
      return undefined;
    }
  };
  const shown = (
    <>
      {question && <Confirmation question={question} session={session} />}
      <div class="notices" role="status">
        {notices.map((notice) => (
          <div class={`notice ${notice.tone}`}>
            <Icon name={notice.tone === 'good' ? 'check' : 'alert'} />
            <span>{notice.text}</span>
            <button type="button" class="quiet" aria-label="Dismiss" onClick={() => dismiss(notice)}>
              <Icon name="close" />
            </button>
          </div>
        ))}
      </div>
    </>
  );
  return [act, shown];
}

/** The focus starts on the button that changes nothing. */
function Confirmation({ question, session }: { question: Question; session: Session }): JSX.Element {
  const { text, verb, destroys, answer } = question;
  return (
    <Dialog title={`${text}?`} onClose={() => answer(false)}>
      <p class="context">
        {session.mode === 'dev' ? 'Under dev, in ' : 'On the context '}
        <strong>{session.name}</strong>
        {session.server && <small>{session.server}</small>}
      </p>
      {destroys && <p>This cannot be undone.</p>}
      <footer>
        <button type="button" onClick={() => answer(false)}>
          Go back
        </button>
        <button type="button" class={destroys ? 'primary danger' : 'primary'} onClick={() => answer(true)}>
          {verb}
        </button>
      </footer>
    </Dialog>
  );
}
