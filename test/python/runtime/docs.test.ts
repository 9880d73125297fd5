import { PYTHON } from './program';
import { readSamples, testSamples } from '../../runtime/support/samples';

testSamples(readSamples('python'), (source) => ({ ...PYTHON, entry: 'main.py', code: { 'main.py': source } }));
