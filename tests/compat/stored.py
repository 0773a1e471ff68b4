"""The files that release 0.1.0 wrote. See v0_1/README.md."""

import json
import os
import re
import shutil
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

STORED = Path(__file__).parent / "v0_1"
BOOKKEEPING = {"_routes", "_end_routes", "_repeat", "_class"}
_SECOND = re.compile(rb'(?<="timestamp":")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d')


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def records_of(name):
    """What history must give for a stored state folder, read without the package."""
    lines = [line for path in (STORED / name / "journal").iterdir() for line in lines_of(path)[1:]]
    kept = [line for line in lines if not line.get("_repeat")]
    found = [{key: line[key] for key in line if key not in BOOKKEEPING} for line in kept]
    return sorted(found, key=lambda record: record["timestamp"])


def restore(name, home, *, recent=False):
    """Copy a state folder, as if its processes had ended ten minutes ago.

    With `recent`, its records are dated to match. No line changes length, so offsets hold.
    """
    shutil.copytree(STORED / name, home, dirs_exist_ok=True, copy_function=shutil.copyfile)
    ended = time.time() - 600
    last = datetime.fromisoformat(records_of(name)[-1]["timestamp"][:19] + "+00:00")
    if recent:
        shift = timedelta(seconds=int(ended - last.timestamp()) - 1)

        def shifted(match):
            then = datetime.fromisoformat(match[0].decode()).replace(tzinfo=timezone.utc)
            return f"{then + shift:%Y-%m-%dT%H:%M:%S}".encode()

        for path in (home / "journal").iterdir():
            path.write_bytes(_SECOND.sub(shifted, path.read_bytes()))
    for path in home.glob("*/*"):
        # The clock here may be behind the records, and no journal is older than its last one.
        is_dated = path.suffix == ".jsonl" and not recent
        os.utime(path, (ended, max(ended, last.timestamp()) if is_dated else ended))
    return home


def cut_to(shape, value):
    """`value` without the keys that `shape` lacks, since a later release may add some."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: value[key] for key in shape if key in value}
    return [cut_to(*pair) for pair in zip(shape, value, strict=True)]
