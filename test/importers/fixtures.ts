// An input in each format that uses most of what the format has. Tests refer to their line numbers.
import { strToU8, zipSync } from 'fflate';

/** Stands for every credential in the fixtures. */
export const PASSWORD = 'hunter2-do-not-copy';

export function zipOf(files: Record<string, string>): Uint8Array {
  return zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)])));
}

export const OPENFAAS = {
  'stack.yml': `version: 1.0
provider:
  name: openfaas
  gateway: https://faas.example.com
functions:
  greet:
    lang: node22
    handler: ./greet
    image: example.com/greet:latest
    namespace: shop
    environment:
      RATIO: 1.0
      debug: on
      region: inline
      exec_timeout: 1m30s
      max_inflight: 7
      DB_PASSWORD: ${PASSWORD}
    environment_file: [first.yml, second.yml]
    secrets: [api]
    labels:
      team: sales
      com.openfaas.scale.min: 2
      com.openfaas.scale.max: 6
      com.openfaas.scale.type: cpu
      com.openfaas.scale.target: 100
    annotations:
      topic: cron-function, orders.created
      schedule: "*/5 * * * *"
      com.openfaas.serviceaccount: reader
      prometheus.io/scrape: false
    constraints: ["disk=ssd", "node.platform.os == linux"]
    requests: { cpu: 200m, memory: 64Mi }
    limits: { memory: 1G }
  figlet:
    skip_build: true
    image: example.com/\${OWNER:-team}/figlet:\${TAG:-1.2}
    namespace: shop
    fprocess: figlet -f small
    readonly_root_filesystem: true
    secrets: [first-key, second-key]
    environment: { port: 9000 }
    labels: { com.openfaas.scale.min: 3, com.openfaas.scale.max: 3, com.openfaas.scale.zero: true }
    annotations:
      com.openfaas.ready.http.path: /ready
      com.openfaas.ready.http.periodSeconds: 4
      com.openfaas.profile: gpu
`,
  'first.yml': 'environment:\n  region: first\n  level: first\n',
  'second.yml': 'environment:\n  level: second\n',
  'greet/handler.js':
    "const { word } = require('./words');\nmodule.exports = async (event, context) => context.status(201).succeed(`${word} ${event.body.name}`);\n",
  'greet/words.js': "exports.word = 'Hello';\n",
};

