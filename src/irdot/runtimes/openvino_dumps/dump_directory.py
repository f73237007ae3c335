"""The file names of OpenVINO's dumps, and detection of those that it has finished writing."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

# A file stem such as Model2_040_ConstantFolding.
_DUMP_NAME = re.compile(r"(?P<prefix>Model[0-9]*)_(?P<number>[0-9]{3,12})_(?P<name>.+)")
_WEIGHT_RANGE = re.compile(rb' offset="([0-9]+)" size="([0-9]+)"')


class Dump(NamedTuple):
    """A model that was saved after a pass."""

    number: int
    prefix: str  # equal for all dumps of one graph
    name: str  # of the pass
    path: Path

    @classmethod
    def from_path(cls, path: Path) -> Dump | None:
        """Parse the name of `path`. Return None if it is not the name of a dump."""
        match = _DUMP_NAME.fullmatch(path.stem)
        return cls(int(match["number"]), match["prefix"], match["name"], path) if match else None

    @property
    def files(self) -> tuple[Path, Path]:
        return self.path, self.path.with_suffix(".bin")

    def get_disk_size(self) -> int:
        return sum(path.stat().st_size for path in self.files if path.exists())


class DumpWatcher:
    """Polls a directory into which OpenVINO is writing dumps.

    Model2_040_A    finished, since its graph has a later dump
    Model2_041_B    finished if its files are complete, since another thread may have written C
    Model7_042_C    the latest dump, which may still be open
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen_names: set[str] = set()
        self._pending: list[Dump] = []
        self._latest_numbers: dict[str, int] = {}  # the highest number of each prefix

    def poll_finished(self, has_exited: bool) -> list[Dump]:
        """Return the newly finished dumps in order. If the compiler `has_exited`, all are."""
        self._scan_directory()
        latest_numbers = dict(self._latest_numbers)
        # A non-atomic listing may have a new file and lack an earlier one. The next has both.
        self._scan_directory()
        finished = sorted(d for d in self._pending if has_exited or _is_finished(d, latest_numbers))
        self._pending = [dump for dump in self._pending if dump not in finished]
        return finished

    def _scan_directory(self) -> None:
        for name in os.listdir(self._path):
            if name.endswith(".xml") and name not in self._seen_names:
                self._seen_names.add(name)
                if dump := Dump.from_path(self._path / name):
                    self._pending.append(dump)
                    previous = self._latest_numbers.get(dump.prefix, 0)
                    self._latest_numbers[dump.prefix] = max(dump.number, previous)


def _is_finished(dump: Dump, latest_numbers: Mapping[str, int]) -> bool:
    """Apply the rules in `DumpWatcher`, given the highest dump number of each prefix."""
    latest_number = latest_numbers.get(dump.prefix, -1)
    if dump.number != latest_number:
        return dump.number < latest_number
    return latest_number < max(latest_numbers.values()) and _is_complete(dump)


def _is_complete(dump: Dump) -> bool:
    """Return whether the XML has its closing tag, and the .bin all the weights that it needs."""
    xml_path, weights_path = dump.files
    try:
        text = xml_path.read_bytes()
        if not text.rstrip().endswith(b"</net>"):
            return False
        ends = (int(offset) + int(size) for offset, size in _WEIGHT_RANGE.findall(text))
        return max(ends, default=0) <= weights_path.stat().st_size
    except FileNotFoundError:  # OpenVINO removes a dump that it has failed to write
        return False
