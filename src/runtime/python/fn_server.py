import asyncio
import math
import os
import socket
from collections.abc import Callable
from functools import partial

from fn_adapter import Adapter, Probe
from fn_answer import Answer, refusal_answer, text_answer
from fn_call import Call
from fn_config import ADMIN_PORT, DEFAULT_MEMORY_LIMIT_BYTES, INTERNAL_PORT, METRICS_PORT, PUBLIC_PORT, REPLAY_HOST_HEADER, RuntimeConfig, RuntimeEnv, integer_env
from fn_connection import Connection
from fn_connections import Connections
from fn_exchange import Exchange
from fn_load import Handler
from fn_log import log
from fn_metrics import METRICS_TYPE
from fn_refusal import Refusal
from fn_router import RouteMatch
from fn_service import Service
from fn_serving_hosts import ServingHosts
from fn_shutdown import run_shutdown_work

# Longer than proxies keep an idle connection, or they would reuse one as it closes and answer 502.
IDLE_MS = 120_000
HEAD_SECONDS = 60
_BACKLOG = 511
# Stands in for a head that could not be read. Nothing says where the next request starts, and HTTP/1.0 closes.
_UNREADABLE_HEAD = "GET / HTTP/1.0\r\n\r\n"
_STUCK = text_answer(503, "calls that are stuck past their timeout keep others out")
_NO_CALLS = refusal_answer(Refusal(403, "This address serves only health checks and metrics. Call a route."))

Dispatch = Callable[[Exchange], Answer | Call]
"""Decides what a request to one port is."""


