import { describeLocalWorkflows } from './local';

describeLocalWorkflows('node');
