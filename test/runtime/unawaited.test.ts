import { unawaitedSends } from './conformance/unawaited';
import { NODE } from './support/pod';

unawaitedSends(NODE);
