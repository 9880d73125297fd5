import { App } from 'cdk8s';
import { Cluster, Runtime } from 'cdk8s-fn';
import { ShopChart } from './chart';

const app = new App();
// sharp is native code, so the thumbnail worker goes into an image. `apply` builds it and pushes it here.
Cluster.configure(app, { imageRepository: 'registry.example.com/shop' });
// The load balancer has the certificate. If yours does not, give each route a `tlsSecret`.
Cluster.configure(app, { tlsInFront: true });

new ShopChart(app, 'shop', {
  host: 'shop.example.com',
  issuer: 'https://login.example.com',
  runtime: Runtime.NODE_24,
});

app.synth();
