import { EnvValue, IConfigMap, ISecret } from 'cdk8s-plus-27';
import { VARIABLE_NAME } from '../../../rules/names';
import { Checker, show } from '../../core/checks/checker';
import { checkVariable } from '../../core/checks/credentials';
import { isLazy } from '../../core/checks/late-values';
import { checkOptions } from '../../core/checks/options';
import { checkObjectName } from '../../core/objects/names';
import { checkDataKey, localName } from '../../core/objects/references';
import { checkText, escapeExpansion } from '../../core/objects/text';
import { EnvVar } from '../../core/pods/container';

/**
 * Options for `EnvSource`.
 */
export interface EnvSourceOptions {
  /**
   * Text to put before each key, to make the variable's name.
   *
   * @default - none
   */
  readonly prefix?: string;

  /**
   * Whether pods start even if the Secret or ConfigMap does not exist.
   *
   * @default false
   */
  readonly optional?: boolean;
}

const VARIABLE_RULE = 'letters, digits, "_", "-" and ".", not starting with a digit';

/**
 * A Secret or ConfigMap whose keys all become environment variables, for the `envFrom` prop.
 */
export class EnvSource {
  /**
   * Makes a variable of every key of a Secret.
   */
  public static secret(secret: ISecret, options: EnvSourceOptions = {}): EnvSource {
    return new EnvSource('secretRef', secret, options);
  }

  /**
   * Makes a variable of every key of a ConfigMap.
   */
  public static configMap(configMap: IConfigMap, options: EnvSourceOptions = {}): EnvSource {
    return new EnvSource('configMapRef', configMap, options);
  }

  private constructor(
    private readonly field: string,
    private readonly resource: ISecret | IConfigMap,
    private readonly options: EnvSourceOptions,
  ) {}

  /** @internal */
  public _render(check: Checker, namespace: string | undefined): object {
    const { prefix, optional } = checkOptions(check, 'EnvSourceOptions', this.options);
    if (prefix !== undefined) check.matches('envFrom.prefix', prefix, VARIABLE_NAME, VARIABLE_RULE);
    return {
      prefix,
      [this.field]: {
        name: localName(
          check,
          'envFrom',
          this.resource,
          namespace,
          this.field === 'secretRef' ? 'secrets' : 'configmaps',
        ),
        optional,
      },
    };
  }
}

export function toEnvVar(check: Checker, name: string, value: string | EnvValue): EnvVar {
  if (!VARIABLE_NAME.test(name)) {
    check.fail(`\`env\` has the name ${show(name)}, but a name is ${VARIABLE_RULE}.`);
  } else if (name.startsWith('CDK8S_FN_')) {
    check.fail(`\`env\` has the name ${show(name)}, but the prefix CDK8S_FN_ is reserved. Use another.`);
  }
  const prop = `env.${name}`;
  const checkValue = (known: string): boolean => checkText(check, prop, known);
  if (typeof value !== 'object' || value === null || isLazy(value)) {
    // An EnvValue is not judged, which makes `fromValue` the way to say that a value is no secret.
    const checkLiteral = (known: string): unknown => checkValue(known) && checkVariable(check, name, known);
    return { name, value: check.whenKnown(value as string, checkLiteral, escapeExpansion) };
  }
  if (!('value' in value || 'valueFrom' in value)) {
    check.fail(
      `\`env.${name}\` is an object, but must be a string or an EnvValue, such as EnvValue.fromSecretValue({ secret, key }).`,
    );
  }
  const source: { name: string; key: string } | undefined =
    value.valueFrom?.secretKeyRef ?? value.valueFrom?.configMapKeyRef;
  if (source !== undefined) {
    check.whenKnown(source.name, (known) => checkObjectName(check, prop, known));
    check.whenKnown(source.key, (known) => checkDataKey(check, prop, known));
  }
  const text = value.value === undefined ? undefined : check.whenKnown(value.value, checkValue);
  return { name, value: text, valueFrom: value.valueFrom };
}
