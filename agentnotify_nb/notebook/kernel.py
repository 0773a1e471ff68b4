"""All that reaches into ipykernel, its private attributes included.

A busy kernel reads no shell message until its cell ends, so a button's click would wait behind the
very call that waits for it. The tap looks at each message before the kernel queues it, on another
thread. It takes those for our widgets and passes all others on, untouched and in order.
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
    """The shell message that some work runs under. Output sent with it lands in its cell."""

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
        """nbconvert, papermill and nbval allow no input. A widget's message means a person."""
        return self.allows_input or not self.is_cell


class Pages(Protocol):
    """What the tap needs for a page that has just loaded. Neither may block."""

    def wants_restores(self) -> bool: ...

    def restore_failed(self, page: str) -> None: ...


class Kernel:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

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
        """What `input()` does, but this can be given up, and then returns `None`."""
        session, socket = self._kernel.session, self._kernel.stdin_socket
        while socket.poll(0):
            socket.recv_multipart()  # A late reply to an earlier box must not answer this one.
        content = {"prompt": label, "password": hidden}
        asked = session.send(
            socket, "input_request", content, request.message, ident=request.sender
        )
        while keep_waiting():
            reply = session.recv(socket)[1] if socket.poll(100) else None
            if reply and reply["parent_header"].get("msg_id") in (None, asked["header"]["msg_id"]):
                return str(reply["content"]["value"])
        return None

    def tap(self, pages: Pages) -> "Tap | None":
        """Install the tap. `None` means not yet; an error, that this kernel has no place for it."""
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
    def __init__(self, kernel: Any, pages: Pages) -> None:
        # By comm. Each gets the content and the page that sent it, and must not block.
        self.listeners: dict[str, Callable[[Any, str], None]] = {}
        self._pages = pages
        self._kernel, self._session = kernel, kernel.session
        self._restoring: set[str] = set()

    def take(self, frames: Frames) -> bool:
        """Deal with a message if it is ours."""
        try:
            sender, parts = self._session.feed_identities(frames, copy=False)
            handle = self._handler(sender, parts)
        except Exception:
            return False  # The kernel will say what is wrong with it.
        if handle is not None:
            try:
                # This checks the signature. It also marks the message as seen, so it comes last.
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
            # After four seconds with no state, a page asks this. Only the kernel can reply.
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
    """ipykernel 7 reads the shell socket on a thread of its own: step in there."""
    import zmq
    from ipykernel._version import version_info
    from tornado.ioloop import PeriodicCallback

    stream = kernel.shell_stream
    route = stream._recv_callback
    if not callable(route):
        raise AttributeError("the shell stream has no receiver")
    installed = threading.Event()

    async def receive(frames: Frames) -> None:
        if not tap.take(frames) and inspect.isawaitable(routed := route(frames)):
            await routed

    def install() -> None:
        stream.on_recv(receive, copy=False)
        if version_info < (7, 4):  # These can leave a message unread on the socket.
            PeriodicCallback(lambda: stream.flush(zmq.POLLIN), 200).start()
        installed.set()

    kernel.shell_channel_thread.io_loop.add_callback(install)
    if not installed.wait(10):
        raise TimeoutError("the kernel's shell thread does not respond")


class _Relay:
    """ipykernel 6 reads the socket on the main thread. Move it to ours, and give it a pipe."""

    def __init__(self, stream: Any, tap: Tap) -> None:
        import zmq

        # Look everything up first, so that a kernel that differs is left as it was.
        restart = (stream._init_io_state, stream._rebuild_io_state)
        poller, loop = stream.poller, stream.io_loop
        self._tap, self._outside = tap, stream.socket
        # The kernel's own context could not end at exit while our sockets were open in it.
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
        atexit.register(self._stop)  # Runs before the kernel closes the socket that we hold.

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
                    if not self._tap.take(frames):
                        self._inside.send_multipart(frames, copy=False)

    def _stop(self) -> None:
        if self._thread.is_alive():
            self._quit.send(b"")
            self._thread.join(2)
