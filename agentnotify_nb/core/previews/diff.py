"""`Diff`, which a preview returns to show how one text would become another."""

from msgspec import Struct


class Diff(Struct, frozen=True):
    """Two texts, for a prompt to show as a diff. `name` is its heading, such as a file's name."""

    old: str
    new: str
    name: str = ""

    def __post_init__(self) -> None:
        for field in self.__struct_fields__:
            if not isinstance(value := getattr(self, field), str):
                kind = type(value).__name__
                raise TypeError(f"Diff takes text as {field}, not {kind}. Convert it to str first.")
