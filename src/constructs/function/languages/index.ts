import { exec } from './exec';
import { go } from './go';
import { Language } from './language';
import { node } from './node';
import { python } from './python';
import { server } from './server';
import { shell } from './shell';
import { LanguageSpec } from './spec';

export function languageOf(spec: LanguageSpec): Language {
  switch (spec.name) {
    case 'node':
      return node(spec.version);
    case 'python':
      return python(spec.version);
    case 'go':
      return go();
    case 'server':
      return server(spec);
    case 'exec':
      return exec(spec.command);
    case 'shell':
      return shell(spec.shell);
  }
}
