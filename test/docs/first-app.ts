import * as cdk8s from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import * as library from '../../src';
import { codeBlocks, filesOf, isFile } from '../support/markdown';
import { folderWith } from '../support/synth';

/** The sample that a page opens with, in a chart like that of `init`, with the files that the page shows. */
export function firstAppOf(page: string): cdk8s.App {
  const app = new cdk8s.App();
  const chart = new cdk8s.Chart(app, 'shop', { namespace: 'shop' });
  library.Cluster.configure(chart, { eventing: library.Eventing.jetStream() });
  const sample = codeBlocks(page, 'ts').find((code) => !isFile(code))!;
  const names = { ...library, kplus, chart, folder: folderWith(filesOf(page)) };
  const parameters = Object.keys(names).filter((name) => name !== 'default');
  new Function(`{ ${parameters.join(', ')} }`, sample.replaceAll("fromAsset('", "fromAsset(folder + '/"))(names);
  return app;
}
