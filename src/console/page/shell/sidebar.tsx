import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Popup } from './keyboard';
import { sectionsOf } from './sections';
import { currentTheme, switchTheme } from './theme';
import type { Session } from '../../model';
import type { AppIndex } from '../app-index';
import { compact } from '../format';
import { Icon } from '../parts/icon';
import { stateOf } from '../troubles';

interface SidebarProps {
  readonly session: Session;
  readonly app?: AppIndex;
  readonly current: string;
  readonly open: (popup: Popup) => void;
}

export function Sidebar({ session, app, current, open }: SidebarProps): JSX.Element {
  const [theme, setTheme] = useState(currentTheme);
  const alarms = app ? alarmsOf(app) : {};
  const namespaces = [...new Set(app?.overview.functions.map(({ namespace }) => namespace))].filter(Boolean);
  return (
    <aside class="sidebar">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" />
        cdk8s-fn
      </a>
      <div class="where" title={session.server}>
        <small>{session.mode === 'dev' ? 'On this machine' : 'Context'}</small>
        <strong>{session.name}</strong>
        {session.mode === 'cluster' && <small>{namespaces.join(', ')}</small>}
        {session.readOnly && (
          <small title={session.readOnly}>
            <Icon name="lock" /> Read-only
          </small>
        )}
      </div>
      <nav aria-label="Views">
        {sectionsOf(session).map(({ path, label, icon }) => (
          <a key={path} href={`#/${path}`} aria-current={path === current ? 'page' : undefined}>
            <Icon name={icon} />
            <span>{label}</span>
            {alarms[path] > 0 && <span class="count bad">{compact(alarms[path])}</span>}
          </a>
        ))}
      </nav>
      <footer>
        <button type="button" class="quiet" onClick={() => open('palette')}>
          <Icon name="search" /> Go to <kbd>Ctrl K</kbd>
        </button>
        <button type="button" class="quiet" onClick={() => open('keys')}>
          <Icon name="keys" /> Keyboard <kbd>?</kbd>
        </button>
        <button type="button" class="quiet" onClick={() => setTheme(switchTheme())}>
          <Icon name="theme" /> Theme: {theme}
        </button>
      </footer>
    </aside>
  );
}

/** How much is wrong in each section. */
function alarmsOf(app: AppIndex): Record<string, number> {
  const { functions, triggers, queues, workflows } = app.overview;
  return {
    functions: functions.filter((one) => stateOf(app, one).tone === 'bad').length,
    triggers: triggers.filter(({ ready }) => !ready).length,
    runs: workflows.reduce((sum, { runs }) => sum + (runs?.paused ?? 0), 0),
    queues: queues.reduce((sum, { deadLetters }) => sum + deadLetters, 0),
  };
}
