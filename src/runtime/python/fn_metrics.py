import math
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence

from fn_config import SKIPPED_STATUS
from fn_output import stderr, stdout

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BUCKET_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, math.inf)
_CHECKER_AGENTS = ("kube-probe/", "GoogleHC/", "ELB-HealthChecker/", "Prometheus/")


class Metrics:
    """Prometheus metrics. No label takes its value from a request, so the number of series is bounded."""

    def __init__(self, function_name: str) -> None:
        self._own = f"function={_quote(function_name)}"
        self._started_at = time.time()
        self._calls: defaultdict[tuple[str, int], int] = defaultdict(int)
        self._buckets = [0] * len(_BUCKET_SECONDS)
        self._total_seconds = 0.0
        self._batch_events: dict[str, int] = {}

    def record(self, trigger: str, status: int, seconds: float) -> None:
        """`trigger` is empty for a call that came through no HTTP trigger."""
        self._calls[trigger, status] += 1
        self._buckets[bisect_left(_BUCKET_SECONDS, seconds)] += 1
        self._total_seconds += seconds

    def record_batch(self, size: int, failures: Sequence[Mapping[str, object]] | None) -> None:
        """With no `failures`, the whole call has failed."""
        counts = self._batch_events = self._batch_events or {"handled": 0, "failed": 0, "skipped": 0}
        counts["failed" if failures is None else "handled"] += size - len(failures or ())
        for failure in failures or ():
            counts["skipped" if failure.get("status") == SKIPPED_STATUS else "failed"] += 1

    def render(self, in_flight: int, bytes_in_flight: int) -> str:
        own = self._own
        lines = _heading("calls_total", "counter", "Calls that have ended, by HTTP trigger and status code.")
        for (trigger, status), count in self._calls.items():
            lines.append(f'cdk8s_fn_calls_total{{{own},trigger={_quote(trigger)},code="{status}"}} {count}')
        lines += _heading("call_duration_seconds", "histogram", "Time from the head of a request to the end of its response.")
        total = 0
        for bound, count in zip(_BUCKET_SECONDS, self._buckets):
            total += count
            lines.append(f'cdk8s_fn_call_duration_seconds_bucket{{{own},le="{"+Inf" if bound == math.inf else bound}"}} {total}')
        lines += [
            f"cdk8s_fn_call_duration_seconds_sum{{{own}}} {self._total_seconds}",
            f"cdk8s_fn_call_duration_seconds_count{{{own}}} {total}",
            *_heading("calls_in_flight", "gauge", "Calls that are running now."),
            f"cdk8s_fn_calls_in_flight{{{own}}} {in_flight}",
            *_heading("bytes_in_flight", "gauge", "Memory that is set aside for requests and responses now."),
            f"cdk8s_fn_bytes_in_flight{{{own}}} {bytes_in_flight}",
            *_heading("log_lines_dropped_total", "counter", "Lines that were dropped as the log was not read fast enough."),
            f"cdk8s_fn_log_lines_dropped_total{{{own}}} {stdout.dropped_lines + stderr.dropped_lines}",
            *_heading("start_time_seconds", "gauge", "When the process started, in Unix time."),
            f"cdk8s_fn_start_time_seconds {self._started_at:.3f}",
        ]
        if self._batch_events:
            lines += _heading("batch_events_total", "counter", "Events that came in batches, by what became of them.")
            lines += [f'cdk8s_fn_batch_events_total{{{own},result="{result}"}} {count}' for result, count in self._batch_events.items()]
        return "\n".join(lines) + "\n"


def is_from_checker(headers: Mapping[str, str]) -> bool:
    """Whether a request is a health check or a scrape. What a proxy passes on from a client has `X-Forwarded-For`."""
    return "x-forwarded-for" not in headers and headers.get("user-agent", "").startswith(_CHECKER_AGENTS)


def _heading(name: str, kind: str, description: str) -> list[str]:
    return [f"# HELP cdk8s_fn_{name} {description}", f"# TYPE cdk8s_fn_{name} {kind}"]


def _quote(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
