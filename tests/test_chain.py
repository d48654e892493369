"""The layers, their order, and the names that lead to a DSO."""

import os
import shutil
import time

import pytest

from harness import build_id, by_path, compile_c, run, split_debug
from packages import make_deb


def used(symfs, dso, *options):
    return {step.wanted: step.layer for step in symfs.lookup(dso, *options)
            if step.verdict == "used"}


@pytest.mark.parametrize("place", [
    "usr/lib/debug/.build-id/{xx}/{rest}.debug", "usr/lib/debug/usr/lib/libx.so.debug",
    "usr/lib/debug/usr/lib/libx.so", "usr/lib/debug/lib/libx.so", "usr/lib/.debug/libx.so"])
def test_each_distributions_debug_layout(symfs, work, place):
    library = compile_c(work / "root/usr/lib/libx.so", "-shared", "-fPIC")
    id = build_id(library)
    debug = split_debug(library, work / "root" / place.format(xx=id[:2], rest=id[2:]))
    for dso in ("path/usr/lib/libx.so", "dso/libx", f"buildid/{id}"):
        assert symfs.bytes(f"{dso}/debuginfo", f"--root={work}/root") == debug.read_bytes()
        assert used(symfs, dso, f"--root={work}/root") == {
            "executable": "system", "symbols": "debug-dir", "debuginfo": "debug-dir"}
    assert "debug-dir" not in used(symfs, "dso/libx", f"--root={work}/root",
                                   "--without=debug-dir").values()


@pytest.mark.parametrize("layout", ["new", "old"])
def test_both_layouts_of_perfs_cache(symfs, work, layout):
    app = compile_c(work / "app")
    id, cache = build_id(app), work / "cache"
    entry = cache / "opt/gone/app" / id
    (entry if layout == "new" else entry.parent).mkdir(parents=True)
    app.rename(entry / "elf" if layout == "new" else entry)
    (cache / ".build-id" / id[:2]).mkdir(parents=True)
    (cache / ".build-id" / id[:2] / id[2:]).symlink_to(f"../../opt/gone/app/{id}")
    option = f"--buildid-dir={cache}"
    info = symfs.info(f"buildid/{id}", option)
    assert (info["name"], info["path"], info["current"]) == ("app", "/opt/gone/app", False)
    assert info["executable"]["layer"] == "buildid-cache"
    assert "hidden" in symfs.names("dso/app", option)
    assert symfs.ls("path/opt/gone/app/versions", option) == [id]
    assert id in symfs.ls("buildid", option)


def test_perfs_own_setting_names_its_cache(symfs, work):
    (work / "home/.perfconfig").write_text(f"[ui]\ndir = /wrong\n[buildid]\n\tdir = {work}/own\n")
    app = compile_c(work / "app")
    symfs.run("add", app)
    assert (work / "own/.build-id" / build_id(app)[:2]).is_dir()


@pytest.mark.parametrize("value, place", [("1", "home/.debug"), ("Yes", "home/.debug"),
                                          ("0", "own"), ("false", "own"), ("", "own")])
def test_perf_can_be_told_to_ignore_the_users_settings(symfs, work, monkeypatch, value, place):
    (work / "home/.perfconfig").write_text(f"[buildid]\ndir = {work}/own\n")
    monkeypatch.setenv("PERF_CONFIG_NOGLOBAL", value)
    symfs.run("add", compile_c(work / "app"))
    assert list(work.rglob(".build-id")) == [work / place / ".build-id"]


def test_ids_in_either_case_and_by_prefix(symfs, work):
    for name, id in (("a", "abcd1" + "0" * 34 + "1"), ("b", "abcd2" + "0" * 34 + "2")):
        compile_c(work / "found" / name, f"-Wl,--build-id=0x{id}")
    search = f"--search={work}/found"
    assert symfs.info("buildid/ABCD1", search)["name"] == "a"
    assert symfs.info("buildid/abcd2" + "0" * 20, search)["name"] == "b"
    assert "not unique" in symfs.error("buildid/abcd/symbols", search)
    for unknown in ("abc", "abcd3", "abcd3" + "0" * 10, "xyz"):
        assert "No such file" in symfs.error(f"buildid/{unknown}/lookup", search)
    for digits in (16, 40):
        assert symfs.ls("buildid/" + "e" * digits) == ["lookup"]
        for name in ("symbols", "info.json", "addr/0x10", "versions/x"):
            assert "No such file" in symfs.error(f"buildid/{'e' * digits}/{name}")


def test_names(symfs, work):
    old = compile_c(work / "found/old/libq.so.1.0", "-shared", "-fPIC", "-Wl,-soname,libq.so.1")
    new = compile_c(work / "found/new/libq.so.1.5", "-shared", "-fPIC", "-O2",
                    "-Wl,-soname,libq.so.1")
    other = compile_c(work / "found/renamed", "-shared", "-fPIC", "-O0", "-Wl,-soname,libr.so.7")
    foreign = compile_c(work / "found/arm/libq.so.1.9", "-shared", "-fPIC",
                        cc="aarch64-linux-gnu-gcc")
    os.utime(old, (1, 1))
    search = f"--search={work}/found"
    for name, file in (("libq", new), ("libq.so.1", new), ("libq.so.1.0", old), ("libr.so", other),
                       ("libq.so.1.9", foreign)):
        assert symfs.info(f"dso/{name}", search)["build_id"] == build_id(file), name
    assert "No such file" in symfs.error("dso/libq.s/symbols", search)
    assert symfs.ls("dso/libq/versions", search) == sorted(map(build_id, (old, new, foreign)))
    assert {"libq.so.1.0", "renamed", "libc.so.6", "vmlinux"} <= set(symfs.ls("dso", search))


