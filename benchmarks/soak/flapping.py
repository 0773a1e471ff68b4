"""A webhook receiver that fails in several ways, by the clock."""

import time

from tests.support.receivers import Receiver, Request

# What it does in each second of its cycle.
_CYCLE = [
    *["ok"] * 12 + ["unavailable"] * 5,
    *["ok"] * 12 + ["hang up"] * 4,
    *["ok"] * 12 + ["stall"] * 3,
    *["ok"] * 11 + ["refuse"],
]
_STALL_SECONDS = 3  # Longer than the channels' timeout.


class FlappingReceiver(Receiver):
    def __init__(self) -> None:
        self.is_flapping, self._began = True, time.monotonic()
        super().__init__()

    def reply(self, request: Request) -> tuple[int, dict[str, str], str]:
        second = int(time.monotonic() - self._began)
        match _CYCLE[second % len(_CYCLE)] if self.is_flapping else "ok":
            case "unavailable":
                return 503, {}, "later"
            case "refuse":
                return 400, {}, "never"
            case "hang up":
                raise ConnectionResetError
            case "stall":
                time.sleep(_STALL_SECONDS)
        return 200, {}, "ok"
