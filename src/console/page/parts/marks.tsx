import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Icon, type IconName } from './icon';
import { indentJson } from '../../../rules/indent-json';
import { printable } from '../../../rules/printable';
import type { Traffic } from '../../model';
import { useSurroundings } from '../context';
import { count, isJson, relative } from '../format';
import type { State, Tone, Trouble } from '../troubles';

const TROUBLES_SHOWN = 4;

export function Badge({ tone, word }: State): JSX.Element {
  return <span class={`badge ${tone}`}>{word}</span>;
}

export function StatusCode({ status }: { status?: number }): JSX.Element | null {
  if (status === undefined) return null;
  return <span class={`code-badge ${status < 400 ? 'good' : status < 500 ? 'warn' : 'bad'}`}>{status}</span>;
}

/** Zero recedes, so that the others stand out. */
export function Amount({ value, tone }: { value?: number; tone?: Tone }): JSX.Element {
  return <span class={value ? `amount ${tone ?? ''}` : 'faint'}>{value === undefined ? '–' : count(value)}</span>;
}

export function Time({ time }: { time: string | number }): JSX.Element {
  return (
    <time dateTime={new Date(time).toISOString()} title={new Date(time).toLocaleString()}>
      {relative(time)}
    </time>
  );
}

/** Text from the app. JSON is laid out without being parsed, so no number is rounded. */
export function Code({ text, tone }: { text: string; tone?: Tone }): JSX.Element {
  const [copied, setCopied] = useState<string>();
  return (
    <div class={`code ${tone ?? ''}`}>
      <pre tabIndex={0}>{printable(isJson(text) ? indentJson(text) : text)}</pre>
      <button type="button" onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}>
        {copied === text ? 'Copied' : 'Copy'}
      </button>
    </div>
  );
}

/** Calls as bars, with the errors at their feet. */
export function Sparkline({ history }: Pick<Traffic, 'history'>): JSX.Element {
  const most = Math.max(1, ...history.map(([calls]) => calls));
  const bars = (pick: 0 | 1): string =>
    history.map((part, index) => (part[pick] ? `M${index + 0.5} 10V${9 - (9 * part[pick]) / most}` : '')).join('');
  return (
    <svg class="sparkline" viewBox={`0 0 ${history.length || 1} 10`} preserveAspectRatio="none" aria-hidden="true">
      <path d={bars(0)} />
      <path class="errors" d={bars(1)} />
    </svg>
  );
}

interface BannerProps {
  readonly tone: Tone;
  readonly icon?: IconName;
  readonly children: ComponentChildren;
}

export function Banner({ tone, icon = 'alert', children }: BannerProps): JSX.Element {
  return (
    <div class={`banner ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon name={icon} />
      <div>{children}</div>
    </div>
  );
}

export function Troubles({ troubles }: { troubles: readonly Trouble[] }): JSX.Element | null {
  const [showsAll, setShowsAll] = useState(false);
  if (troubles.length === 0) return null;
  return (
    <section class="card troubles" aria-label="Needs attention">
      {troubles.slice(0, showsAll ? undefined : TROUBLES_SHOWN).map(({ tone, subject, text, href }) => (
        <a class={tone} href={href} data-row>
          <Icon name="alert" />
          <strong>{subject}</strong>
          <span>{printable(text)}</span>
          <Icon name="next" />
        </a>
      ))}
      {troubles.length > TROUBLES_SHOWN && (
        <button type="button" class="quiet" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show ${count(troubles.length - TROUBLES_SHOWN)} more`}
        </button>
      )}
    </section>
  );
}

interface ActionProps {
  readonly look?: 'primary' | 'danger';
  readonly disabled?: boolean;
  /** Without it, the button submits its form. */
  readonly onClick?: () => unknown;
  readonly children: ComponentChildren;
}

/** A button that calls or changes something. It cannot be pressed again until that is done. */
export function Action({ look, disabled, onClick, children }: ActionProps): JSX.Element {
  const { readOnly } = useSurroundings().session;
  const [isBusy, setBusy] = useState(false);
  const press = async (): Promise<void> => {
    if (isBusy) return;
    setBusy(true);
    await Promise.resolve(onClick!()).finally(() => setBusy(false));
  };
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={look}
      title={readOnly}
      disabled={disabled || readOnly !== undefined}
      aria-busy={isBusy}
      onClick={onClick && press}
    >
      {children}
    </button>
  );
}
