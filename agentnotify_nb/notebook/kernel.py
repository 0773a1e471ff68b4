"""All access to ipykernel, including its private attributes.

A busy kernel reads no shell message until its cell ends, so a click on Approve would be queued
behind the call that is waiting for it (https://github.com/ipython/ipykernel/issues/65). The kernel
tap inspects each message on another thread, before the kernel queues it. The tap handles messages
for this package's widgets, and forwards all others unchanged and in order.
"""

import atexit
import inspect
import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from msgspec import Struct

from ..core.util.threads import start_thread

Frames = list[Any]
Message = dict[str, Any]

_WIDGET_TARGET, _RESTORE_TARGET = "jupyter.widget", "jupyter.widget.control"


class Request(Struct, frozen=True):
    """The shell message that started some code. Output with it as parent appears in its cell."""

    message: Message
    sender: Any

    @property
    def id(self) -> str:
        return str(self.message["header"]["msg_id"])

    @property
    def is_cell(self) -> bool:
        return bool(self.message["header"]["msg_type"] == "execute_request")

    @property
    def allows_input(self) -> bool:
        return self.is_cell and bool(self.message["content"].get("allow_stdin"))

    @property
    def is_attended(self) -> bool:
        """nbconvert, papermill and nbval allow no input. A widget message implies a person."""
        return self.allows_input or not self.is_cell


class PageLoadListener(Protocol):
    """Callbacks from the tap about a page that has just loaded. Neither may block."""

    def wants_restores(self) -> bool: ...

    def restore_failed(self, page: str) -> None: ...


class _ThreadParents(dict[int, int]):
    """ipykernel 6's map of each thread's id to its parent's, kept free of cycles.

    Ids are reused, and a cycle makes `print` hang: https://github.com/ipython/ipykernel/issues/1269
    """

    def __setitem__(self, thread: int, parent: int) -> None:
        super().__setitem__(thread, parent)
        for child, its_parent in self.copy().items():
            if its_parent == thread:  # A new thread has no children, so that parent has ended.
                self.pop(child, None)


class Kernel:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        for stream in (getattr(kernel, name, None) for name in ("_stdout", "_stderr")):
            if stream is not None and hasattr(stream, "_thread_to_parent"):
                stream._thread_to_parent = _ThreadParents(stream._thread_to_parent)

    @classmethod
    def of(cls, shell: Any) -> "Kernel | None":
        kernel = getattr(shell, "kernel", None)
        needed = ("session", "iopub_socket", "get_parent")
        return cls(kernel) if all(getattr(kernel, name, None) for name in needed) else None

    def request(self) -> Request | None:
        try:
            message = self._kernel.get_parent("shell")
            sender = getattr(self._kernel, "_parent_ident", {"shell": None})["shell"]
        except (LookupError, AttributeError):  # Before the first request.
            return None
        return Request(message, sender) if message.get("header") else None

    def publish(self, request: Request, kind: str, content: Mapping[str, Any]) -> None:
        """Send output to the request's cell, from any thread and whichever cell is running."""
        kernel = self._kernel
        kernel.session.send(kernel.iopub_socket, kind, dict(content), parent=request.message)

    def read_line(
        self, request: Request, label: str, keep_waiting: Callable[[], bool], *, hidden: bool
    ) -> str | None:
        """Like `input()`, but returns `None` as soon as `keep_waiting()` is false."""
        session, socket = self._kernel.session, self._kernel.stdin_socket
        while socket.poll(0):
            socket.recv_multipart()  # A late reply to an earlier box must not answer this one.
        content = {"prompt": label, "password": hidden}
        sent = session.send(socket, "input_request", content, request.message, ident=request.sender)
        while keep_waiting():
            reply = session.recv(socket)[1] if socket.poll(100) else None
            if reply and reply["parent_header"].get("msg_id") in (None, sent["header"]["msg_id"]):
                return str(reply["content"]["value"])
        return None

    def tap(self, pages: PageLoadListener) -> "Tap | None":
        """Install the tap. Returns `None` to be retried later; raises on an unsupported kernel."""
        kernel = self._kernel
        tap = Tap(kernel, pages)
        if getattr(kernel, "shell_channel_thread", None) is not None:
            _hook_shell_thread(kernel, tap)
        elif threading.current_thread() is threading.main_thread():
            _Relay(kernel.shell_stream, tap)
        else:
            return None
        return tap


