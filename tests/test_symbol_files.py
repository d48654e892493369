"""Which file a table comes from: build ids, debug links and twins."""

import os
import re
import shutil

import pytest

from elf_tools import library, name_at, section, sized
from harness import LIBRARY_C, MAIN_C, build_id, by_path, compile_c, nm, output, run, split_debug

OTHER = ("int padding(int n) { return n * 7; }\n" + LIBRARY_C.replace("hidden", "other"), MAIN_C)


def verdicts(symfs, dso, *options):
    return {(step.verdict, step.path) for step in symfs.lookup(dso, *options)}


@pytest.mark.parametrize("length", [8, 16, 20, 32, 64])
def test_id_of_any_length(symfs, work, length):
    full = bytes(range(0xa0, 0xa0 + length)).hex()
    file = compile_c(work / "app", f"-Wl,--build-id=0x{full}")
    for form in full, full.upper(), full[:40], full.ljust(40, "0"):
        assert symfs.info(f"buildid/{form}", f"--search={file}")["build_id"] == full
        assert symfs.names(f"buildid/{form}", f"--search={file}")["hidden"].address == \
            nm(file)["hidden"]


@pytest.mark.parametrize("sections", [True, False])
def test_id_in_a_later_note_segment(symfs, work, sections):
    file = compile_c(work / "app", sources=(LIBRARY_C, MAIN_C, r"""
        __asm__(".section .note.wide,\"a\",%note\n.balign 8\n"
                ".long 4, 12, 3\n.asciz \"XYZ\"\n.zero 12\n.balign 8\n.text");"""))
    known = build_id(file)
    notes = re.findall(r"NOTE +(\w+) .* (\w+)\n", output("readelf", "-lW", file))
    if int(notes[0][0], 16) == section(file, ".note.gnu.build-id").offset:
        notes.reverse()  # some linkers put the id first
    assert [align for _, align in notes][:2] == ["0x8", "0x4"]
    if not sections:
        run("llvm-objcopy", "--strip-sections", file)
    assert symfs.info(by_path(file))["build_id"] == known


def test_id_in_a_section_of_another_name(symfs, work):
    file = compile_c(work / "app")
    known = build_id(file)
    run("objcopy", "--rename-section=.note.gnu.build-id=.notes", file)
    assert symfs.info(by_path(file))["build_id"] == known


def test_no_id_is_matched_by_the_links_crc(symfs, work):
    file = compile_c(work / "app", "-Wl,--build-id=none")
    expected = sized(file)
    debug = split_debug(file, link=True)
    assert expected <= set(symfs.rows(f"{by_path(file)}/symbols"))
    assert symfs.info(by_path(file))["build_id"] is None
    assert symfs.bytes(f"{by_path(file)}/debuginfo") == debug.read_bytes()


def test_files_without_ids_are_not_confused(symfs, work):
    one = compile_c(work / "a/app", "-Wl,--build-id=none")
    two = compile_c(work / "b/app", "-Wl,--build-id=none", sources=OTHER)
    both = symfs.run("cat", f"{by_path(one)}/symbols", f"{by_path(two)}/symbols").stdout
    assert re.findall(" (hidden|other)\n", both) == ["hidden", "other"]


@pytest.mark.parametrize("style, verdict", [("none", "wrong-crc"), ("sha1", "wrong-id")])
def test_stale_debug_file_is_passed_over(symfs, work, style, verdict):
    file = compile_c(work / "app", f"-Wl,--build-id={style}")
    right = split_debug(file, work / ".debug/app.debug", link=True)
    stale = split_debug(compile_c(work / "old", f"-Wl,--build-id={style}", sources=OTHER),
                        work / "app.debug")
    assert {"hidden", "other"} & set(symfs.names(by_path(file))) == {"hidden"}
    assert {(verdict, str(stale)), ("used", str(right))} <= verdicts(symfs, by_path(file))
    right.unlink()
    assert not {"hidden", "other"} & set(symfs.names(by_path(file)))


@pytest.mark.parametrize("style", ["none", "sha1"])
def test_link_with_the_images_own_name(symfs, work, style):
    file = compile_c(work / "root/bin/app", f"-Wl,--build-id={style}")
    debug = split_debug(file, work / "root/usr/lib/debug/bin/app", link=True)
    assert "hidden" in symfs.names("path/bin/app", f"--root={work}/root")
    assert symfs.bytes("path/bin/app/debuginfo", f"--root={work}/root") == debug.read_bytes()


def test_dangling_link_leaves_the_images_own_symbols(symfs, work):
    file = compile_c(work / "app")
    run("objcopy", "--only-keep-debug", file, work / "gone.debug")
    run("objcopy", "-g", f"--add-gnu-debuglink={work}/gone.debug", file)
    (work / "gone.debug").unlink()
    assert sized(file) <= set(symfs.rows(f"{by_path(file)}/symbols"))
    assert name_at(symfs, by_path(file), nm(file)["hidden"]) == "hidden"


@pytest.mark.parametrize("name", ["a", "n", "z"])
def test_full_twin_wins_wherever_it_sorts(symfs, work, name):
    file = library(work / "lib.so")
    (work / "twins").mkdir()
    full = shutil.copy(file, work / "twins" / name)
    os.utime(full, (1, 1))
    for bare in "b", "y":
        run("strip", "-s", file, "-o", work / "twins" / bare)
    for dso in f"buildid/{build_id(file)}", "dso/b":
        assert sized(file) <= set(symfs.rows(f"{dso}/symbols", f"--search={work}/twins"))


def test_same_id_with_other_code(symfs, work):
    forged = "aabbccdd" * 5
    first = compile_c(work / "search/app", f"-Wl,--build-id=0x{forged}")
    second = compile_c(work / "app", f"-Wl,--build-id=0x{forged}", sources=OTHER)
    later = work / f"cache/.build-id/aa/{forged[2:]}/elf"
    later.parent.mkdir(parents=True)
    shutil.copy(second, later)
    options = f"--search={work}/search", f"--buildid-dir={work}/cache"
    dso = f"buildid/{forged}"
    assert symfs.bytes(f"{dso}/executable", *options) == first.read_bytes()
    assert {"hidden", "other"} & set(symfs.names(dso, *options)) == {"hidden"}
    assert {str(first), str(later)} <= {path for _, path in verdicts(symfs, dso, *options)}
    # A file that is named by its path never gets the other program's names.
    run("strip", "-s", second)
    assert "hidden" not in symfs.names(by_path(second), options[0])
