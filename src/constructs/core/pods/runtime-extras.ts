import { Construct } from 'constructs';
import { codeOptionsOf } from '../cluster';
import { EnvVar, literalEnv } from './container';
import { TracingOptions } from './tracing';
import { AUTH_DIR, AuthConfig } from '../../../contract/auth';
import { moduleFolder, RuntimeModule } from '../../../contract/pod-layout';
import { RuntimeEnv } from '../../../contract/runtime-config';
import { TracingConfig } from '../../../contract/tracing';
import { podProgramConfigMap } from '../objects/content-config-map';
import { hashOf } from '../objects/names';
import { toJsonText } from '../objects/text';

const TRACES_PATH = '/v1/traces';

interface RuntimeVolume {
  readonly name?: string;
  readonly configMap?: object;
  readonly secret?: object;
  readonly projected?: { readonly sources: readonly object[] };
}

/** What a runtime mounts only for the features that it uses: their modules, and the Secrets that guard its routes. */
export class RuntimeExtras {
  public readonly env: readonly EnvVar[];
  private readonly moduleConfigMaps = new Set<string>();
  private readonly secrets = new Set<string>();

  /** @param service What its spans are reported under. */
  constructor(
    private readonly scope: Construct,
    private readonly language: 'node' | 'python',
    service: string,
  ) {
    const { tracing } = codeOptionsOf(scope);
    this.env = tracingEnv(tracing, service);
    if (tracing !== undefined) this.addModule('tracing');
  }

  public get volumeMounts(): object[] {
    return [...this.secrets]
      .sort()
      .map((secret) => ({ name: volumeName(secret), mountPath: `${AUTH_DIR}/${secret}`, readOnly: true }));
  }

  public addModule(name: RuntimeModule): void {
    this.moduleConfigMaps.add(podProgramConfigMap(this.scope, moduleFolder(this.language, name)));
  }

  public addAuth(auth: AuthConfig): void {
    this.addModule('auth');
    if (auth.kind === 'jwt') this.addModule('jwt');
    else this.secrets.add(auth.secret);
  }

  /** A pod's volumes, with the modules among the files of the one named `runtime`, and then the Secrets. */
  public extend(volumes: readonly RuntimeVolume[]): object[] {
    const modules = [...this.moduleConfigMaps].sort().map((name) => ({ configMap: { name } }));
    const withModules = ({ name, configMap, projected }: RuntimeVolume): object => ({
      name,
      projected: { sources: [...(projected?.sources ?? [{ configMap }]), ...modules] },
    });
    return [
      ...volumes.map((volume) => (volume.name === 'runtime' && modules.length > 0 ? withModules(volume) : volume)),
      // If a missing Secret kept new pods from starting, the old ones would go on serving the route with no guard.
      ...[...this.secrets]
        .sort()
        .map((name) => ({ name: volumeName(name), secret: { secretName: name, optional: true } })),
    ];
  }
}

function volumeName(secret: string): string {
  return `auth-${hashOf(secret, 10)}`;
}

/** What turns tracing on in a pod program. */
function tracingEnv(options: TracingOptions | undefined, service: string): EnvVar[] {
  if (options === undefined) return [];
  const { endpoint, samplePercent = 100, headers } = options;
  const url = endpoint.endsWith(TRACES_PATH) ? endpoint : endpoint + TRACES_PATH;
  const config: TracingConfig = { service, url, samplePercent };
  const env = [literalEnv(RuntimeEnv.TRACING, toJsonText(config))];
  if (headers === undefined) return env;
  // A missing Secret must cost only spans, and never keep a pod from starting.
  const secretKeyRef = { name: headers.secret.name, key: headers.key, optional: true };
  return [...env, { name: RuntimeEnv.TRACING_HEADERS, valueFrom: { secretKeyRef } }];
}
