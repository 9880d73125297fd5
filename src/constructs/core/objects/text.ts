import { survivesYaml, UNSAFE_IN_YAML } from '../../../rules/yaml';
import { Checker, show } from '../checks/checker';

/** Flux acts on `${` and `$$`, and the kubelet on `$(` and `$$`. */
export const EXPANDED_DOLLAR = /\$(?=[{$(])/;

/** Checks a string that goes into a manifest as it is. */
export function checkText(check: Checker, prop: string, text: string): boolean {
  if (typeof text !== 'string') {
    check.fail(`\`${prop}\` is ${show(text)}, but must be a string.`);
    return false;
  }
  if (!survivesYaml(text)) {
    check.fail(
      `\`${prop}\` would not survive in YAML: it has a control character, opens with a tab or reads as a number in Go. ` +
        'Encode it, or keep it in a Secret.',
    );
  }
  return true;
}

/** JSON that reads back the same from a manifest, even one in which Flux or the kubelet has replaced variables. */
export function toJsonText(value: unknown): string {
  return JSON.stringify(value).replace(
    new RegExp(`${UNSAFE_IN_YAML.source}|${EXPANDED_DOLLAR.source}`, 'g'),
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Keeps Kubernetes from expanding `$(NAME)` and `$$` in a variable's value or a container's command. */
export function escapeExpansion(text: string): string {
  return text.replace(/\$(?=[$(])/g, () => '$$');
}
