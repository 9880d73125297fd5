import { spawnSync } from 'node:child_process';

export default function setup(): void {
  const kubeconfig = process.env.E2E_KUBECONFIG;
  if (!kubeconfig) {
    throw new Error(
      'E2E_KUBECONFIG is not set. These tests create and delete namespaces, so they never use your current context: ' +
        'set it to the kubeconfig of a cluster that you can throw away (see CONTRIBUTING.md).',
    );
  }
  const { error, status, stderr } = spawnSync(
    'kubectl',
    ['--kubeconfig', kubeconfig, '--request-timeout=10s', 'get', 'nodes'],
    { encoding: 'utf8' },
  );
  if (error !== undefined) throw new Error('These tests need kubectl on the PATH. None was found.');
  if (status !== 0) throw new Error(`The cluster of E2E_KUBECONFIG does not answer: ${stderr}`);
}
