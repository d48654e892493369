"""From addresses to the image's bytes: data/, offset/ and the offsets in symbols.jsonl."""

import errno
import os

import pytest

from elf_tools import assemble, library, named_functions, patch, records, section
from harness import LIBRARY_C, MAIN_C, build_id, by_path, compile_c, nm, run, split_debug

DATA_C = """\
const char greeting[] = "hello, world";
char counters[4] = {1, 2, 3, 4};
char zeroed[8192];
char face[2] = "F";
int (*const table[600])(int) = {[0 ... 599] = exported};
"""


def error_of(path):
    with pytest.raises(OSError) as raised:
        path.read_bytes()
    return raised.value.errno


@pytest.mark.parametrize("flags", [
    [], ["-no-pie"], ["-fuse-ld=lld"], ["-fuse-ld=mold"],
    ["-shared", "-fPIC", "-Wl,-Ttext-segment=0x3400000000"]], ids="".join)
def test_offsets_come_from_the_images_segments(symfs, work, flags):
    file = compile_c(work / "app", *flags, sources=(LIBRARY_C + DATA_C, MAIN_C))
    hidden, text = nm(file)["hidden"], section(file, ".text")
    offset = hidden - text.address + text.offset
    split_debug(file, link=True)
    dso = by_path(file)
    found = {each["name"]: each for each in records(symfs, dso)}
    assert (found["hidden"]["address"], found["hidden"]["offset"]) == (hex(hidden), hex(offset))
    assert found["zeroed"]["offset"] is None
    assert symfs.frames(f"{dso}/offset/{offset + 1:#x}")[-1][1:3] == ("hidden", "0x1")
    code = file.read_bytes()[offset:offset + found["hidden"]["size"]]
    assert symfs.bytes(f"{dso}/data/hidden") == symfs.bytes(f"{dso}/data/{hidden:#x}") == code
    assert symfs.bytes(f"{dso}/data/counters") == bytes([1, 2, 3, 4])


def test_forms_of_address_and_length(symfs, work):
    file = library(work / "lib.so", sources=(LIBRARY_C + DATA_C,))
    at = nm(file)["greeting"]
    data = symfs.mount() / by_path(file) / "data"
    expected = {
        "greeting": b"hello, world\0", "greeting:5": b"hello", "greeting+7:0x5": b"world",
        "greeting+0xa:2": b"ld", "greeting+7": b"world\0",
        f"{at:x}:10": b"hello, wor", f"{at + 7:#X}:5": b"world", f"{at + 7:#x}": b"world\0",
        "face": b"F\0",  # a name before hex
    }
    assert {name: (data / name).read_bytes() for name in expected} == expected
    assert os.stat(data / "greeting:5").st_size == 5


def test_what_no_file_bytes_back_is_absent(symfs, work):
    file = library(work / "lib.so", sources=(LIBRARY_C + DATA_C,))
    data = symfs.mount() / by_path(file) / "data"
    for name in ["zeroed", "zeroed+1000:1", "counters:8192", "0x7000000:1", "0xface", "unknown",
                 "greeting:0", "greeting:x", "greeting:-1", ":4", "greeting+", "greeting+d",
                 "0xffffffffffffffff:2", "greeting+ffffffffffffffff:1"]:
        assert error_of(data / name) == errno.ENOENT, name
    assert error_of(data / f"greeting:{(64 << 20) + 1}") == errno.EFBIG


def test_debug_file_alone_has_no_data(symfs, work):
    file = library(work / "lib.so", sources=(LIBRARY_C + DATA_C,))
    split_debug(file, work / "only/lib.debug")
    dso = symfs.mount(f"--search={work}/only") / "buildid" / build_id(file)
    assert " greeting\n" in (dso / "symbols").read_text()
    assert error_of(dso / "data/greeting") == error_of(dso / "data/0x0:4") == errno.ENOENT


def test_name_at_several_addresses_is_not_unique(symfs, work):
    twice = "static const char __attribute__((used)) twice[] = {%d};"
    file = library(work / "lib.so", sources=(twice % 1, twice % 2))
    data = symfs.mount() / by_path(file) / "data"
    assert error_of(data / "twice") == errno.ENOTUNIQ
    rows = [row for row in symfs.rows(f"{by_path(file)}/symbols") if row.name == "twice"]
    assert [(data / hex(row.address)).read_bytes() for row in rows] == [b"\1", b"\2"]


def test_awkward_names_are_typed_with_percent_signs(symfs, work):
    names = {"net%2fhttp.Get": b"net/http.Get", "go:buildid": b"go:buildid", "a%2b1": b"a+1",
             "tab%09%25": b"tab\t%", "_Z4worki": b"_Z4worki", "type%3a4": b"type:4"}
    file = named_functions(work / "app", list(names.values()))
    patch(file, section(file, ".text").offset, b"".join(bytes([i]) * 16 for i in range(6)))
    for i, typed in enumerate(names):
        assert symfs.bytes(f"{by_path(file)}/data/{typed}") == bytes([i]) * 16


def test_data_of_a_compressed_module(symfs, work):
    file = assemble(work / "demo.ko", ".zero 5\n.data\n.type word,%object\n.size word,4\n"
                    'word: .ascii "abcd"\n', "-r")
    run("xz", file)
    assert symfs.bytes("dso/demo/data/word", f"--search={file}.xz") == b"abcd"
