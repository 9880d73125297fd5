import { bundlePodPrograms } from './bundle-pod-programs';
import { bundleTools } from './bundle-tools';

bundlePodPrograms();
bundleTools();
