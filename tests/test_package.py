import json
from collections import Counter

import agentnotify_nb as an

from .support import ROOT
from .support.recording import run_script

CALLS = """watch unwatch guard task ask ask_async emit notify configure pending flush history replay
    explain tool_call"""
EVENTS = """AgentEvent SessionStart SessionEnd AgentInitialized AgentStart AgentEnd GenerationStart
    GenerationEnd MessageAdded ToolStart ToolEnd AgentError AgentStalled HumanIntervention
    InterventionResolved Notice"""
BACKENDS = """NotificationBackend WidgetNotificationBackend TerminalNotificationBackend
    LogNotificationBackend WebhookNotificationBackend SlackNotificationBackend
    EmailNotificationBackend NtfyNotificationBackend AppriseNotificationBackend"""
GATE = "AgentHook HookChain Allow Block RequireApproval Replace Interrupt Budget Diff EXACT_CALL"
ERRORS = "AgentNotifyError ConfigError ToolDenied Responded Unanswered RunStopped"


def test_the_exported_names_are_pinned():
    names = " ".join([CALLS, EVENTS, BACKENDS, GATE, ERRORS]).split()
    assert an.__all__ == sorted(names, key=lambda name: (not name.isupper(), name))
    assert all(hasattr(an, name) for name in an.__all__)


def test_the_errors_form_the_documented_tree():
    for error in (an.ConfigError, an.ToolDenied, an.Unanswered):
        assert issubclass(error, an.AgentNotifyError)
    assert issubclass(an.RunStopped, BaseException)
    assert not issubclass(an.RunStopped, Exception)


def test_importing_starts_no_thread_writes_no_file_and_loads_nothing_heavy():
    done = run_script(
        """
        import json, os, sys, threading
        written = []
        def audit(name, args):
            if name == "open" and args[2] & (os.O_WRONLY | os.O_RDWR):
                written.append(str(args[0]))
        sys.addaudithook(audit)
        import agentnotify_nb
        print(json.dumps([threading.active_count(), written, list(sys.modules)]))
        """,
        "-B",
    )
    threads, written, modules = json.loads(done.stdout)
    assert (threads, written) == (1, [])
    heavy = {"IPython", "ipywidgets", "anywidget", "loguru", "zmq", "strands", "langgraph"}
    heavy |= {
        "httpx",
        "smtplib",
        "apprise",
        "platformdirs",
        "slack_sdk",
        "genai_prices",
        "distributed",
        "cloudpickle",
        "pygments",
        "markdown_it",
    }
    assert not heavy & set(modules)


def test_public_classes_print_under_the_packages_name():
    classes = [each for name in an.__all__ if isinstance(each := getattr(an, name), type)]
    assert {each.__module__ for each in classes} == {"agentnotify_nb"}
    done = run_script("import agentnotify_nb as an; raise an.ToolDenied('no')")
    assert done.stderr.endswith("agentnotify_nb.ToolDenied: no\n")


def test_no_folder_has_more_than_twenty_modules():
    folders = Counter(path.parent for path in (ROOT / "agentnotify_nb").rglob("*.py"))
    assert max(folders.values()) <= 20, folders.most_common(1)
