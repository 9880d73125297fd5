import { App } from 'cdk8s';
import { LedgerChart } from './chart';

const app = new App();
new LedgerChart(app, 'ledger');
app.synth();
