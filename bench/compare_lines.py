#!/usr/bin/python3
"""Compares symfs-addr2line's functions, lines and inline chains with another symbolizer's.

It draws addresses from FILE's functions, sorts the answers into kinds, and shows examples of each
kind. The exit status is 1 if any difference is of no known kind.
"""

import argparse
import os
import random
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

PEERS = {
    "llvm": ["llvm-symbolizer", "--output-style=GNU", "--no-demangle", "-a", "-f", "-i", "-e"],
    "elfutils": ["eu-addr2line", "-a", "-f", "-i", "-A", "-e"],
    "binutils": ["addr2line", "-a", "-f", "-i", "-e"],
}
SAME = "the same"
UNEXPLAINED = "UNEXPLAINED"


class Frame(NamedTuple):
    function: str
    file: str
    line: int


class Symbol(NamedTuple):
    start: int
    size: int
    name: str


def output(command: list[str], text: str = "") -> str:
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True,
                          env=environment).stdout


def functions_of(file: str) -> list[Symbol]:
    rows = (line.split() for line in output(["nm", "-S", "--defined-only", file]).splitlines())
    return [Symbol(int(row[0], 16), int(row[1], 16), row[3])
            for row in rows if len(row) == 4 and row[2] in "tTWi" and int(row[1], 16)]


def parse_frame(function: str, place: str) -> Frame:
    found = re.fullmatch(r"(.*?):(\d+|\?)(:\d+)?( \(discriminator \d+\))?", place)
    assert found, place
    line = 0 if found[2] == "?" else int(found[2])
    return Frame(function.split(" inlined at ")[0], os.path.normpath(found[1]), line)


def ask(command: list[str], addresses: list[int]) -> list[list[Frame]]:
    text = output(command, "".join(f"{address:#x}\n" for address in addresses))
    answers = [part.splitlines() for part in re.split(r"(?m)^0x[0-9a-f]+\n", text)[1:]]
    assert len(answers) == len(addresses), f"{command[0]} did not answer every address"
    return [list(map(parse_frame, lines[::2], lines[1::2])) for lines in answers]


def same_file(ours: str, theirs: str) -> bool:
    """Tools differ in how often they put a relative compilation directory before a name."""
    return ours == theirs or (not ours.startswith("/") and
                              (ours.endswith("/" + theirs) or theirs.endswith("/" + ours)))


def classify(ours: list[Frame], theirs: list[Frame], symbols: set[str]) -> str:
    """`symbols` are the names of the function that the address was drawn from."""
    if ours == theirs:
        return SAME
    if len(ours) != len(theirs):
        return UNEXPLAINED
    kinds = set()
    for depth, (our, their) in enumerate(zip(ours, theirs), 1):
        if our.line != their.line:
            return UNEXPLAINED
        if not our.line and our.file != their.file:
            kinds.add("no line is known, and only one names a file")
        elif not same_file(our.file, their.file):
            return UNEXPLAINED
        elif our.file != their.file:
            kinds.add("a relative directory is joined differently")
        if our.function != their.function:
            if depth < len(ours) or not symbols & {our.function, their.function}:
                return UNEXPLAINED
            kinds.add("the outermost name is the DWARF's in one and a symbol's in the other")
    return "; ".join(sorted(kinds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE", help="an ELF file with symbols and DWARF")
    parser.add_argument("--peer", choices=PEERS, default="llvm")
    parser.add_argument("--count", type=int, default=2000, help="how many addresses")
    parser.add_argument("--examples", type=int, default=2, help="how many to show of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program",
                        default=str(Path(__file__).parent.parent / "build/symfs-addr2line"))
    options = parser.parse_args()

    functions = functions_of(options.file) if os.path.isfile(options.file) else []
    if not functions:
        parser.error(f"{options.file} has no symbol table; give an unstripped file or a debug file")
    aliases = defaultdict(set)
    for function in functions:
        aliases[function.start].add(function.name)
    dice = random.Random(options.seed)
    drawn = dice.choices(functions, k=options.count)
    addresses = [function.start + dice.randrange(function.size) for function in drawn]
    ours = ask([options.program, "-a", "-f", "-i", "-e", options.file], addresses)
    theirs = ask([*PEERS[options.peer], options.file], addresses)

    kinds = defaultdict(list)
    for i, function in enumerate(drawn):
        kinds[classify(ours[i], theirs[i], aliases[function.start])].append(i)
    for kind, members in sorted(kinds.items(), key=lambda item: -len(item[1])):
        print(f"{len(members):6}  {kind}")
        for i in members[:0 if kind == SAME else options.examples]:
            print(f"{'':8}{addresses[i]:#x}")
            for who, frames, others in ("ours", ours, theirs), (options.peer, theirs, ours):
                for frame in frames[i]:
                    if frame not in others[i]:
                        print(f"{'':10}{who:9}{frame.function} {frame.file}:{frame.line}")
    return int(UNEXPLAINED in kinds)


if __name__ == "__main__":
    sys.exit(main())
