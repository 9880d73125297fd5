import { createRequire } from 'node:module';
import { type RuntimeModule, nodeModuleFile } from '../../contract/pod-layout';

/** A module is mounted only where it is used. It is bundled apart, so it shares no class or state with the runtime. */
export function loadModule<T>(name: RuntimeModule): T {
  return createRequire(__filename)(`./${nodeModuleFile(name)}`);
}