def test_by_name_search_wins_then_the_system_and_never_an_old_cache(symfs, work):
    system = symfs.info("dso/libc.so")["build_id"]
    impostor = compile_c(work / "found/libc.so.6", "-shared", "-fPIC")
    symfs.run("add", impostor)
    assert symfs.info("dso/libc.so")["build_id"] == system
    assert symfs.info("dso/libc.so", f"--search={impostor}")["build_id"] == build_id(impostor)


def test_the_image_is_the_earliest_and_the_symbols_the_richest(symfs, work):
    app = compile_c(work / "bin/app")
    symfs.run("add", app)
    (work / "found").mkdir()
    run("strip", app, "-o", work / "found/bare")
    assert used(symfs, f"buildid/{build_id(app)}", f"--search={work}/found") == {
        "executable": "search", "symbols": "buildid-cache", "debuginfo": "buildid-cache"}


def test_a_file_that_appears_is_found_five_seconds_later(symfs, work):
    app = compile_c(work / "bin/app")
    debug = split_debug(app, work / "aside")
    (work / "found").mkdir()
    (work / "found/overwritten").write_text("not yet")
    mount = symfs.mount(f"--search={work}/found")
    symbols = mount / by_path(app) / "symbols"
    assert " hidden\n" not in symbols.read_text()
    shutil.copyfile(debug, work / "found/overwritten")
    time.sleep(5)
    assert " hidden\n" in symbols.read_text()


def cached_files(work):
    return [path for path in (work / "home/.cache").rglob("*")
            if path.is_file() and not path.is_symlink()]


def test_a_member_is_unpacked_only_when_it_is_read(symfs, work):
    apps = [compile_c(work / f"app{level}", f"-O{level}") for level in (0, 2)]
    package = make_deb(work / "package", {f"/usr/bin/{app.name}": app for app in apps})
    search = f"--search={package}"
    assert set(map(build_id, apps)) <= set(symfs.ls("buildid", search))
    assert cached_files(work) == []
    assert symfs.info("path/bin/app0", search)["executable"]["path"] == (
        f"{package}:./usr/bin/app0")
    assert [path.read_bytes() for path in cached_files(work)] == [apps[0].read_bytes()]


def test_a_packages_ids_come_from_its_control_file(symfs, work):
    app = compile_c(work / "app")
    whole = make_deb(work / "package", {"/usr/lib/debug/x": app}, [build_id(app)]).read_bytes()
    (work / "package").write_bytes(whole[:whole.index(b"data.tar") + 200])
    done = symfs.run("ls", f"--search={work}/package", "buildid")
    assert build_id(app) in done.stdout.split() and done.stderr == ""


def test_an_archives_index_is_remembered(symfs, work):
    app = compile_c(work / "app", "-static")
    run("tar", "-cf", work / "all", "-C", work, "app")
    assert build_id(app) in symfs.ls("buildid", f"--search={work}/all")
    (index,) = cached_files(work)
    made = index.stat().st_mtime_ns
    assert index.stat().st_size < 1000
    assert build_id(app) in symfs.ls("buildid", f"--search={work}/all")
    assert index.stat().st_mtime_ns == made


def test_a_members_name_never_decides_where_we_write(symfs, work):
    app = compile_c(work / "app")
    for name in ("../../../../escaped", f"{work}/absolute"):
        run("tar", "-rPf", work / "all", "-C", work, f"--transform=s|.*|{name}|", "app")
    before = set(work.iterdir())
    assert symfs.bytes("dso/escaped/executable", f"--search={work}/all") == app.read_bytes()
    assert symfs.bytes("dso/absolute/executable", f"--search={work}/all") == app.read_bytes()
    assert set(work.iterdir()) == before
    assert {path.parent.name for path in cached_files(work)} == {"v1"}


@pytest.mark.parametrize("tool, suffix", [("gzip", "gz"), ("xz", "xz"), ("zstd", "zst")])
def test_a_compressed_module_in_a_folder_or_a_package(symfs, work, tool, suffix):
    module = compile_c(work / "snd-x.ko", "-r", "-nostdlib", sources=["int probe(void) {}"])
    packed = work / f"found/snd-x.ko.{suffix}"
    packed.parent.mkdir()
    packed.write_bytes(run(tool, "-c", module, text=False).stdout)
    package = make_deb(work / "package", {f"/lib/modules/1/{packed.name}": packed})
    for source in (packed.parent, package):
        for dso in ("dso/snd_x", f"buildid/{build_id(module)}"):
            assert symfs.bytes(f"{dso}/executable", f"--search={source}") == module.read_bytes()


def test_a_path_by_its_base_name_or_not_at_all(symfs, work):
    app = compile_c(work / "found/app")
    search = f"--search={app.parent}"
    assert symfs.info("path/long/gone/data/app", search)["build_id"] == build_id(app)
    assert "path/usr/bin/typo/lookup shows" in symfs.error("path/usr/bin/typo/symbols", search)
    assert {step.verdict for step in symfs.lookup("path/usr/bin/typo", search)} == {"missing"}


def test_a_foreign_root(symfs, work):
    root = work / "root"
    app = compile_c(root / "opt/deep/app", cc="aarch64-linux-gnu-gcc")
    (root / "bin").mkdir()
    (root / "bin/link").symlink_to("/opt/deep/app")
    (root / "bin/out").symlink_to("../../../../../bin/sh")
    for dso in ("path/bin/link", "dso/app", "dso/link", f"buildid/{build_id(app)}"):
        info = symfs.info(dso, f"--root={root}")
        assert (info["machine"], info["executable"]["path"]) == ("aarch64", str(app)), dso
    for outside in ("path/bin/out/symbols", "dso/libc.so/symbols", "bin/sh"):
        assert "No such file" in symfs.error(outside, f"--root={root}")
