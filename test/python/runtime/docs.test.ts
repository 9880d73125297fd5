import { PYTHON } from './program';
import { readSamples, testBatchSamples, testSamples } from '../../runtime/support/samples';
import { samplesOf } from '../../support/markdown';
import { attempt } from '../../support/run';

const programOf = (source: string) => ({ ...PYTHON, entry: 'main.py', code: { 'main.py': source } });

testSamples(readSamples('python'), programOf);
testBatchSamples('python', programOf);

test.each(samplesOf('python'))('a sample of $page compiles', async ({ code }) => {
  const args = ['-c', 'import sys; compile(sys.stdin.read(), "sample", "exec")'];
  expect(await attempt('python3', args, { input: code })).toMatchObject({ status: 0, stderr: '' });
});
