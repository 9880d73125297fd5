import { App } from 'cdk8s';
import { ApprovalChart } from './chart';

const app = new App();
new ApprovalChart(app, 'approval');
app.synth();
