import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { Section } from './sections';
import { Dialog } from '../parts/dialog';

export type Popup = 'palette' | 'keys';

const KEYS = [
  ['Ctrl K', 'Go to anything, by its name'],
  ['/', 'Search this view'],
  ['j k', 'Next and previous row'],
  ['Enter', 'Open the row'],
  ['Esc', 'Leave a field, or close'],
  ['Ctrl Enter', 'Send a form'],
  ['+ - 0', 'Zoom or fit the graph. Arrows move it'],
  ['?', 'These keys'],
];

export function useKeyboard(sections: readonly Section[], open: (popup: Popup) => void): void {
  useLayoutEffect(() => {
    let last = '';
    const actionOf = ({ key, ctrlKey, metaKey, altKey, target }: KeyboardEvent): (() => void) | undefined => {
      const field = (target as Element).closest<HTMLElement>('input:not([type=checkbox]), textarea, select');
      const section = last === 'g' && sections.find((one) => one.key === key);
      const isCommand = ctrlKey || metaKey;
      last = field ? '' : key;
      if (isCommand && key === 'Enter' && field) return () => find('[type=submit]', field.closest('form'))?.click();
      if (find('dialog[open]')) return undefined;
      if (isCommand) return key === 'k' ? () => open('palette') : undefined;
      if (key === 'Escape') return () => (field ? field.blur() : find('[data-close]')?.click());
      if (field || altKey) return undefined;
      if (section) return () => (location.hash = `#/${section.path}`);
      if (key === 'j' || key === 'k') return () => moveAmongRows(key === 'j' ? 1 : -1);
      if (key === '/') return () => find('main input[type=search]')?.focus();
      return key === '?' ? () => open('keys') : undefined;
    };
    const onKey = (event: KeyboardEvent): void => {
      const action = actionOf(event);
      if (action) event.preventDefault();
      action?.();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

export function KeysDialog({ sections, onClose }: { sections: readonly Section[]; onClose: () => void }): JSX.Element {
  return (
    <Dialog title="Keyboard" onClose={onClose}>
      <dl class="keys">
        {[...sections.map(({ key, label }) => [`g ${key}`, label]), ...KEYS].map(([keys, meaning]) => (
          <div>
            <dt>
              {keys.split(' ').map((key) => (
                <kbd>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <footer>
        <button type="button" onClick={onClose}>
          Close
        </button>
      </footer>
    </Dialog>
  );
}

function moveAmongRows(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>('main [data-row]')];
  const index = rows.indexOf(document.activeElement as HTMLElement);
  rows[index < 0 ? 0 : index + step]?.focus();
}

function find(selector: string, within: ParentNode | null = document): HTMLElement | undefined {
  return within?.querySelector<HTMLElement>(selector) ?? undefined;
}
