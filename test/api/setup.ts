import { existsSync } from 'node:fs';
import { ControlPlane } from './control-plane/control-plane';

/** Jest gives setup and teardown nothing in common but the global object. */
export const shared = globalThis as { controlPlane?: ControlPlane };

/** Starts an API server with the CRDs of CRD_DIR, and sets API_KUBECONFIG and API_KUBECTL for the tests. */
export default async function setup(): Promise<void> {
  const crds = process.env.CRD_DIR;
  if (!crds || !existsSync(crds)) {
    throw new Error(
      `CRD_DIR ${crds ? `names ${crds}, which does not exist` : 'is not set'}. ` +
        'Set it to a folder that holds the CRDs of Knative Serving and Eventing, KEDA and Gateway API.',
    );
  }
  const plane = await ControlPlane.start();
  try {
    await plane.kubectl('apply', '--server-side', '--recursive', '--filename', crds);
    await plane.kubectl('wait', '--for=condition=Established', 'crd', '--all');
  } catch (error) {
    await plane.stop();
    throw error;
  }
  shared.controlPlane = plane;
  process.env.API_KUBECONFIG = plane.kubeconfig;
  process.env.API_KUBECTL = plane.kubectlPath;
}
