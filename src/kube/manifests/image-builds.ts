import { Kind, isKind } from '../../contract/kinds';
import { Annotation } from '../../contract/labels';
import { IMAGE_REFERENCE } from '../../rules/images';
import type { KubeObject } from '../types';

/** The image that an object stands for, if it is the ConfigMap that lists an image's sources. */
export function builtImageOf(object: KubeObject): string | undefined {
  const image = isKind(object, Kind.CONFIG_MAP) ? object.metadata?.annotations?.[Annotation.IMAGE] : undefined;
  return typeof image === 'string' && IMAGE_REFERENCE.test(image) ? image : undefined;
}
