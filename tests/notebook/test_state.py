"""The header, a sweep's counts, alarms and notes say what is so, live and in the record."""

import threading

import psutil
import pytest

from ..support import until
from ..support.steered import setup_cell, until_in_slow

pytestmark = pytest.mark.kernel

POOL = "from concurrent.futures import ProcessPoolExecutor; import multiprocessing\n"
POOL += "pool = ProcessPoolExecutor(2, multiprocessing.get_context('spawn'))"
DASK = "from distributed import Client, LocalCluster; from tests.cluster.sweep import CLUSTER\n"
DASK += "pool = an.watch(Client(LocalCluster(n_workers=1, threads_per_worker=4, {} **CLUSTER)))"
POOLS = {"threads": "pool = ThreadPoolExecutor(4)", "processes": POOL, "dask": DASK.format("")}


class Page:
    """What a page knows of the latest cell's panel."""

    def __init__(self, kernel, folder):
        self.kernel, self._folder = kernel, folder

    def start(self, code):
        self.kernel.until(lambda: not self.kernel.widgets or not self.kernel.updates)
        self._before = set(self.kernel.widgets)
        del self.kernel.updates[:]
        self.cell = self.kernel.start(code)

    def shows(self, read):
        """Wait until `read` finds something in the latest update, and return that."""
        updates = self.kernel.updates
        return self.kernel.until(lambda: updates and read(updates[-1]), 120)

    def reaches(self, state):
        return self.shows(lambda update: update["head"]["state"] == state and update)

    def counts(self, *wanted):
        def read(update):
            sweep = update["head"]["sweep"]
            return sweep and set(wanted) <= {each["text"] for each in sweep["counts"]} and sweep

        return self.shows(read)

    def press(self, action, **details):
        self.shows(lambda update: update["controls"])
        (comm,) = self.kernel.widgets - self._before
        self.kernel.say(comm, {"action": action, **details})

    def leave_note(self, text, place=0):
        recipient = self.shows(lambda update: update["controls"]["recipients"][place:])[0]
        self.press("note", text=text, **recipient)
        return self.shows(lambda update: update["head"]["notes"])[-1]["text"]

    def let_go(self, name="on"):
        (self._folder / name).touch()

    def record(self):
        self.kernel.finish(self.cell)
        return self.kernel.record(self.cell)

    def header(self):
        return self.record().splitlines()[0]

    def seen(self, key):
        return [update["head"][key] for update in self.kernel.updates]


@pytest.fixture
def page(kernel, tmp_path):
    assert kernel.run(setup_cell(tmp_path)) == ""
    return Page(kernel, tmp_path)


@pytest.fixture(params=POOLS)
def pool(page, request):
    assert page.kernel.run(POOLS[request.param]) == ""
    yield
    page.kernel.run("pool.shutdown()")


RETRY = "for n in range(2):\n    try:\n        {}\n    except KeyError: pass"
ENDINGS = [
    ("look(1); look(2)", "Finished", "success", ""),
    ("look(1); 1 / 0", "Failed", "error", ""),
    ("with an.task('t'): pass\n1 / 0", "Failed", "error", ""),
    ("look(1); raise KeyboardInterrupt", "Interrupted", "warning", ""),
    ("look(1); raise an.RunStopped('enough')", "Stopped", "warning", ""),
    (RETRY.format("n and look(n) or broken()"), "Finished", "warning", "1 failed call"),
    (RETRY.format("with an.task('t'): n or broken()"), "Finished", "warning", "1 failed run"),
    (RETRY.format("with an.task('t'): n and broken()"), "Failed", "error", ""),
    (RETRY.format("with an.task('t'): broken()") + "\nlook(1)", "Failed", "error", "2 failed runs"),
    ("%%agentnotify\nlook(1); 1 / 0", "Failed", "error", ""),
    ("look(1); await asyncio.sleep(0); 1 / 0", "Failed", "error", ""),
    ("look(1)", "Finished", "success", ""),
]


def test_the_header_says_how_each_cell_ended(page):
    for code, state, tone, setback in ENDINGS:
        page.start(code)
        assert f": {state} ·" in page.header(), code
        head = page.shows(lambda update: "record" in update and update["head"])
        assert head["tone"] == tone, code
        assert [t for t in head["totals"] if "failed" in t] == [setback][: bool(setback)], code


