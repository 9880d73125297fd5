import { readFunction } from './function';
import { Specs } from './specs';
import { FissionFunction, readTrigger } from './triggers';
import { Field } from '../input/field';
import { dropResource, groupOf, kindOf, ofKind, Resource, ResourceIndex, toResource } from '../input/resource';
import { Format } from '../project';

/** These exist only in a specs folder, and have no `apiVersion` in older ones. */
const LOCAL_KINDS = ['ArchiveUploadSpec', 'DeploymentConfig'];

export const fission: Format = {
  platform: 'Fission',
  signature: /apiVersion["']?\s*:\s*["']?fission\.io\/|kind["']?\s*:\s*["']?ArchiveUploadSpec/i,
  recognises: (document) =>
    groupOf(document) === 'fission.io' ||
    (groupOf(document) === undefined && LOCAL_KINDS.includes(kindOf(document) ?? '')),

  async read(documents, project) {
    const resources = documents.map(toResource);
    const specs = new Specs(resources);
    const definitions = new Set(ofKind(resources, 'Function'));
    const functions: FissionFunction[] = [];
    for (const resource of definitions) {
      const fn = project.addFunctionFor(resource);
      if (fn === undefined) continue;
      await readFunction(project, fn, resource.spec, specs);
      functions.push({ ...resource, fn });
    }
    specs.dropUnused();
    const executorOf = ({ spec }: Resource): Field => spec.get('InvokeStrategy', 'ExecutionStrategy', 'ExecutorType');
    const pooled = functions.find(
      (resource) => (executorOf(resource).peek()?.toLowerCase() ?? 'poolmgr') === 'poolmgr',
    );
    if (pooled) {
      executorOf(pooled)
        .or(pooled.name)
        .guess(
          'There is no pool of warm pods. A call to a sleeping function waits for a pod of its own, which takes many calls at once.',
          'chart',
        );
    }

    const index = new ResourceIndex(functions);
    for (const resource of resources.filter((other) => !definitions.has(other) && !specs.has(other))) {
      if (resource.kind === 'DeploymentConfig') {
        resource.root.ignore();
      } else if (resource.kind === 'CanaryConfig') {
        dropResource(resource, 'was left out. `cdk8s-fn canary` shifts the weights of a split.');
      } else {
        readTrigger(project, resource, index);
      }
    }
  },
};
