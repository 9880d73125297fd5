import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { Icon, type IconName } from './icon';
import { useSurroundings } from '../context';
import { setQuery } from '../route';
import type { Tone } from '../troubles';

interface PageProps {
  readonly title: string;
  /** The list that it is one of. */
  readonly parent?: readonly [label: string, href: string];
  readonly badges?: ComponentChildren;
  readonly actions?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Page({ title, parent, badges, actions, children }: PageProps): JSX.Element {
  const { session } = useSurroundings();
  useEffect(() => void (document.title = `${title} · ${session.name} · cdk8s-fn`), [title]);
  return (
    <>
      <header class="page-head">
        {parent && (
          <>
            <a class="parent" href={parent[1]}>
              {parent[0]}
            </a>
            <Icon name="next" />
          </>
        )}
        <h1 title={title}>{title}</h1>
        {badges}
        <div class="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

interface CardProps {
  readonly title?: string;
  readonly actions?: ComponentChildren;
  /** Whether it takes the height that the page has left. */
  readonly fills?: boolean;
  readonly children: ComponentChildren;
}

export function Card({ title, actions, fills, children }: CardProps): JSX.Element {
  return (
    <section class={fills ? 'card fills' : 'card'} aria-label={title}>
      {title && (
        <header class="bar">
          <h2>{title}</h2>
          <div class="actions">{actions}</div>
        </header>
      )}
      {children}
    </section>
  );
}

export interface Tab {
  readonly label: string;
  readonly href: string;
  readonly isCurrent: boolean;
  readonly count?: string;
  readonly tone?: Tone;
}

export function Tabs({ label, tabs }: { label: string; tabs: readonly Tab[] }): JSX.Element {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.label} href={tab.href} aria-current={tab.isCurrent ? 'page' : undefined}>
          {tab.label} {tab.count !== undefined && <span class={`count ${tab.tone ?? ''}`}>{tab.count}</span>}
        </a>
      ))}
    </nav>
  );
}

/** A fact with no value is left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value !== undefined && value !== false && value !== '')
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Its text is the `q` of the address. */
export function Filter({ label }: { label: string }): JSX.Element {
  const { route } = useSurroundings();
  return (
    <label class="filter">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={route.query.q ?? ''}
        onInput={({ currentTarget }) => setQuery({ q: currentTarget.value })}
      />
      <kbd>/</kbd>
    </label>
  );
}

/** A switch whose state is one field of the address. */
export function Toggle({ field, label }: { field: string; label: string }): JSX.Element {
  const isOn = useSurroundings().route.query[field] !== undefined;
  return (
    <button type="button" aria-pressed={isOn} onClick={() => setQuery({ [field]: isOn ? undefined : '1' })}>
      {label}
    </button>
  );
}

interface EmptyProps {
  readonly icon: IconName;
  readonly title: string;
  readonly isError?: boolean;
  readonly children?: ComponentChildren;
}

export function Empty({ icon, title, isError, children }: EmptyProps): JSX.Element {
  return (
    <div class={isError ? 'empty bad' : 'empty'} role={isError ? 'alert' : undefined}>
      <Icon name={icon} />
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/** What stands in for something that has not been read. */
export function Pending({ error, reload }: { error?: string; reload?: () => void }): JSX.Element {
  if (error === undefined) return <div class="empty loading" role="status" aria-label="Loading" />;
  return (
    <Empty icon="alert" title="This cannot be shown" isError>
      {error}
      {reload && (
        <button type="button" onClick={reload}>
          Try again
        </button>
      )}
    </Empty>
  );
}

export function Missing({ what, parent }: { what: string; parent?: PageProps['parent'] }): JSX.Element {
  return (
    <Page title="Not found" parent={parent}>
      <Card fills>
        <Empty icon="search" title={`There is no ${what}`}>
          It may have left the app, or the address may be of another one. <a href="#/">See the whole app.</a>
        </Empty>
      </Card>
    </Page>
  );
}