@pytest.mark.parametrize("step", ["look(n)", "with an.task('t'): look(n)"])
@pytest.mark.parametrize("ending", ["Stopped", "Interrupted"])
def test_a_loop_is_running_between_its_calls_until_it_is_ended(page, step, ending):
    page.start(f"for n in range(3):\n    {step}\nwait_for(go / 'on')\nlook(4)")
    page.shows(lambda update: "3 tool calls" in update["head"]["totals"])
    assert set(page.seen("state")) == {"Running"}
    if ending == "Stopped":
        page.press("halt")
        page.reaches("Stopping")
        page.let_go()
    else:
        page.kernel.interrupt()
    assert f": {ending} ·" in page.header()
    assert "Finished" not in page.seen("state")


def test_a_cell_is_interrupted_even_if_a_waiting_call_raises_first(page):
    page.start(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "try: (job := ThreadPoolExecutor().submit(an.guard(abs), -1)).result()\n"
        "except KeyboardInterrupt: job.result()"
    )
    page.reaches("Waiting for you")
    page.kernel.interrupt()
    assert ": Interrupted ·" in page.header()


def test_a_stop_that_the_cell_catches_is_still_a_stop(page):
    page.start("try: busy('a', go / 'on')\nexcept an.RunStopped: pass")
    page.press("halt")
    assert "a: Stopped ·" in page.header()


def test_a_cell_that_catches_an_interrupt_is_running_and_may_finish(page):
    page.start("try: busy('a', go / 'no')\nexcept KeyboardInterrupt: busy('b', go / 'on')")
    page.shows(lambda update: update["windows"]["*"]["total"] > 2)
    page.kernel.interrupt()
    assert page.shows(lambda u: u["head"]["title"] == "a, b" and u["head"])["state"] == "Running"
    page.let_go()
    header = page.header()
    assert "a, b: Finished ·" in header
    assert "1 stopped run" in header


def test_an_interrupt_shows_at_once_though_a_call_goes_on(page, tmp_path):
    page.start("""
@an.guard(ask=False)
def slow():
    try:
        (go / 'began').touch()
        while True: time.sleep(0.01)
    finally:
        while not (go / 'on').exists(): time.sleep(0.01)
with an.task('a'): slow()""")
    page.shows(lambda update: update["windows"]["*"]["total"] == 2)
    until((tmp_path / "began").exists)
    page.kernel.interrupt()
    page.reaches("Stopping")
    page.let_go()
    assert "Interrupted" in page.header()


def test_a_past_run_is_shown_by_its_own_events_whatever_the_cell_does(page):
    page.kernel.run("with an.task('old'): broken()")
    page.start("an.history().timeline(); raise KeyboardInterrupt")
    head = page.shows(lambda update: update["head"])
    assert head["state"] == "Failed"
    assert not head["running"]


def test_pausing_lasts_until_the_calls_under_way_have_ended(page, tmp_path):
    page.start(
        "pool = ThreadPoolExecutor(); pool.submit(numbered, 1, go / 'on')\nbusy('a', go / 'end')"
    )
    page.shows(lambda update: update["head"]["title"].count(",") and update["head"]["totals"][0])
    until_in_slow(tmp_path, 1)
    page.press("pause")
    held = page.shows(
        lambda u: any(row["status"] == "paused" for row in u["windows"]["*"]["rows"]) and u
    )
    assert held["head"]["state"] == "Pausing"
    page.let_go()
    rows = page.reaches("Paused")["windows"]["*"]["rows"]
    assert "running" not in {row["status"] for row in rows}
    page.press("halt")
    assert ": Stopped ·" in page.header()


def test_a_mapped_sweep_has_its_true_total_and_its_early_failures(page):
    page.start(
        "with ThreadPoolExecutor(6) as pool: jobs = pool.map(numbered, range(30), [go / 'on'] * 30)"
    )
    assert page.counts("6 running", "1 failed before starting")["title"] == "1 of 30 jobs ended"
    page.let_go()
    header = page.header()
    assert "Finished" in header
    assert "27 finished · 3 failed before starting" in header
    assert {sweep["progress"][1] for sweep in page.seen("sweep") if sweep} == {30}