export const FISSION = {
  'specs/env.yaml': `apiVersion: fission.io/v1
kind: Environment
metadata: { name: node, namespace: shop }
spec:
  version: 2
  poolsize: 3
  imagepullsecret: registry
  resources: { requests: { cpu: 50m }, limits: { memory: 128Mi } }
  runtime:
    image: ghcr.io/fission/node-env-22:1.33.0
    container:
      env: [{ name: REGION, value: eu }, { name: API_TOKEN, value: ${PASSWORD} }]
    podspec:
      nodeSelector: { disk: ssd }
      tolerations: [{ key: team, operator: Equal, value: shop, effect: NoExecute, tolerationSeconds: 60 }]
      priorityClassName: high
`,
  'specs/functions.yaml': `kind: ArchiveUploadSpec
name: users-zip
include: [users/*]
exclude: [users/notes.txt]
---
apiVersion: fission.io/v1
kind: Package
metadata: { name: users, namespace: shop }
spec:
  environment: { name: node, namespace: shop }
  source: { type: url, url: archive://users-zip, checksum: {} }
---
apiVersion: fission.io/v1
kind: Function
metadata: { name: get-user, namespace: shop }
spec:
  environment: { name: node, namespace: shop }
  package: { functionName: users.get, packageref: { name: users, namespace: shop } }
  functionTimeout: 20
  secrets: [{ name: db, namespace: shop }]
  configmaps: [{ name: flags, namespace: shop, mountPath: /etc/flags }]
  resources: { limits: { memory: 256Mi } }
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy:
      ExecutorType: newdeploy
      MinScale: 2
      MaxScale: 9
      TargetCPUPercent: 60
      hpaMetrics:
        - { type: External, external: { metric: { name: lag, selector: { matchLabels: { queue: a } } }, target: { type: AverageValue, averageValue: 500m } } }
      hpaBehavior: { scaleDown: { stabilizationWindowSeconds: 600, policies: [{ type: Pods, value: 2, periodSeconds: 30 }] } }
---
apiVersion: fission.io/v1
kind: Function
metadata: { name: get-user-next, namespace: shop }
spec:
  environment: { name: node, namespace: shop }
  package: { functionName: users.next, packageref: { name: users, namespace: shop } }
  concurrency: 5
`,
  'specs/triggers.yaml': `apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: { name: user, namespace: shop }
spec:
  relativeurl: /users/{id:[0-9]+}
  methods: [GET, put]
  routeConfig: { hostnames: [api.example.com] }
  corsConfig: { allowOrigins: ["https://shop.example.com"], allowCredentials: true, maxAge: 10m }
  functionref: { type: name, name: get-user }
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: { name: canary, namespace: shop }
spec:
  prefix: /people
  keepPrefix: true
  functionref: { type: function-weights, functionweights: { get-user: 90, get-user-next: 10 } }
  createingress: true
---
apiVersion: fission.io/v1
kind: TimeTrigger
metadata: { name: nightly, namespace: shop }
spec: { cron: "0 30 1 * * *", functionref: { type: name, name: get-user } }
---
apiVersion: fission.io/v1
kind: MessageQueueTrigger
metadata: { name: clicks, namespace: shop }
spec:
  messageQueueType: kafka
  topic: clicks
  maxRetries: 4
  errorTopic: failed
  metadata: { bootstrapServers: "a:9092,b:9092", consumerGroup: counter }
  functionref: { type: name, name: get-user }
---
apiVersion: fission.io/v1
kind: MessageQueueTrigger
metadata: { name: rabbit, namespace: shop }
spec:
  messageQueueType: rabbitmq
  topic: jobs
  metadata: { host: "amqp://guest:${PASSWORD}@rabbit:5672" }
  functionref: { type: name, name: get-user-next }
---
apiVersion: fission.io/v1
kind: KubernetesWatchTrigger
metadata: { name: jobs, namespace: shop }
spec: { type: job, namespace: batch, labelselector: { tier: night }, functionref: { type: name, name: get-user } }
`,
  'users/users.js':
    "exports.get = async ({ request }) => ({ status: 200, body: `user ${request.get('x-fission-params-id')}` });\nexports.next = exports.get;\n",
  'users/notes.txt': 'excluded',
};

export const KUBELESS = {
  'export.yaml': `apiVersion: v1
kind: List
items:
- apiVersion: kubeless.io/v1beta1
  kind: Function
  metadata:
    name: echo
    namespace: shop
    uid: 5d2f7c1e-0000-4000-8000-000000000000
    resourceVersion: "349"
    finalizers: [kubeless.io/function]
    labels: { created-by: kubeless, function: echo, topic: news }
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: '{"env":[{"name":"SECRET","value":"${PASSWORD}"}]}'
  spec:
    runtime: nodejs22
    handler: echo.reply
    timeout: "45"
    function: |
      module.exports = { reply: (event, context) => \`\${context['function-name']} got \${event.data.word}\` };
    deps: '{ "dependencies": {} }'
    deployment:
      metadata: { creationTimestamp: null }
      spec:
        strategy: {}
        template:
          metadata: { annotations: { team: news } }
          spec:
            containers:
            - name: ""
              imagePullPolicy: Always
              env:
              - { name: SECRET, value: ${PASSWORD} }
              - { name: USER, valueFrom: { secretKeyRef: { name: db, key: user, optional: true } } }
              - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
              - { name: GREETING, value: "I am $(POD)" }
              envFrom: [{ configMapRef: { name: flags }, prefix: FLAG_ }]
              resources: { limits: { cpu: "0.5", nvidia.com/gpu: 1 } }
              volumeMounts: [{ name: db, mountPath: /var/run/secrets/kubeless.io/db }, { name: cache, mountPath: /cache }]
            volumes: [{ name: db, secret: { secretName: db, defaultMode: 420 } }, { name: cache, emptyDir: {} }]
      status: {}
    horizontalPodAutoscaler:
      spec:
        minReplicas: 2
        maxReplicas: 4
        scaleTargetRef: { kind: Deployment, name: echo }
        metrics: [{ type: Resource, resource: { name: cpu, targetAverageUtilization: 55 } }]
- apiVersion: kubeless.io/v1beta1
  kind: HTTPTrigger
  metadata: { name: echo, namespace: shop }
  spec: { function-name: echo, host-name: Echo.example.com, path: say, gateway: nginx, tls-secret: cert, cors-enable: true, basic-auth-secret: users }
- apiVersion: kubeless.io/v1beta1
  kind: CronJobTrigger
  metadata: { name: tick, namespace: shop }
  spec: { function-name: echo, schedule: "*/10 * * * *", payload: { word: tick, count: 2, text: "2" } }
- apiVersion: kubeless.io/v1beta1
  kind: KafkaTrigger
  metadata: { name: news, namespace: shop }
  spec: { topic: news, functionSelector: { matchLabels: { created-by: kubeless, topic: news } } }
- apiVersion: v1
  kind: Secret
  metadata: { name: db, namespace: shop }
  stringData: { user: ${PASSWORD} }
`,
};

