import { join } from 'node:path';
import * as library from '../../src';
import { filesOf, MANUAL } from '../support/markdown';
import { projectWith } from '../support/project';
import { ROOT } from '../support/run';

export interface Sample {
  readonly page: string;
  readonly code: string;
}

/** What the samples name, and no page shows. */
const UNSHOWN_FILES = {
  'chart.ts': `export * from ${JSON.stringify(join(ROOT, 'examples/orders/chart'))};`,
  'api/dist/migrate.js': 'exports.handler = () => 1;',
  'api/dist/pod.js': 'module.exports = () => 1;',
  'functions/legacy/index.js': 'exports.handler = require("pdfkit");',
  'functions/legacy/package.json': '{ "dependencies": { "pdfkit": "1" } }',
  'functions/node_modules/@prisma/adapter-pg/index.js': 'exports.PrismaPg = class {};',
  'functions/package-lock.json': JSON.stringify({
    packages: { 'node_modules/sharp': { version: '1.0.0' }, 'node_modules/pdfkit': { version: '1.0.0' } },
  }),
  'functions/pages/src/render.ts': 'export const render = () => 1;',
  'functions/pdf/index.ts': 'export { default as handler } from "pdfkit";',
  'functions/prices.ts': 'export const handler = () => 1;',
  'functions/rates/rates.jar': 'PK',
  'functions/resize.ts': 'export { default as handler } from "sharp";',
  'functions/thumbnail/index.ts': 'export { default as handler } from "sharp";',
  'functions/thumbnail/node_modules/sharp/binding.gyp': '',
  'functions/thumbnail/node_modules/sharp/index.js': '',
  'generated/prisma/client.js': 'exports.PrismaClient = class {};',
  'shop/shop/wsgi.py': 'application = None',
  'site/.next/standalone/pod.mjs': 'export default () => 1;',
};

/** The names that docs/concepts.md lets a sample use. Each is made only for a sample that uses it. */
const GIVEN = {
  chart: "new Chart(app, 'shop', { namespace: 'shop' })",
  checkout: "new Function(chart, 'checkout', { code, runtime })",
  invoice: "new Function(chart, 'invoice', { code, runtime })",
  orders: `new Channel(chart, 'orders');
    new Trigger(chart, 'read', { source: Source.channel(orders), target: new Function(chart, 'reader', { code, runtime }) })`,
};

export const folderOf = (page: string): string => page.replace(/\.md$/, '');

/** The unit tier has no Go, so test/languages/manual.test.ts synthesizes these. */
export const needsGo = ({ code }: Sample): boolean => code.includes('Runtime.GO');

/** A project with a folder for each page, which has the files that the page shows. */
export function sampleProject(more: Record<string, string>): string {
  const files = MANUAL.flatMap((page) =>
    Object.entries({ ...UNSHOWN_FILES, ...filesOf(page) }).map(([name, text]) => [`${folderOf(page)}/${name}`, text]),
  );
  return projectWith({ ...Object.fromEntries(files), ...more });
}

function blockOf({ page, code }: Sample): string {
  const isUsed = (name: string): boolean => name === 'chart' || new RegExp(`(?<![\\w'/-])${name}\\b`).test(code);
  const given = Object.entries(GIVEN).filter(([name]) => isUsed(name) && !code.includes(`const ${name} `));
  return `{
    process.chdir(__dirname + '/${folderOf(page)}');
    const app = new App();
    Cluster.configure(app, { eventing: Eventing.jetStream() });
    const [code, runtime] = [Code.fromInline('exports.handler = () => 1;'), Runtime.NODE_24];
    ${given.map(([name, value]) => `const ${name} = ${value};`).join('\n')}
    { ${code} }
    app.synthYaml();
    console.log('${page}');
  }`;
}

/** A program that synthesizes each sample in an app of its own, and then prints the sample's page. */
export function programOf(samples: readonly Sample[]): string {
  return `
    import { ApiObject, App, Chart, Duration, JsonPatch, Size } from 'cdk8s';
    import * as kplus from 'cdk8s-plus-27';
    import { type ISource, ${Object.keys(library).join(', ')} } from 'cdk8s-fn';
    ${samples.map(blockOf).join('\n')}`;
}