def test_runs_that_come_one_by_one_have_no_total(page):
    page.let_go()
    for step in ("numbered(1, go / 'on')", "pool.submit(numbered, 1, go / 'on').result()"):
        page.start(f"pool = ThreadPoolExecutor()\nfor n in range(9): {step}")
        sweep = page.counts("9 finished")
        assert sweep["title"] == "9 runs"
        assert not any(each["progress"] for each in page.seen("sweep") if each)


def test_stopped_runs_are_not_failed(page, tmp_path):
    page.start(
        "pool = ThreadPoolExecutor(6); jobs = [pool.submit(numbered, 1, go / 'on') for n in range(30)]\n"
        "wait_for(go / 'cancel'); jobs[-1].cancel(); (go / 'on').touch(); pool.shutdown()"
    )
    page.counts("6 running")
    until_in_slow(tmp_path, 6)
    page.press("halt")
    page.reaches("Stopping")
    page.let_go("cancel")
    header = page.header()
    assert "doc: Stopped" in header
    assert "29 stopped · 1 cancelled" in header
    assert "failed" not in header


@pytest.mark.parametrize("options", ["", "processes=False, protocol='tcp',"])
def test_a_dask_sweep_is_counted_and_paused_after_its_cell_has_ended(page, options, tmp_path):
    assert page.kernel.run(DASK.format(options)) == ""
    page.start("jobs = pool.map(numbered, range(30), path=go / 'on')")
    assert page.counts("4 running")["progress"][1] == 30
    until_in_slow(tmp_path, 4)
    page.press("pause")
    page.reaches("Pausing")
    page.kernel.run("an.flush()")
    page.let_go()
    page.reaches("Paused")
    page.counts("4 paused", "0 running")
    page.press("resume")
    assert page.counts("27 finished", "3 failed before starting")["progress"][1] == 30
    assert "doc: Finished" in page.header()
    page.kernel.run("pool.shutdown()")


def test_a_paused_worker_that_dies_holds_nothing(page):
    page.kernel.run(POOL)
    page.start("pool.submit(busy, 'a', go / 'no').exception()")
    page.press("pause")
    page.reaches("Paused")
    page.leave_note("hello")
    kill_workers(page.kernel)
    record = page.record()
    assert "a: Failed" in record
    assert "No model read this note: hello (for a)" in record


def kill_workers(kernel):
    for child in psutil.Process(kernel.manager.provisioner.pid).children():
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()


def test_an_alarm_stands_names_its_run_and_stops_that_one(page, pool):
    page.start(
        "jobs = [pool.submit(busy, 'good', go / 'on'), pool.submit(busy, 'bad', go / 'no', repeats=True)]\n"
        "try: jobs[1].result()\nexcept BaseException as error: print(type(error).__name__)\n"
        "print(jobs[0].result())"
    )

    def alarms(update):
        return update["controls"]["alarms"]["listed"]

    page.shows(lambda update: alarms(update) and update["head"]["title"].count(","))
    since = len(page.kernel.updates)
    page.kernel.until(lambda: len(page.kernel.updates) > since + 5)
    labels = [[alarm["label"] for alarm in alarms(each)] for each in page.kernel.updates[since:]]
    assert labels == [["bad"]] * len(labels)
    page.press("stop_run", run=page.shows(alarms)[0]["run"])
    after = page.shows(lambda update: "1 stopped run" in update["head"]["totals"] and update)
    assert after["head"]["state"] == "Running"
    assert alarms(after) == []
    page.let_go()
    assert ": Finished ·" in page.header()
    assert page.kernel.text(page.cell).endswith("[]")


def test_a_silence_alarm_ends_when_a_run_inside_speaks(page):
    page.start(
        "an.configure(stall_alarm=0.2)\nwith an.task('outer'), an.task('inner'):\n"
        "    wait_for(go / 'on'); busy('inner', go / 'end')"
    )
    assert page.shows(lambda u: u["controls"]["alarms"]["listed"])[0]["label"] == "outer"
    page.let_go()
    page.shows(lambda update: not update["controls"]["alarms"]["listed"])
    page.let_go("end")
    assert "outer: Finished" in page.header()


