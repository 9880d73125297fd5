import { Checker } from './checker';
import { credentialsIn, isNamedCredential, looksRandom } from '../../../rules/credentials';

const EXPOSURE = 'looks like a credential. It would be in the manifests, for all who can read those or a plan';

/** Refuses a variable whose literal value is a credential. No message has the value. */
export function checkVariable(check: Checker, name: string, value: string): void {
  if (!isNamedCredential(name, value) && credentialsIn(value).length === 0) return;
  const key = /^\w+$/.test(name) ? name : `'${name}'`;
  check.fail(
    `\`env.${name}\` ${EXPOSURE}. Store it with "cdk8s-fn secret set credentials ${name}", and write\n` +
      `  ${key}: kplus.EnvValue.fromSecretValue({ secret: kplus.Secret.fromSecretName(chart, '${name}', 'credentials'), key: '${name}' })\n` +
      'If it is no secret, wrap it in kplus.EnvValue.fromValue().',
  );
}

/**
 * Refuses other text with a credential in it. Such a place has no way to say that a value is no secret, so a name
 * such as `--secret` or `token`, which may as well name a Secret or a currency, needs a value with a digit.
 *
 * @param fix Says where the value belongs.
 */
export function checkNoCredential(check: Checker, prop: string, text: string, fix: string): void {
  const found = credentialsIn(text).find(
    ({ name, value }) =>
      name === undefined ||
      looksRandom(value) ||
      !/(secret|token|credentials?)$/i.test(name) ||
      /^(?=\D*\d)\w{6,}$/.test(value),
  );
  if (found === undefined) return;
  check.fail(`\`${prop}\` has a value${found.name ? ` for "${found.name}"` : ''} that ${EXPOSURE}. ${fix}`);
}

/** The fix for what the function's own code reads. */
export const USE_A_VARIABLE =
  'Give it to the function in `env`: with kplus.EnvValue.fromSecretValue(), or with fromValue() if it is no secret.';
