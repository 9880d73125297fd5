import { join } from 'node:path';
import { copyOfShop } from './project';
import { ROOT, run } from '../../support/run';

test('examples/shop passes its type check and its own tests', async () => {
  const { cwd } = copyOfShop();
  await run(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd });
  const report = await run(process.execPath, [join(ROOT, 'node_modules/jest/bin/jest.js'), '--json'], { cwd });
  expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 3 });
}, 300_000);
