import { describeLocalWorkflows } from '../runtime/workflows/local';

describeLocalWorkflows('python');