export const JSFUNCTION = {
  'function.yaml': `apiVersion: faas.redhat.com/v1alpha1
kind: JSFunction
metadata:
  name: listener
  namespace: shop
spec:
  events: true
  package: |
    { "name": "listener" }
  func: |
    module.exports = (context) => (context.cloudevent ? 'an event' : 'a request');
`,
};

export const OSCAR = {
  'fdl.yaml': `functions:
  oscar:
  - edge:
      name: resize
      image: example.com/magick:7
      script: resize.sh
      cpu: '0.5'
      memory: 1Gi
      enable_gpu: true
      image_pull_secrets: [registry]
      environment:
        Variables: { WIDTH: 100 }
        secrets: { LICENCE: ${PASSWORD} }
      input: [{ storage_provider: minio, path: images/in }]
      output: [{ storage_provider: s3.aws, path: images/out, suffix: [png] }]
      volume: { size: 1500Mi, mount_path: /cache }
  - edge:
      name: gallery
      image: example.com/web:1
      script: serve.sh
      expose: { api_port: [8000], min_scale: 2, max_scale: 5, cpu_threshold: 50, rewrite_target: true, health_path: /up }
storage_providers:
  s3:
    aws: { access_key: AKIA0000000000000000, secret_key: ${PASSWORD} }
`,
  'resize.sh': '#!/bin/bash\r\nconvert "$INPUT_FILE_PATH" "$TMP_OUTPUT_DIR/small.png"\r\n',
  'serve.sh': 'exec web --started "$(date)"\n',
};

export const FUNC = {
  'func.yaml': `specVersion: 0.36.0
name: notify
runtime: node
registry: example.com/team
domain: apps.example.com
created: 2025-01-01T00:00:00Z
build:
  builder: pack
run:
  envs:
  - { name: LEVEL, value: 3 }
  - { name: STAGE, value: '{{ env:STAGE }}' }
  - { name: USER, value: '{{ secret:mail:user }}' }
  - { name: MODE, value: '{{configMap:flags:mode}}' }
  - { value: '{{ secret:extra }}' }
  - { name: SMTP_URL, value: 'smtp://me:${PASSWORD}@mail' }
  volumes:
  - { secret: mail, path: /etc/mail }
  - { emptyDir: { medium: Memory, sizeLimit: 64Mi }, path: /scratch }
  - { persistentVolumeClaim: { claimName: outbox }, path: /outbox }
deploy:
  namespace: shop
  serviceAccountName: mailer
  labels: [{ key: team, value: mail }]
  annotations: { owner: mail }
  options:
    scale: { min: 1, max: 8, metric: concurrency, target: 20, utilization: 80 }
    resources: { requests: { cpu: 100m }, limits: { cpu: 1, concurrency: 50 } }
  subscriptions:
  - { source: bus, filters: { type: order.created, region: eu } }
`,
  'index.js':
    'module.exports = { handle: (context, body) => ({ statusCode: 202, body: { to: body.to, copy: context.query.copy } }) };\n',
};

export const FIXTURES = { OPENFAAS, FISSION, KUBELESS, JSFUNCTION, OSCAR, FUNC };

/** A stack with one function, `fn`, whose settings are given as lines. They start on line 4. */
export function stack(...lines: string[]): string {
  return `provider: { name: openfaas, gateway: 'https://faas.example.com' }\nfunctions:\n  fn:\n${lines.map((line) => `    ${line}\n`).join('')}`;
}

/** A file with an object on each odd line. */
export function resources(apiVersion: string, ...objects: Array<[kind: string, name: string, spec: object]>): string {
  return objects
    .map(([kind, name, spec]) => JSON.stringify({ apiVersion, kind, metadata: { name }, spec }))
    .join('\n---\n');
}
