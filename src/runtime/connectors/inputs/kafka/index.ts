import { limitDecompression } from './decompression';
import { KafkaInput } from './kafka-input';
import type { KafkaSettings } from '../../../../contract/inputs/kafka';
import type { CreateInput } from '../../host';

export const createInput: CreateInput<KafkaSettings> = (settings, host) => {
  limitDecompression();
  return new KafkaInput(settings, host);
};
