import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Section } from './sections';
import type { AppIndex } from '../app-index';
import { matches } from '../format';
import { Dialog } from '../parts/dialog';
import { Icon, type IconName, iconOf } from '../parts/icon';
import { to } from '../route';

interface Place {
  readonly label: string;
  readonly kind: string;
  readonly icon: IconName;
  readonly href: string;
}

interface PaletteProps {
  readonly app: AppIndex;
  readonly sections: readonly Section[];
  readonly onClose: () => void;
}

const SHOWN = 9;

/** Finds any part of the app by its name. */
export function Palette({ app, sections, onClose }: PaletteProps): JSX.Element {
  const [text, setText] = useState('');
  const [chosen, setChosen] = useState(0);
  const rankOf = ({ label }: Place): number =>
    text ? label.toLowerCase().indexOf(text.toLowerCase()) + label.length / 100 : 0;
  const found = placesOf(app, sections)
    .filter(({ label }) => matches(text, label))
    .sort((a, b) => rankOf(a) - rankOf(b))
    .slice(0, SHOWN);
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      setChosen((chosen + step + found.length) % found.length || 0);
    } else if (event.key === 'Enter' && found[chosen]) {
      location.hash = found[chosen].href;
      onClose();
    } else {
      return;
    }
    event.preventDefault();
  };
  const onInput = (value: string): void => {
    setText(value);
    setChosen(0);
  };
  return (
    <Dialog title="Go to" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Name"
        aria-expanded
        aria-controls="places"
        aria-activedescendant={`place-${chosen}`}
        placeholder="A function, a trigger or a queue"
        value={text}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="places" id="places" role="listbox">
        {found.map(({ label, kind, icon, href }, index) => (
          <a id={`place-${index}`} role="option" aria-selected={index === chosen} href={href} onClick={onClose}>
            <Icon name={icon} />
            {label}
            <small>{kind}</small>
          </a>
        ))}
        {found.length === 0 && <p class="faint">Nothing has this name.</p>}
      </div>
    </Dialog>
  );
}

function placesOf(app: AppIndex, sections: readonly Section[]): Place[] {
  const { functions, hubs, triggers, queues } = app.overview;
  const place = (named: { name: string }, kind: string, icon: IconName, href: string): Place => {
    return { label: app.labelOf(named), kind, icon, href };
  };
  return [
    ...sections.map(({ label, icon, path }) => ({ label, icon, kind: 'view', href: `#/${path}` })),
    ...functions.map((one) => place(one, one.kind, iconOf(one.kind), to.function(one))),
    ...hubs.map((one) => place(one, one.kind, 'hub', to.hub(one))),
    ...queues.map((one) => place(one, 'queue', 'queue', to.queue(one))),
    ...triggers.map((one) => place(one, 'trigger', 'trigger', to.trigger(one))),
  ];
}
