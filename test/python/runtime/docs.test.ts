import { PYTHON } from './program';
import { readSamples, testBatchSamples, testSamples } from '../../runtime/support/samples';

const programOf = (source: string) => ({ ...PYTHON, entry: 'main.py', code: { 'main.py': source } });

testSamples(readSamples('python'), programOf);
testBatchSamples('python', programOf);
