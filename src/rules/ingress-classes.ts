/** GKE reads these from an annotation, and ignores `ingressClassName` (`IsGCEIngress` in kubernetes/ingress-gce). */
export function isGkeClass(name: string | undefined): boolean {
  return name === 'gce' || name === 'gce-internal' || name === 'gce-regional-external';
}