READ = [("read", {"path": "a"})]


def test_a_note_is_told_only_once_a_later_model_call_has_begun(page, pool, model):
    model.play([hold := threading.Event(), *READ])
    page.start(f"pool.submit(run_reader, {model.url!r}, 'Read it').result()")
    page.kernel.until(lambda: model.requests, 120)
    page.press("pause")
    assert page.leave_note("be brief").endswith("tool result: be brief (for tidy: Read it)")
    hold.set()
    page.reaches("Paused")
    page.press("step")
    page.kernel.answer()
    page.shows(lambda update: "next model call" in update["head"]["notes"][0]["text"])
    assert len(model.requests) == 1
    page.press("resume")
    assert "Told the model: be brief (for tidy: Read it)" in page.record()
    assert "be brief" in model.told()[0]
    assert "No model read" not in page.record()


@pytest.mark.parametrize("when", ["before the tool", "after the tool", "in the last model call"])
def test_a_note_that_no_model_reads_says_so(page, model, when):
    hold, is_last = threading.Event(), when == "in the last model call"
    model.play([hold, *([] if is_last else READ)])
    page.start(f"run_reader({model.url!r}, 'Read it')")
    page.kernel.until(lambda: model.requests, 120)
    page.press("pause")
    page.leave_note("be brief")
    hold.set()
    if when == "after the tool":
        page.reaches("Paused")
        page.press("step")
        page.kernel.answer()
        page.shows(lambda update: "next model call" in update["head"]["notes"][0]["text"])
    if not is_last:
        page.reaches("Paused")
        page.press("halt")
    assert "No model read this note: be brief (for tidy: Read it)" in page.record()
    assert "Told the model" not in page.record()


@pytest.mark.parametrize(("place", "request_number"), [(0, 3), (1, 2)])
def test_a_note_goes_to_the_chosen_one_of_an_agent_and_its_sub_agent(
    page, model, place, request_number
):
    model.play([("delegate", {})], [hold := threading.Event(), *READ])
    page.start(
        f"def delegate() -> str:\n    'Delegate.'\n    return run_reader({model.url!r}, 'Read it')\n"
        f"agent_with({model.url!r}, delegate, name='lead')('Lead');"
    )
    page.kernel.until(lambda: len(model.requests) == 2, 120)
    page.press("pause")
    whose = ["lead: Lead)", "tidy: Read it)"][place]
    assert page.leave_note("be brief", place).endswith(whose)
    hold.set()
    page.reaches("Paused")
    page.press("resume")
    assert "Told the model: be brief" in page.record()
    assert [n for n, each in enumerate(model.requests) if "be brief" in str(each)] == [
        request_number
    ]


def test_a_note_in_a_loop_with_no_watched_model_is_not_called_told(page):
    page.start("look(1); wait_for(go / 'on'); print(look(2)); wait_for(go / 'end')")
    page.press("pause")
    page.press("note", text="password=hunter2222x")
    page.let_go()
    page.reaches("Paused")
    page.press("resume")
    page.shows(lambda update: "next model call" in update["head"]["notes"][0]["text"])
    page.press("note", text="too late")
    page.shows(lambda update: len(update["head"]["notes"]) == 2)
    page.let_go("end")
    assert "no model call was seen after it: password=" in page.record()
    assert "No model read this note: too late" in page.record()
    assert "hunter2222x" not in page.record() + str(page.kernel.updates)


def test_a_note_for_a_run_that_has_just_ended_goes_to_no_other(page):
    page.start("print(busy('a', go / 'on'))")
    page.press("note", text="late", run="task_gone", label="gone")
    note = page.shows(lambda update: update["head"]["notes"])[0]
    assert note["text"] == "No model read this note: late (for gone)"
    page.let_go()
    assert page.kernel.finish(page.cell) == "[]"


def test_a_call_that_a_person_responded_to_is_not_refused(page):
    page.start("delete('a')")
    page.kernel.answer("respond", value="done by hand")
    assert "refused" not in page.header()