class Tap:
    def __init__(self, kernel: Any, pages: PageLoadListener) -> None:
        # By comm id. Each is called with the content and the sending page's id, and must not block.
        self.listeners: dict[str, Callable[[Any, str], None]] = {}
        self._pages = pages
        self._kernel, self._session = kernel, kernel.session
        self._restoring: set[str] = set()

    def intercept(self, frames: Frames) -> bool:
        """Handle a message if it is for the tap. If this returns false, the kernel must get it."""
        try:
            sender, parts = self._session.feed_identities(frames, copy=False)
            handle = self._handler(sender, parts)
        except Exception:
            return False  # The kernel will report the malformed message.
        if handle is not None:
            try:
                # This checks the signature, and records it so that the kernel would reject the
                # message as a replay. So only deserialize a message that the tap keeps.
                handle(self._session.deserialize(parts, content=True, copy=False))
            except Exception:
                self._kernel.log.warning("agentnotify dropped a widget message", exc_info=True)
        return handle is not None

    def _handler(self, sender: Any, parts: Frames) -> Callable[[Message], object] | None:
        header = self._session.unpack(parts[1].bytes)
        kind, page = header["msg_type"], header.get("session", "")
        if kind not in ("comm_msg", "comm_open", "comm_info_request"):
            return None
        content = self._session.unpack(parts[4].bytes)
        if kind == "comm_info_request":
            # A page falls back to this request after four seconds without widget state, and only
            # the kernel can reply: https://github.com/jupyter-widgets/ipywidgets/issues/3633
            if content.get("target_name") == _WIDGET_TARGET:
                self._pages.restore_failed(page)
            return None
        comm_id, comms = content["comm_id"], self._kernel.comm_manager
        # A page that has just loaded asks for all widgets' state, over a comm that it opens.
        if kind == "comm_open":
            if content["target_name"] != _RESTORE_TARGET or not self._pages.wants_restores():
                return None
            self._restoring.add(comm_id)
            return lambda message: comms.comm_open(None, sender, message)
        if comm_id in self._restoring:
            self._restoring.discard(comm_id)
            # Not `handle_msg`, which would fire IPython's execution events on this thread.
            return lambda message: comms.get_comm(comm_id)._msg_callback(message)
        listener = self.listeners.get(comm_id)
        if listener is None or content["data"].get("method") != "custom":
            return None
        return lambda message: listener(message["content"]["data"].get("content"), page)


def _hook_shell_thread(kernel: Any, tap: Tap) -> None:
    """ipykernel 7 reads the shell socket on a dedicated thread. Wrap that thread's receiver."""
    import zmq
    from ipykernel._version import version_info
    from tornado.ioloop import PeriodicCallback

    stream = kernel.shell_stream
    forward = stream._recv_callback
    if not callable(forward):
        raise AttributeError("the shell stream has no receiver")
    installed = threading.Event()

    async def receive(frames: Frames) -> None:
        if not tap.intercept(frames) and inspect.isawaitable(result := forward(frames)):
            await result

    def install() -> None:
        stream.on_recv(receive, copy=False)
        # Before 7.4 a message can be left unread: https://github.com/ipython/ipykernel/pull/1529
        if version_info < (7, 4):
            PeriodicCallback(lambda: stream.flush(zmq.POLLIN), 200).start()
        installed.set()

    kernel.shell_channel_thread.io_loop.add_callback(install)
    if not installed.wait(10):
        raise TimeoutError("the kernel's shell thread does not respond")


class _Relay:
    """ipykernel 6 reads the shell socket on the main thread, so move the socket to a new thread.

    The kernel gets one end of an in-process pipe instead, over which that thread relays both ways.
    """

    def __init__(self, stream: Any, tap: Tap) -> None:
        import zmq

        # Look everything up first, so that an unsupported kernel fails before anything is changed.
        restart = (stream._init_io_state, stream._rebuild_io_state)
        poller, loop = stream.poller, stream.io_loop
        self._tap, self._outside = tap, stream.socket
        # Sockets left open in the kernel's own ZMQ context would block its termination at exit.
        self._context = zmq.Context()
        kernel_end, self._inside = self._pipe()
        self._quit, self._quitting = self._pipe()
        stream.flush(zmq.POLLOUT)
        loop.remove_handler(self._outside)
        with suppress(KeyError):
            poller.unregister(self._outside)
        stream.socket = kernel_end
        for step in restart:
            step()
        untraced = {"pydev_do_not_trace": True, "is_pydev_daemon_thread": True}  # For the debugger.
        self._thread = start_thread("tap", self._relay, **untraced)
        atexit.register(self._stop)  # Runs before the kernel closes the shell socket.

    def _pipe(self) -> tuple[Any, Any]:
        import zmq

        address = f"inproc://agentnotify-{uuid.uuid4().hex}"
        ends = self._context.socket(zmq.PAIR), self._context.socket(zmq.PAIR)
        for end in ends:
            end.linger, end.hwm = 0, 0  # With no limit, a queue of cells never blocks a click.
        ends[0].bind(address)
        ends[1].connect(address)
        return ends

    def _relay(self) -> None:
        import zmq

        sockets = [self._inside, self._outside, self._quitting]
        with suppress(zmq.ZMQError):
            while True:
                ready = zmq.select(sockets, [], [])[0]
                if self._inside in ready:
                    self._outside.send_multipart(self._inside.recv_multipart(copy=False))
                elif self._quitting in ready:
                    return
                if self._outside in ready:
                    frames = self._outside.recv_multipart(copy=False)
                    if not self._tap.intercept(frames):
                        self._inside.send_multipart(frames, copy=False)

    def _stop(self) -> None:
        if self._thread.is_alive():
            self._quit.send(b"")
            self._thread.join(2)
