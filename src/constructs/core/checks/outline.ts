import { writeFileSync } from 'node:fs';
import { ApiObject, App, Names, resolve } from 'cdk8s';
import { IConstruct } from 'constructs';
import { OUTLINE_ENV, Outline, OutlinedObject } from '../../../contract/outline';

/** Tells the runner, if that is what runs the app, each object's chart and dependencies. */
export function recordOutline(root: IConstruct): void {
  const file = process.env[OUTLINE_ENV];
  const app = root as App;
  if (!file || typeof app.synth !== 'function') return;
  // cdk8s has no hook for this. Its synth adds dependencies of its own, such as a chart's on every chart inside it.
  // For an app in Python, jsii calls the method of the prototype, and would pass over one of the instance.
  const prototype = Object.getPrototypeOf(app) as App;
  const { synth } = prototype;
  prototype.synth = function (this: App): void {
    if (this !== app) return synth.call(this);
    const objects = app.node.findAll().filter(ApiObject.isApiObject);
    const dependencies = objects.map(dependenciesOf);
    synth.call(app);
    const outline: Outline = {
      extension: app.outputFileExtension,
      objects: objects.map((object, index) => outlineOf(object, dependencies[index])),
    };
    writeFileSync(file, JSON.stringify(outline));
  };
}

function dependenciesOf({ node }: ApiObject): string[] {
  const targets = node.scopes.flatMap((scope) => scope.node.dependencies);
  return [...new Set(targets.filter((target) => !node.scopes.includes(target)).map((target) => target.node.path))];
}

function outlineOf(object: ApiObject, dependsOn: readonly string[]): OutlinedObject {
  const { apiVersion, kind, chart, node } = object;
  const { name, namespace } = resolve(
    ['metadata'],
    { name: object.name, namespace: object.metadata.namespace },
    object,
  );
  return { apiVersion, kind, namespace, name, chart: Names.toDnsLabel(chart), path: node.path, dependsOn };
}
