"""What the constructs tell the runtime. The names mirror src/contract."""

import json
import os
from typing import Literal, NotRequired, TypedDict


class CorsConfig(TypedDict):
    origins: list[str]
    headers: NotRequired[list[str]]
    exposeHeaders: NotRequired[list[str]]
    credentials: NotRequired[bool]
    maxAgeSeconds: NotRequired[int]


class JwtConfig(TypedDict):
    kind: Literal["jwt"]
    issuer: str
    audience: str
    scopes: NotRequired[list[str]]
    subjects: NotRequired[list[str]]
    claims: NotRequired[dict[str, list[str]]]
    jwksUrl: NotRequired[str]
    cookie: NotRequired[str]
    certificateAuthority: NotRequired[str]
    proxy: NotRequired[str]


class ApiKeyConfig(TypedDict):
    kind: Literal["api-key"]
    secret: str


class WebhookConfig(TypedDict):
    kind: Literal["webhook"]
    scheme: str
    secret: str


AuthConfig = JwtConfig | ApiKeyConfig | WebhookConfig


class RouteConfig(TypedDict):
    trigger: str
    path: str
    host: NotRequired[str]
    exact: NotRequired[bool]
    methods: NotRequired[list[str]]
    cors: NotRequired[CorsConfig]
    auth: NotRequired[AuthConfig]
    events: NotRequired[bool]
    https: NotRequired[bool]
    proxyNamesItself: NotRequired[bool]


class RecordingConfig(TypedDict):
    samplePercent: float
    maxBodyBytes: int
    redact: NotRequired[list[str]]


class TracingConfig(TypedDict):
    service: str
    samplePercent: float
    url: NotRequired[str]
    logsSpans: NotRequired[bool]


class AnnouncementConfig(TypedDict):
    host: str
    port: int
    tokenFile: str


class WorkflowConfig(TypedDict):
    version: int


class RuntimeConfig(TypedDict):
    name: str
    entry: str
    handler: str
    style: NotRequired[str]
    timeoutMs: NotRequired[int]
    maxBodyBytes: NotRequired[int]
    maxConcurrency: NotRequired[int]
    memoryLimitBytes: NotRequired[int]
    drainDelayMs: NotRequired[int]
    idleTimeoutMs: NotRequired[int]
    replyType: NotRequired[str]
    publish: NotRequired[dict[str, str]]
    delays: NotRequired[list[str]]
    invoke: NotRequired[dict[str, str]]
    workflows: NotRequired[dict[str, str]]
    workflow: NotRequired[WorkflowConfig]
    routes: NotRequired[list[RouteConfig]]
    publicHostHeader: NotRequired[str]
    refusesClusterCalls: NotRequired[bool]
    recording: NotRequired[RecordingConfig]
    waker: NotRequired[AnnouncementConfig]
    logLevel: NotRequired[str]


class RuntimeEnv:
    CONFIG = "CDK8S_FN_CONFIG"
    PORT = "PORT"
    PUBLIC_PORT = "CDK8S_FN_PUBLIC_PORT"
    HOST = "CDK8S_FN_HOST"
    CODE_DIR = "CDK8S_FN_CODE_DIR"
    AUTH_DIR = "CDK8S_FN_AUTH_DIR"
    TRACING = "CDK8S_FN_TRACING"
    TRACING_HEADERS = "CDK8S_FN_TRACING_HEADERS"
    NAMESPACE = "CDK8S_FN_NAMESPACE"
    EVENT = "CDK8S_FN_EVENT"
    EVENT_ID = "CDK8S_FN_EVENT_ID"


INTERNAL_PORT = 8080
PUBLIC_PORT = 8081
ADMIN_PORT = 8082
METRICS_PORT = 8083
CODE_DIR = "/var/cdk8s-fn/code"
AUTH_DIR = "/var/cdk8s-fn/auth"
REPLAY_HOST_HEADER = "x-cdk8s-fn-replay-host"
TRIGGER_HEADER = "cdk8s-fn-trigger"
TIME_LEFT_HEADER = "cdk8s-fn-time-left-ms"
ATTEMPT_HEADER = "cdk8s-fn-attempt"
ORDER_BY_HEADER = "cdk8s-fn-order-by"
BATCH_TYPE = "application/cloudevents-batch+json"
PARTIAL_STATUS = 207
SKIPPED_STATUS = 424
MAX_ANSWER_BYTES = 6 * 1024 * 1024
CODE_ARCHIVE_FILE = "cdk8s-fn-code.json.gz"
PYTHON_PACKAGES_DIR = "site-packages"
DEFAULT_MEMORY_LIMIT_BYTES = 512 * 1024 * 1024
NAMESPACE_PLACEHOLDER = "{namespace}"
SCHEDULE_SOURCE = "/cdk8s-fn/schedules"


def required_env(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise ValueError(f"The variable {name} is not set. Start this program from the manifests that cdk8s-fn synthesizes.")


def json_env(name: str) -> dict[str, object]:
    try:
        return json.loads(required_env(name))
    except json.JSONDecodeError as cause:
        raise ValueError(f"The variable {name} is not JSON. Synthesize the manifests again rather than editing it.") from cause


def integer_env(name: str, fallback: int) -> int:
    text = os.environ.get(name) or str(fallback)
    if not text.isdecimal():
        raise ValueError(f'The variable {name} must be a whole number, not "{text}".')
    return int(text)
