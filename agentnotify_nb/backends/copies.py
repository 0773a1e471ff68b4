"""A built-in channel as plain data, from which another process can make one like it."""

from typing import Any

from msgspec import Struct

from . import BACKENDS
from .channel import Channel, arguments_of, posts_of, spec_of


class ChannelCopy(Struct):
    """It holds the channel's secrets."""

    kind: str
    arguments: dict[str, Any]
    posts: dict[str, dict[str, str] | None]

    def __repr__(self) -> str:
        return f"<ChannelCopy: {self.kind}>"


def can_copy(channel: Channel) -> bool:
    """False if it has code of the user's in place of ours, as it may then send something else."""
    built_in = BACKENDS.get(spec_of(channel).kind)
    if built_in is None or not isinstance(channel, built_in):
        return False
    added = [channel, *(cls for cls in type(channel).__mro__ if cls not in built_in.__mro__)]
    names = (name for each in added for name in vars(each) if not name.startswith("__"))
    return not any(callable(getattr(built_in, name, None)) for name in names)


def copy_of(channel: Channel) -> ChannelCopy:
    return ChannelCopy(spec_of(channel).kind, arguments_of(channel), dict(posts_of(channel)))


def rebuild(copy: ChannelCopy) -> Channel:
    channel = BACKENDS[copy.kind](**copy.arguments)
    assert isinstance(channel, Channel)
    posts_of(channel).update(copy.posts)
    return channel
