import { Testing } from 'cdk8s';
import { PaymentsChart } from './chart';

test('the manifests are the reviewed ones', () => {
  const objects = Testing.synth(new PaymentsChart(Testing.app(), 'broker'));

  // Code is reviewed in its own files, so it and its hashes are left out.
  const withoutCode = objects.filter((object) => !object.metadata.labels?.['cdk8s-fn/content']);
  const withoutHashes = JSON.stringify(withoutCode).replace(/-(code|runtime)-[0-9a-f]{10}/g, '-$1');
  expect(JSON.parse(withoutHashes)).toMatchSnapshot();
});
