import { PYTHON } from './program';
import { conformance, handlerConformance } from '../../runtime/conformance';

describe('def', () => conformance(PYTHON));
describe('async def', () => handlerConformance({ ...PYTHON, entry: 'async_probe.py' }));
