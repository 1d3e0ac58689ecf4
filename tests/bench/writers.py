"""A writer is the innermost function of a server's own in the stack of a racing write."""

import re
import struct
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WRITE = re.compile(r"^ *(?:Previous )?(?:atomic )?write .*:\n((?:.+\n)+)", re.M | re.I)
GO_FRAME = re.compile(r"^ +(\S+)\(\)\n +(\S+):(\d+)", re.M)
NATIVE_FRAME = re.compile(r"^ +#\d+ (\S+) (\S+?):(\d+)", re.M)

# docs/recording.md has the format of a coverage file.
COVERAGE_HEADER_BYTES = 16
MARK_HOLDS, MARK_STORE_RAN, MARK_STORE_SHARED = 17, 18, 19
STAGE_AFTER = {
    MARK_HOLDS: "held in vain",
    MARK_STORE_SHARED: "never held",
    MARK_STORE_RAN: "never seen shared",
}

Line = tuple[str, int]  # a file's name, without its folder


@dataclass(frozen=True)
class Frame:
    function: str
    file: str
    line: int

    @property
    def place(self) -> Line:
        return Path(self.file).name, self.line


def writer_in(stack: Iterable[Frame], own_source: str) -> Frame | None:
    return next((frame for frame in stack if own_source in frame.file), None)


def in_sanitizer_log(log: str, own_source: str) -> dict[str, set[Line]]:
    """The lines at which each writer writes."""
    writers = defaultdict(set)
    for stack in WRITE.findall(log):
        frames = GO_FRAME.findall(stack) or NATIVE_FRAME.findall(stack)
        if writer := writer_in((Frame(*names, int(line)) for *names, line in frames), own_source):
            writers[writer.function].add(writer.place)
    return writers


def in_race(race: dict[str, Any], own_source: str) -> Iterator[tuple[int, str]]:
    """When each writer was first seen, in nanoseconds. Only the first sighting has whole stacks."""
    for sighting in race["sightings"]:
        for access in race["accesses"] if sighting is race["sightings"][0] else sighting["accesses"]:
            stack = (
                Frame(frame.get("function") or "", frame.get("file") or "", frame.get("line") or 0)
                for frame in access.get("stack") or [access["frame"]]
            )
            if access["kind"] != "read" and (writer := writer_in(stack, own_source)):
                yield sighting["first_seen_ns"], writer.function


def marks_by_line(coverage: Path, program: Path) -> dict[Line, set[int]]:
    """The kinds of mark that a program's stores have, under each line that they are inlined at."""
    kinds = defaultdict(set)
    for address, kind, _ in struct.iter_unpack("<QII", coverage.read_bytes()[COVERAGE_HEADER_BYTES:]):
        if kind in STAGE_AFTER:
            kinds[address].add(kind)
    command = ["addr2line", "--addresses", "--inlines", "--basenames", "--exe", str(program)]
    listing = subprocess.run(
        command, input=" \n".join(map(hex, kinds)), capture_output=True, text=True, check=True
    ).stdout
    marks = defaultdict(set)
    for address, lines in re.findall(r"^0x(\w+)\n((?:.*:.*\n)+)", listing, re.M):
        for file, line in re.findall(r"^(.*):(\d+)", lines, re.M):
            marks[file, int(line)] |= kinds[int(address, 16)]
    return marks


def stage_reached(lines: set[Line], marks: dict[Line, set[int]]) -> str:
    """For a writer that was missed. The sanitizer has shown that it runs."""
    kinds = set().union(*(marks.get(line, ()) for line in lines))
    return next((stage for kind, stage in STAGE_AFTER.items() if kind in kinds), "never probed")
