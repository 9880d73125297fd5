import { envOf } from './synth';
import { ConnectorEnv } from '../../src/contract/connector';
import { Label } from '../../src/contract/labels';

/** By trigger: what its connector is told, its account, and its secrets as `SECRET/KEY`, with "?" if optional. */
export function connectorsOf(objects: readonly any[]): Record<string, any> {
  const deployments = objects.filter(
    ({ kind, metadata }) => kind === 'Deployment' && metadata.labels?.[Label.CONNECTOR],
  );
  return Object.fromEntries(
    deployments.map(({ spec: { strategy, template } }) => {
      const { containers, volumes, serviceAccountName, automountServiceAccountToken } = template.spec;
      const config = JSON.parse(envOf(containers[0])[ConnectorEnv.CONFIG]);
      const secrets = (volumes.find(({ name }: any) => name === 'secrets')?.projected.sources ?? []).map(
        ({ secret: { name, items, optional } }: any) => `${name}/${items[0].key}${optional ? '?' : ''}`,
      );
      const pod = { account: serviceAccountName, hasToken: automountServiceAccountToken, strategy: strategy.type };
      return [config.trigger, { ...config, ...pod, secrets }];
    }),
  );
}
