import { envOf } from './synth';
import { DispatcherConfig, DispatcherEnv } from '../../src/contract/dispatcher';

/** What the one dispatcher among some manifests is told. */
export function dispatcherConfigOf(objects: readonly any[]): DispatcherConfig {
  const texts = objects
    .filter(({ kind }) => kind === 'Deployment')
    .flatMap(({ spec }) => envOf(spec.template.spec.containers[0])[DispatcherEnv.CONFIG] ?? []);
  if (texts.length !== 1) throw new Error(`The app has ${texts.length} dispatchers.`);
  return JSON.parse(texts[0]);
}
