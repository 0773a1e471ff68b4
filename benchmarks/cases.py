"""One contestant's turn, in a process of its own. It prints its figures as JSON and exits."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import policies
from .masking import texts

Figures = dict[str, float]


def timed(work: Callable[[int], object], times: int, then: Callable[[], object] = int) -> Figures:
    """Microseconds each, after a warm-up. The wait for `then` is not the caller's."""
    for number in range(min(times // 10, 500)):
        work(number)
    then()
    caller, process, wall = time.thread_time(), time.process_time(), time.perf_counter()
    for number in range(times):
        work(number)
    caller = time.thread_time() - caller
    then()
    spent = {
        "caller": caller,
        "process": time.process_time() - process,
        "wall": time.perf_counter() - wall,
    }
    return {name: seconds / times * 1e6 for name, seconds in spent.items()}


def emit(url: str) -> Figures:
    import agentnotify_nb as an

    an.configure(notifications=[an.WebhookNotificationBackend(f"{url}/{n}") for n in range(3)])
    an.emit("First")
    time.sleep(1)  # The channels load httpx.
    return timed(lambda number: an.emit(f"Finished step {number} of the export"), 20_000)


def loguru() -> Figures:
    from loguru import logger

    logger.remove()
    logger.add(Path(os.environ["AGENTNOTIFY_HOME"], "loguru.log"))
    return timed(lambda number: logger.info(f"Finished step {number} of the export"), 20_000)


def read_file(path: str, limit: int = 10) -> str:
    return "contents"


def _added(work: Callable[[int], object]) -> Figures:
    bare = timed(lambda number: read_file(f"data/{number}.csv"), 10_000)
    return {name: value - bare[name] for name, value in timed(work, 10_000).items()}


def gate() -> Figures:
    import agentnotify_nb as an

    globs = [
        f"{verb}_*" for verb in ("delete", "drop", "send", "pay", "kill", "move", "push", "grant")
    ]
    an.configure(
        ask=[*globs, "read_file(path=*.env)", "write_file(path=/etc/*)"],
        block=[*(f"admin_{glob}" for glob in globs), "shell(command=rm *)", "drop_table"],
    )
    guarded = an.guard(read_file, ask=False)
    with an.task("Benchmark"):
        return _added(lambda number: guarded(f"data/{number}.csv"))


def conditions(style: str) -> Figures:
    """The caller's CPU for an allowed call of each tool, and the mean."""
    import agentnotify_nb as an

    os.chdir(os.environ["AGENTNOTIFY_HOME"])
    for folder in ("src/app", "tests", "vault"):
        os.makedirs(folder)
    an.configure(**policies.POLICIES[style])
    figures = {}
    with an.task("Benchmark"):
        for name, (tool, values) in policies.CALLS.items():
            guarded = an.guard(tool, ask=False)

            def work(
                n: int, call: Callable[..., object] = guarded, texts: list[str] = values
            ) -> None:
                call(texts[n % len(texts)].format(n=next(policies.serial)))

            figures[name] = timed(work, 1000)["caller"]
    return {**figures, "caller": sum(figures.values()) / len(figures)}


def span(destination: str) -> Figures:
    """`destination` is "memory", for a batch processor, or "file", written as each span ends."""
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace import export as sdk

    class Nowhere(sdk.SpanExporter):
        def export(self, spans: object) -> sdk.SpanExportResult:
            return sdk.SpanExportResult.SUCCESS

    del os.environ["OTEL_SDK_DISABLED"]
    provider = TracerProvider()
    if destination == "memory":
        provider.add_span_processor(sdk.BatchSpanProcessor(Nowhere(), max_queue_size=20_000))
    else:
        out = Path(os.environ["AGENTNOTIFY_HOME"], "spans.jsonl").open("w")  # noqa: SIM115
        to_file = sdk.ConsoleSpanExporter(out=out, formatter=lambda it: f"{it.to_json(None)}\n")
        provider.add_span_processor(sdk.SimpleSpanProcessor(to_file))
    tracer = provider.get_tracer("benchmark")

    def traced(number: int) -> None:
        path = f"data/{number}.csv"
        with tracer.start_as_current_span(
            "read_file", attributes={"path": path, "limit": 10}
        ) as it:
            it.set_attribute("output", read_file(path))

    return _added(traced)


def webhook(url: str, times: str, batch_size: str) -> Figures:
    import agentnotify_nb as an

    an.configure(notifications=an.WebhookNotificationBackend(url, batch_size=int(batch_size)))
    return timed(lambda number: an.emit(f"Step {number}"), int(times), lambda: an.flush(None))


def apprise(url: str, times: str) -> Figures:
    import apprise

    sender = apprise.Apprise(url.replace("http://", "json://"))
    return timed(lambda number: sender.notify(f"Step {number}"), int(times))


def backlog(url: str) -> Figures:
    """With the receiver down: memory in MB, and time per event, at a tenth and at the end."""
    import psutil

    import agentnotify_nb as an

    an.configure(notifications=an.WebhookNotificationBackend(url))
    an.emit("First")
    time.sleep(1)
    figures, began = {}, time.process_time()
    for number in range(1, 1_000_001):
        an.emit(f"Step {number}")
        if number in (100_000, 1_000_000):
            figures[f"time {number}"] = (time.process_time() - began) / number * 1e6
            # Not the peak: on Linux, a process begins with that of its parent.
            figures[f"memory {number}"] = psutil.Process().memory_info().rss / 1e6
    return figures


def _masking_cost(text: str) -> float:
    """Milliseconds a megabyte: the mean of a prompt's copy and the backends'."""
    try:
        from agentnotify_nb.core.redaction.secrets import Masker
    except ImportError:  # Release 0.1.0.
        from agentnotify_nb.core.masking import Masker

    Masker().mask(text[:2000], review=True)
    began = time.process_time()
    Masker().mask(text)
    Masker().mask(text, review=True)
    return (time.process_time() - began) / 2 / len(text) * 1e9


def masking(package: str) -> Figures:
    sys.path.insert(0, package)
    return {kind: _masking_cost(texts.ordinary(kind, 300_000)) for kind in texts.ORDINARY}


def large_prompt(kind: str) -> Figures:
    """Milliseconds of CPU for an approved call with an argument of 1 MB."""
    import agentnotify_nb as an

    guarded = an.guard(lambda content: "done", responder=lambda prompt: prompt.approve())
    text = texts.ordinary(kind.removesuffix(" as dicts"), 1_000_000)
    is_parsed = kind.endswith(" as dicts")
    content = [json.loads(line[:-1]) for line in text.splitlines()[:-1]] if is_parsed else text
    guarded(content[:20] if is_parsed else content[:2000])
    began = time.process_time()
    guarded(content)
    return {"process": (time.process_time() - began) * 1000}


def hostile(size: str) -> Figures:
    costs = [_masking_cost(texts.hostile(unit, int(size))) for unit in texts.HOSTILE]
    return {"mean": sum(costs) / len(costs)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])), flush=True)
    os._exit(0)  # What is still unsent is of no interest.
