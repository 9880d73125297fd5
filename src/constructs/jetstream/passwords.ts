import { Construct } from 'constructs';
import { dispatcherName } from './dispatcher-name';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { PASSWORDS_SUFFIX, PasswordEnv, Passwords } from '../../contract/passwords';
import { PodProgram } from '../../contract/pod-layout';
import { RuntimeEnv } from '../../contract/runtime-config';
import { clusterOf } from '../core/cluster';
import { podProgramConfigMap } from '../core/objects/content-config-map';
import { namespaceOf } from '../core/objects/references';
import { EnvVar, literalEnv, securityContext, userOf } from '../core/pods/container';
import { createObject } from '../core/pods/library-workload';

interface PasswordSettings {
  readonly name: string;
  readonly replicas: number;
  /** The user's own Secret, with the clients' password. */
  readonly secretName?: string;
}

/** What a pod adds to its spec to have the passwords. */
export interface PasswordSetup {
  readonly initContainers: object[];
  readonly volumes: object[];
}

const PROGRAM_DIR = '/var/cdk8s-fn/passwords';
const ACCOUNT_DIR = '/var/cdk8s-fn/account';

/**
 * The passwords of a `JetStream`'s own servers. A synth must give the same bytes each time, so their Secret is empty in
 * the manifests, and the first pod that starts fills it.
 */
export class ServerPasswords {
  /** The Secret with the clients' password. */
  public readonly secretName: string;
  /** The servers' ServiceAccount. */
  public readonly account: string;

  private readonly program: string;
  /** Not set if the user's Secret has all that is needed. */
  private readonly generated?: string;

  constructor(
    private readonly scope: Construct,
    { name, replicas, secretName }: PasswordSettings,
  ) {
    const workload = { scope, name: name + PASSWORDS_SUFFIX, labels: { [Label.JETSTREAM]: name } };
    this.secretName = secretName ?? workload.name;
    this.account = `${name}-nats`;
    this.program = podProgramConfigMap(scope, PodProgram.passwords.folder);
    createObject({ ...workload, name: this.account }, Kind.SERVICE_ACCOUNT, { automountServiceAccountToken: false });
    if (secretName !== undefined && replicas === 1) return;

    this.generated = workload.name;
    const accounts = [this.account, ...(secretName === undefined ? [dispatcherName(name)] : [])];
    createObject(workload, Kind.SECRET);
    createObject(workload, Kind.ROLE, {
      rules: [{ apiGroups: [''], resources: ['secrets'], resourceNames: [workload.name], verbs: ['get', 'patch'] }],
    });
    createObject(workload, Kind.ROLE_BINDING, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: workload.name },
      subjects: accounts.map((account) => ({ kind: 'ServiceAccount', name: account, namespace: namespaceOf(scope) })),
    });
  }

  /** The clients' password, for a container that starts after the init container. */
  public get clientEnv(): EnvVar {
    return variableFrom(this.secretName, 'password');
  }

  public forClient(): PasswordSetup | undefined {
    return this.secretName === this.generated ? this.setup([], []) : undefined;
  }

  /** The init container copies the configuration with the passwords in it, and writes the line that signs a client in. */
  public forServer(
    files: readonly [config: string, lockedConfig: string, signIn: string],
    volumeMounts: readonly object[],
  ): PasswordSetup {
    return this.setup(files, volumeMounts);
  }

  private setup(args: readonly string[], volumeMounts: readonly object[]): PasswordSetup {
    const { scope, secretName, generated } = this;
    const container = {
      name: 'passwords',
      image: clusterOf(scope).nodeImage,
      command: ['node', `${PROGRAM_DIR}/${PodProgram.passwords.main}`, ...args],
      // Until the first pod has filled the Secret, the key is not there.
      env: [
        variableFrom(secretName, 'password', secretName === generated || undefined),
        ...(generated === undefined ? [] : fillingEnv(generated)),
      ],
      resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '128Mi' } },
      securityContext: securityContext(userOf(scope), true),
      volumeMounts: [
        { name: 'passwords-program', mountPath: PROGRAM_DIR, readOnly: true },
        ...(generated === undefined ? [] : [{ name: 'passwords-account', mountPath: ACCOUNT_DIR, readOnly: true }]),
        ...volumeMounts,
      ],
    };
    const volumes: object[] = [{ name: 'passwords-program', configMap: { name: this.program } }];
    return { initContainers: [container], volumes: generated === undefined ? volumes : [...volumes, ACCOUNT_VOLUME] };
  }
}

/** What Kubernetes mounts for a ServiceAccount. As a volume of ours, only the init container gets it. */
const ACCOUNT_VOLUME = {
  name: 'passwords-account',
  projected: {
    sources: [
      { serviceAccountToken: { path: 'token', expirationSeconds: 3600 } },
      { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
      {
        downwardAPI: {
          items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }],
        },
      },
    ],
  },
};

function fillingEnv(secret: string): EnvVar[] {
  return [
    variableFrom(secret, 'routes', true),
    literalEnv(PasswordEnv.SECRET, secret),
    literalEnv(RuntimeEnv.ACCOUNT_DIR, ACCOUNT_DIR),
  ];
}

function variableFrom(name: string, key: keyof Passwords, optional?: true): EnvVar {
  return { name: PasswordEnv[key], valueFrom: { secretKeyRef: { name, key, optional } } };
}
