import { dropResource, groupOf, toResource } from '../input/resource';
import { Format } from '../project';
import { noteUnpublished, SERVING_TIMEOUT_SECONDS } from '../settings/serving';
import { SourceFiles } from '../source/files';
import { findEntry, Handler, useSource, useStub } from '../source/handler';

/** That of the only image that the operator builds on. */
const NODE_VERSION = '12';

export const jsFunction: Format = {
  platform: 'JSFunction',
  signature: /apiVersion["']?\s*:\s*["']?faas\.redhat\.com\//i,
  recognises: (document) => groupOf(document) === 'faas.redhat.com',

  async read(documents, project) {
    for (const resource of documents.map(toResource)) {
      const { kind, spec } = resource;
      if (kind.toLowerCase() !== 'jsfunction') {
        dropResource(resource, 'has no equivalent, and was left out.');
        continue;
      }
      const fn = project.addFunctionFor(resource);
      if (fn === undefined) continue;
      fn.scaling = { kind: 'knative' };
      fn.timeoutSeconds = SERVING_TIMEOUT_SECONDS;
      noteUnpublished(fn);

      const files = new SourceFiles();
      const [code, manifest] = [spec.get('func').text(), spec.get('package').text()];
      if (code !== undefined) files.add('index.js', Buffer.from(code));
      if (manifest?.trim()) files.add('package.json', Buffer.from(manifest));
      const origin = spec.get('func').or(fn.origin);
      const handler: Handler = {
        language: 'node',
        style: 'JS_FUNCTION',
        version: { number: NODE_VERSION, field: origin },
        entries: ['index'],
        folder: fn.name,
        origin,
      };
      const entry = findEntry(files, handler);
      if (entry === undefined) useStub(project, fn, handler, '`func` has no code', files);
      else await useSource(project, fn, handler, files, entry);

      if (spec.get('events').flag()) {
        project.addTrigger({
          name: `${fn.name}-events`,
          origin: spec.get('events'),
          inputs: [],
          source: { kind: 'channel', channel: { name: fn.name, inMemory: true } },
          target: { kind: 'function', fn },
        });
      }
    }
  },
};
