/** A CronJob's limit, which also leaves room for the suffixes that Knative and KEDA add. */
export const MAX_NAME_LENGTH = 52;

/** The name of a namespace or a release, or one part of a host's name. */
export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const DNS_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$/;
/** Unlike DNS, Kubernetes puts no limit on the parts between the dots. */
export const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
/** A key of a Secret or a ConfigMap. */
export const DATA_KEY = /^(?!\.\.|\.$)[-\w.]{1,253}$/;
export const KAFKA_TOPIC = /^(?!\.\.?$)[-\w.]{1,249}$/;
/** The protocol allows 255 bytes. */
export const AMQP_QUEUE = {
  test: (name: string): boolean => /^[^\p{Cc}]+$/u.test(name) && Buffer.byteLength(name) <= 255,
};

export const VARIABLE_NAME = /^[-._a-zA-Z][-._a-zA-Z0-9]*$/;
/** Knative Serving sets these variables, and refuses a container that does. */
export const SERVING_VARIABLES = ['PORT', 'K_SERVICE', 'K_CONFIGURATION', 'K_REVISION'];
export const NATS_URL = /^(nats|tls):\/\/([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i;
export const NATS_STREAM = /^(?!.*[.*>/\\])[!-~]{1,255}$/;
/** With wildcards: `*` for one token, and a last `>` for the rest. */
export const NATS_SUBJECT = /^(?=[!-~]+$)((\*|[^.*>]+)\.)*(\*|>|[^.*>]+)$/;

export function kebabCase(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .replace(/([a-z0-9])([A-Z])/g, '$1-$2')
    .replace(/([A-Z])([A-Z][a-z])/g, '$1-$2')
    .replace(/[^A-Za-z0-9]+/g, '-')
    .replace(/^-|-$/g, '')
    .toLowerCase();
}

/** The variable in which a program finds the address of an alias, such as `CDK8S_FN_PUBLISH_ORDERS`. */
export function aliasVariable(verb: string, alias: string): string {
  return `CDK8S_FN_${verb}_${kebabCase(alias).replaceAll('-', '_')}`.toUpperCase();
}
