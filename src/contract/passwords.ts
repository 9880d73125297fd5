/** The passwords of the server that a `JetStream` runs, each by its key in the Secret that a pod fills. */
export interface Passwords {
  /** Of the user `NATS_USER`. */
  readonly password: string;
  /** What the servers give each other. Clients never get it, and a change of theirs does not split the servers. */
  readonly routes: string;
}

/** Follows the name of a `JetStream` in that of the Secret. */
export const PASSWORDS_SUFFIX = '-nats-passwords';

export const NATS_USER = 'cdk8s-fn';

export const PasswordEnv = {
  password: 'CDK8S_FN_NATS_PASSWORD',
  routes: 'CDK8S_FN_NATS_ROUTES_PASSWORD',
  /** The Secret to fill, if a password is not in its variable. Not set if the user gives all that are needed. */
  SECRET: 'CDK8S_FN_SECRET_NAME',
} as const;
