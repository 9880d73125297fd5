import { Language } from './language';
import { node } from './node';
import { python } from './python';
import { shell } from './shell';
import { LanguageSpec } from './spec';

export function languageOf(spec: LanguageSpec): Language {
  switch (spec.name) {
    case 'node':
      return node(spec.version);
    case 'python':
      return python(spec.version);
    case 'shell':
      return shell(spec.shell);
  }
}
