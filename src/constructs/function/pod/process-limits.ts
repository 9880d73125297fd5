import { IConstruct } from 'constructs';
import { RuntimeEnv } from '../../../contract/runtime-config';
import { Checker } from '../../core/checks/checker';
import { resolveNow } from '../../core/checks/late-values';
import { EnvVar } from '../../core/pods/container';

/** Linux's MAX_ARG_STRLEN, less the NUL that ends a string. It holds for an argument, and for a whole `NAME=value`. */
const MAX_STRING_BYTES = 128 * 1024 - 1;

export interface Process {
  readonly env?: readonly EnvVar[];
  readonly command?: readonly string[];
  readonly args?: readonly string[];
}

/** The API server takes a container with a longer variable or argument, and then the kernel refuses to start it. */
export function checkProcessLimits(scope: IConstruct, { env = [], command = [], args = [] }: Process): void {
  const checkSize = (subject: string, prefix: string, value: unknown, fix: string): void => {
    const text = resolveNow(scope, value);
    if (typeof text !== 'string') return;
    // The kubelet turns `$$` into `$`.
    const bytes = Buffer.byteLength(text.replaceAll('$$', () => '$'));
    const limit = MAX_STRING_BYTES - prefix.length;
    if (bytes <= limit) return;
    new Checker(scope).fail(
      `${subject} has ${bytes} bytes, and Linux starts no process if it has over ${limit}. ${fix}`,
    );
  };
  const useFile = 'Put the text into a ConfigMap or a Secret, and give that to `mounts`.';
  for (const { name, value } of env) {
    if (name === RuntimeEnv.CONFIG) {
      const fix = 'Join routes with a wildcard host or a shorter path, or divide them among several functions.';
      checkSize(`The variable ${name}, which lists the function's routes and grants,`, `${name}=`, value, fix);
    } else {
      checkSize(`The variable ${name}`, `${name}=`, value, useFile);
    }
  }
  for (const argument of [command, args].flat()) checkSize('An argument of the command', '', argument, useFile);
}
