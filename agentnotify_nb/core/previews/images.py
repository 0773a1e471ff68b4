"""The view of a matplotlib figure or an image, always as PNG or JPEG. No library is imported.

Drawing changes a figure, and the gate refuses a call whose arguments changed. So a copy is drawn.
"""

import base64
import copy
import io
import struct
import threading
from typing import Any

from ..redaction.secrets import Masker
from ..util.attributes import derives_from
from .copying import copy_of
from .view import LONGEST_TEXT, View, note

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"
_LONGEST_SIDE = 1200  # Pixels, of what is drawn here.
_MOST_PIXELS = 25_000_000  # A small file can unpack to more than a page has memory for.
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_drawing = threading.Lock()  # matplotlib's parser of formulas is not safe for two threads.


def figure_of(value: Any) -> Any:
    """The matplotlib figure that `value` is, or whose axes it is; or else `None`."""
    kind: Any = type(value)
    if derives_from(kind, "matplotlib.axes._base", "_AxesBase"):
        return value.figure.figure  # The first may be a subfigure.
    return value if derives_from(kind, "matplotlib.figure", "Figure") else None


def _is_pillow(value: Any) -> bool:
    kind: Any = type(value)
    return derives_from(kind, "PIL.Image", "Image")


def is_image(value: Any) -> bool:
    if isinstance(value, bytes | bytearray):
        return value.startswith((_PNG, _JPEG))
    return figure_of(value) is not None or _is_pillow(value) or hasattr(type(value), "_repr_png_")


def image_view(value: Any, masker: Masker) -> View:
    """Call it inside `own_figures`, or pyplot would take the copy of a figure for a new one."""
    if isinstance(value, bytes | bytearray):
        return _encoded_view(bytes(value))
    if (figure := figure_of(value)) is not None:
        return {**_encoded_view(_drawn(copy.deepcopy(figure), masker)), "title": "Figure"}
    if _is_pillow(value):
        width, height = value.size
        return {
            **_encoded_view(_shrunk(value)),
            "title": f"Image of {width:,} by {height:,} pixels",
        }
    return _encoded_view(_own_picture(copy_of(value)))


def _drawn(figure: Any, masker: Masker) -> bytes:
    for text in figure.findobj(lambda artist: hasattr(artist, "set_text")):
        text.set_text(masker.mask(text.get_text()))
    file, dpi = io.BytesIO(), min(150, _LONGEST_SIDE / max(figure.get_size_inches()))
    with _drawing:
        # The figure's own box, since "tight" in the user's settings could make it any size.
        figure.savefig(file, format="png", dpi=dpi, bbox_inches=figure.bbox_inches)
    return file.getvalue()


def _shrunk(image: Any) -> bytes:
    small = image.convert("RGBA")  # A copy.
    small.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    small.save(file := io.BytesIO(), "PNG", compress_level=1)
    if file.tell() > LONGEST_TEXT:
        small.convert("RGB").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def _own_picture(value: Any) -> bytes:
    """By IPython's convention, which allows base64 text, and a pair with metadata."""
    for method in ("_repr_png_", "_repr_jpeg_"):
        data = getattr(value, method)() if hasattr(type(value), method) else None
        data = data[0] if isinstance(data, tuple) else data
        if data:
            return base64.b64decode(data) if isinstance(data, str) else bytes(data)
    return b""


def _encoded_view(data: bytes) -> View:
    is_png = data.startswith(_PNG)
    width, height = _png_size(data) if is_png else _jpeg_size(data)
    if not width * height:
        return note("The image is not shown, as it is no valid PNG or JPEG.", is_warning=True)
    title = f"Image of {width:,} by {height:,} pixels"
    if len(data) > LONGEST_TEXT or width * height > _MOST_PIXELS:
        return note(f"{title} and {len(data):,} bytes, too large to show.", is_warning=True)
    return {
        "kind": "image",
        "title": title,
        "media_type": "image/png" if is_png else "image/jpeg",
        "data": base64.b64encode(data).decode(),
        "width": width,
        "height": height,
    }


def _png_size(data: bytes) -> tuple[int, ...]:
    return struct.unpack(">II", data[16:24]) if data[12:16] == b"IHDR" and data[24:] else (0, 0)


def _jpeg_size(data: bytes) -> tuple[int, ...]:
    at = 2
    while data.startswith(_JPEG) and at + 9 <= min(len(data), LONGEST_TEXT) and data[at] == 0xFF:
        if data[at + 1] in _JPEG_FRAMES:
            return struct.unpack(">HH", data[at + 5 : at + 9])[::-1]
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return 0, 0
