import { join } from 'node:path';
import { PodProgram } from '../../../src/contract/pod-layout';
import { type Program, readFiles } from '../../runtime/support/pod';

export const PYTHON: Program = {
  ...PodProgram.python,
  command: ['python3', '-u', '-B'],
  code: readFiles(join(__dirname, 'fixtures')),
  entry: 'probe.py',
};