class FunctionServer:
    """Listens on the function's ports and decides what each request is."""

    def __init__(self, config: RuntimeConfig, handler: Handler | Adapter) -> None:
        self._config = config
        self._service = Service(config, handler)
        self._adapter = handler if isinstance(handler, Adapter) else None
        self._listeners: list[asyncio.Server] = []
        self._connections = Connections(
            config.get("memoryLimitBytes", DEFAULT_MEMORY_LIMIT_BYTES),
            self._service.admission.slots.limit,
            config.get("idleTimeoutMs", IDLE_MS) / 1000,
            HEAD_SECONDS,
        )
        self._call_seconds = config.get("timeoutMs", math.inf) / 1000 + HEAD_SECONDS

    async def start(self) -> None:
        if self._adapter:
            await self._adapter.start()
        port = integer_env(RuntimeEnv.PORT, INTERNAL_PORT)
        ports: dict[str, int] = {}
        # `port` opens last, as it is the one that says the pod is ready.
        if header := self._config.get("publicHostHeader"):
            hosts = ServingHosts(header.lower(), self._config.get("routes", []))
            refuses = self._config.get("refusesClusterCalls")
            if refuses:
                ports["port"] = await self._listen(_in_pod(ADMIN_PORT), self._dispatch_internal, "127.0.0.1")
            from_cluster = self._reports_only if refuses else self._dispatch_internal
            ports["publicPort" if refuses else "port"] = await self._listen(port, partial(self._dispatch_by_host, hosts, from_cluster))
        else:
            ports["metricsPort"] = await self._listen(_in_pod(METRICS_PORT), self._reports_only)
            ports["publicPort"] = await self._listen(
                integer_env(RuntimeEnv.PUBLIC_PORT, PUBLIC_PORT),
                lambda exchange: self._dispatch_public(exchange, exchange.headers.get("host", "")),
            )
            ports["port"] = await self._listen(port, self._dispatch_internal)
        self._sweep()
        log.info("Listening", function=self._config["name"], **ports)

    async def drain(self, delay_ms: int) -> None:
        """Keeps accepting for `delay_ms`, while proxies learn that the pod is going, and then finishes what is running."""
        self._connections.is_draining = True
        if self._adapter:
            self._adapter.is_draining = True
        log.info("Draining", delayMs=delay_ms, inFlight=self._service.admission.slots.taken)
        await asyncio.sleep(delay_ms / 1000)
        for listener in self._listeners:
            listener.close()
        await self._service.admission.slots.idle()
        self._connections.batch.flush()
        try:
            if self._adapter:
                await self._adapter.stop()
        finally:
            await run_shutdown_work()
        log.info("Stopped")

    async def _listen(self, port: int, dispatch: Dispatch, host: str = "") -> int:
        host = host or os.environ.get(RuntimeEnv.HOST, "")
        is_dual = not host and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if is_dual or ":" in host else socket.AF_INET
        bound = socket.create_server((host, port), family=family, dualstack_ipv6=is_dual)
        # A forked child that kept the port would leave callers waiting once the server has stopped accepting.
        os.register_at_fork(after_in_child=bound.close)
        connect = partial(Connection, partial(self._serve, dispatch), self._connections)
        self._listeners.append(await asyncio.get_running_loop().create_server(connect, sock=bound, backlog=_BACKLOG))
        return bound.getsockname()[1]

    def _sweep(self) -> None:
        """One timer for all connections is far cheaper than two for each request."""
        self._connections.abort_expired()
        asyncio.get_running_loop().call_later(1, self._sweep)

    def _serve(self, dispatch: Dispatch, connection: Connection, head: str | None) -> None:
        exchange = None
        try:
            exchange = Exchange(connection, head)
            if exchange.path[:1] != "/":
                raise Refusal(400, 'The request target must be a path that starts with "/".')
            outcome = dispatch(exchange)
        except Refusal as refusal:
            exchange = exchange or Exchange(connection, _UNREADABLE_HEAD)
            outcome = refusal_answer(refusal)
        if isinstance(outcome, Call):
            outcome.start()
        else:
            exchange.send(outcome)
        if not exchange.is_finished:
            connection.has_call = isinstance(outcome, Call)
            connection.expire_in(self._call_seconds if connection.has_call else HEAD_SECONDS)
            exchange.watch_connection()

    def _dispatch_by_host(self, hosts: ServingHosts, from_cluster: Dispatch, exchange: Exchange) -> Answer | Call:
        host = hosts.public_host_of(exchange.headers)
        return from_cluster(exchange) if host is None else self._dispatch_public(exchange, host)

    def _dispatch_internal(self, exchange: Exchange) -> Answer | Call:
        return self._report(exchange) or self._dispatch_call(exchange)

    def _reports_only(self, exchange: Exchange) -> Answer:
        return self._report(exchange) or _NO_CALLS

    def _report(self, exchange: Exchange) -> Answer | None:
        """Answers health checks and scrapes."""
        admission, metrics = self._service.admission, self._service.metrics
        match exchange.path:
            case "/_fn/live":
                return _STUCK if admission.is_stuck else self._ask_code("liveness")
            case "/_fn/ready":
                return self._readiness()
            case "/_fn/metrics":
                return text_answer(200, metrics.render(admission.slots.taken, admission.budget.used_bytes), METRICS_TYPE)
            case _:
                return None

    def _dispatch_call(self, exchange: Exchange) -> Answer | Call:
        host = exchange.headers.get(REPLAY_HOST_HEADER)
        routed = None if host is None else self._service.admission.route(exchange, host, is_replay=True)
        if isinstance(routed, RouteMatch):
            return Call(self._service, exchange, routed, True)
        return routed if isinstance(routed, Answer) else Call(self._service, exchange)

    def _readiness(self) -> Answer:
        if self._connections.is_draining:
            return text_answer(503, "draining")
        return _STUCK if self._service.admission.is_stuck else self._ask_code("readiness")

    def _ask_code(self, probe: Probe) -> Answer:
        """Some handler styles have health checks of their own."""
        try:
            if not self._adapter or self._adapter.is_healthy(probe):
                return text_answer(200, "ok")
        except Exception as error:
            log.error("A health check failed", probe=probe, error=error)
        return text_answer(503, f"the code's {probe} check failed")

    def _dispatch_public(self, exchange: Exchange, host: str) -> Answer | Call:
        routed = self._service.admission.route(exchange, host)
        if isinstance(routed, RouteMatch):
            return Call(self._service, exchange, routed)
        return self._readiness() if routed == "health check" else routed


def _in_pod(port: int) -> int:
    """A runtime that is told its public port shares a machine with others, so it takes any free port for the rest."""
    return 0 if os.environ.get(RuntimeEnv.PUBLIC_PORT) else port
