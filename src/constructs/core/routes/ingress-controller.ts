/**
 * The proxy that serves HTTP triggers. Naming it lets synth write the settings that it needs, such as timeouts.
 */
export enum IngressController {
  /** The AWS Load Balancer Controller. */
  AWS = 'aws',
  /** Envoy Gateway. */
  ENVOY_GATEWAY = 'envoy-gateway',
  /** Google Cloud's load balancers, as GKE sets them up. */
  GKE = 'gke',
  /** The Kubernetes project's ingress-nginx, and not F5's NGINX Ingress Controller. */
  INGRESS_NGINX = 'ingress-nginx',
  /** OpenShift's router. */
  OPENSHIFT = 'openshift',
  /** Any other, such as Traefik or Istio. It gets a plain Ingress or HTTPRoute. */
  OTHER = 'other',
}
