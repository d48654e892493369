"""How names are written: demangled, raw, escaped, and as JSON."""

import random
import re

import pytest

from elf_tools import library, name_at, named_functions, records, sized
from harness import by_path, nm, output, run

CXX = """\
namespace shapes {
template <class T, int N> struct Grid { T cells[N]; T &operator[](long); virtual ~Grid(); };
template <class T, int N> T &Grid<T, N>::operator[](long i) { return cells[i]; }
template <class T, int N> Grid<T, N>::~Grid() {}
template struct Grid<const char *, 3>;
int count(int (*)(char), ...) { static int calls; return ++calls; }
}
"""
RUST = """\
#![no_std]
pub struct Pair<T>(T, T);
impl Pair<u8> { #[inline(never)] pub fn sum(&self) -> u8 { self.0 ^ self.1 } }
#[inline(never)] pub fn work(x: u32) -> u32 { x ^ 5 }
"""


def demangled(symfs, work, *names):
    file = named_functions(work / "app", [name.encode() for name in names])
    assert [row.name for row in symfs.rows(f"{by_path(file)}/symbols.mangled")] == list(names)
    return [row.name for row in symfs.rows(f"{by_path(file)}/symbols")]


def test_cxx_as_nm_has_it(symfs, work):
    file = library(work / "lib.so", sources=(CXX,), cc="g++", suffix=".cc")
    pretty, raw = (symfs.rows(f"{by_path(file)}/{name}") for name in ("symbols", "symbols.mangled"))
    assert sized(file, "-C") <= set(pretty) and sized(file) <= set(raw)
    assert "shapes::Grid<char const*, 3>::operator[](long)" in {row.name for row in pretty}
    assert [row[:3] for row in pretty] == [row[:3] for row in raw]
    assert [(int(each["address"], 16), each["size"], each["type"], each["name"], each["mangled"])
            for each in records(symfs, by_path(file))] == [
        (*row, other.name) for row, other in zip(pretty, raw)]


@pytest.fixture(scope="module")
def rust_library(tmp_path_factory):
    """Built before a test's own home hides the toolchain's."""
    top = tmp_path_factory.mktemp("rust")
    (top / "demo.rs").write_text(RUST)
    run("rustc", "-O", "--crate-type=lib", "--emit=obj", "-Csymbol-mangling-version=v0", "demo.rs",
        cwd=top)
    run("gcc", "-shared", "demo.o", "-o", "lib.so", cwd=top)
    return top / "lib.so"


def test_rust_v0_from_the_compiler(rust_library, symfs):
    names = {each["name"]: each["mangled"] for each in records(symfs, by_path(rust_library))}
    for name in "demo::work", "<demo::Pair<u8>>::sum":
        assert names[name].startswith("_R") and names[name] in nm(rust_library)


def test_each_scheme_and_suffix(symfs, work):
    expected = {
        "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop_in_place<u8>",
        "_ZN4demo4work17h0123456789abcdefE.llvm.42": "demo::work",
        "_RNvCs1234_4demo4work": "demo::work",
        "_RNvCs1234_4demo4rest.llvm.42": "demo::rest",
        "_ZN4demo17have_seventeen_chEv": "demo::have_seventeen_ch()",
        "_Z4worki.cold": "work(int) [clone .cold]",
        "_Z4worki@OLD": "work(int)@OLD",
        "_GLOBAL__sub_I_main": "_GLOBAL__sub_I_main",
    }
    assert demangled(symfs, work, *expected) == list(expected.values())


def test_name_is_demangled_fully_or_not_at_all(symfs, work):
    names = ["_Z", "_R", "_", "i", "_ZN4demo4wor", "_Z4workiQQ", "_RNvCs1234_4demo9work",
             "_RINvCs1234_4demo4workm", "_Reset_Handler", "_Z1fIiEvT0_"]
    assert demangled(symfs, work, *names) == names


def doubling(levels):
    """Each parameter is a pair of the one before, so the text doubles with ten bytes more."""
    return "_Z1f1PIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  [:levels])


def test_name_past_64_kib_stays_raw(symfs, work):
    fits, too_long, endless = doubling(10), doubling(11), doubling(36)
    expected, past = output("c++filt", fits, too_long).splitlines()
    assert 32768 < len(expected) <= 65536 < len(past)
    assert demangled(symfs, work, fits, too_long, endless, "_Z4nexti") == [
        expected, too_long, endless, "next(int)"]


def test_deep_nesting_does_not_overflow_the_stack(symfs, work):
    names = ["_Z1f" + "P" * 200_000 + "i", "_R" + "Nv" * 100_000 + "C1a" + "1b" * 100_000,
             "_RINvC1a1f" + "R" * 200_000 + "uE", "_RNvB_1a"]
    assert demangled(symfs, work, *names) == names


def test_awkward_bytes_are_escaped(symfs, work):
    cases = [
        (b"with space", "with space", "with space"),
        (b"new\nline\ttab", r"new\012line\011tab", "new\nline\ttab"),
        (b'back\\slash"quote', r'back\134slash"quote', 'back\\slash"quote'),
        ("größe·😀".encode(), "größe·😀", "größe·😀"),
        (b"\x1b[2J\x7f", r"\033[2J\177", "\x1b[2J\x7f"),
        (b"latin\xe9", r"latin\351", r"latin\351"),
        (b"\xed\xa0\x80\xc0\xaf\xe2\x82", *[r"\355\240\200\300\257\342\202"] * 2),
    ]
    file = named_functions(work / "app", [raw for raw, _, _ in cases])
    rows = symfs.rows(f"{by_path(file)}/symbols")
    assert [row.name for row in rows] == [text for _, text, _ in cases]
    assert [each["name"] for each in records(symfs, by_path(file))] == [j for _, _, j in cases]
    assert name_at(symfs, by_path(file), rows[1].address) == rows[1].name


def test_any_name_is_one_line_of_utf8_that_gives_it_back(symfs, work):
    generator = random.Random(1)
    alphabet = [byte for byte in range(1, 256) if byte not in b"@$"] + [*b"abcdefgh" * 100]
    names = [b"x" + bytes(generator.choices(alphabet, k=generator.randrange(3, 40)))
             for _ in range(3000)]
    dso = by_path(named_functions(work / "app", names))
    lines = symfs.bytes(f"{dso}/symbols").decode().split("\n")[:-1]
    assert not any(re.search("[\0-\x1f\x7f-\x9f]", line) for line in lines)
    assert [re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), line[36:].encode())
            for line in lines] == names
    assert len(records(symfs, dso)) == len(names)
