import { Chart } from 'cdk8s';
import { StringMap } from './metadata';
import { escapeExpansion, EXPANDED_DOLLAR } from './text';
import { EnvVar } from '../pods/container';

// Flux's `postBuild` runs over the whole text of each manifest. It replaces `${NAME}`, fails on what only looks like
// that, and turns `$$` into `$` (fluxcd/pkg, kustomize/kustomize_varsub.go). Code must read the same with and without it.

const SUBSTITUTE = 'kustomize.toolkit.fluxcd.io/substitute';
/** A command line up to its script, such as `sh -c` or `/bin/bash -eo pipefail -c`. */
const RUNS_SCRIPT = /(^|[ /])(a|ba|da|k|z)?sh( -[-a-z]+((?<=o) [a-z]+)?)* -[a-z]*c[a-z]*$/;
const DOLLAR: EnvVar = { name: 'CDK8S_FN_DOLLAR', value: '$' };

export function fluxRewrites(text: string): boolean {
  return /\$[{$]/.test(text);
}

/** The metadata that makes Flux leave an object as it is. */
export function unsubstituted(chart: Chart): { labels: object; annotations: StringMap } {
  // A chart's label whose value is left to Flux would stay invalid.
  const variables = Object.entries(chart.labels).filter(([, value]) => fluxRewrites(value));
  return {
    labels: Object.fromEntries(variables.map(([key]) => [key, undefined])),
    annotations: { [SUBSTITUTE]: 'disabled' },
  };
}

/**
 * Escapes a container's command line for the kubelet, and hides the script of an `sh -c` from Flux too.
 *
 * Turning Flux off for the workload would do so for its variables and image as well. So the kubelet puts each `$` back.
 */
export function escapeCommandLine(words: readonly string[]): { words: string[]; env: EnvVar[] } {
  const script = words.findIndex(
    (word, index) => fluxRewrites(word) && RUNS_SCRIPT.test(words.slice(0, index).join(' ')),
  );
  return {
    words: words.map((word, index) =>
      index === script
        ? word.replace(new RegExp(EXPANDED_DOLLAR, 'g'), () => `$(${DOLLAR.name})`)
        : escapeExpansion(word),
    ),
    env: script < 0 ? [] : [DOLLAR],
  };
}
