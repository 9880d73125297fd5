import { conformance } from './conformance';
import { NODE } from './support/pod';

conformance(NODE);
