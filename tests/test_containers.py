"""Processes in other mount and pid namespaces, and what keep saves of them."""

import contextlib
import errno
import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import (LIBRARY_C, PROGRAM, build_id, compile_c, lacking, need_root, nm, output, run,
                     split_debug, wait_for)
from live import (AS_NOBODY, Oracle, Unprivileged, build_impostor, build_target, record, samples,
                  start_fixture)

__all__ = ["start_fixture"]

# The root is a tmpfs, so nothing of it is left once the process has gone.
ENTER = """
set -e
mount -t tmpfs none "$1/root"
cp -R "$1/image/." "$1/root"
cd "$1/root"
mkdir -p old tmp
pivot_root . old
exec "$2"
"""


class Container:
    """A static program at a path where the host has another."""

    def __init__(self, work):
        self.work = work
        self.path = build_impostor(work / "srv/app")
        self.image = work / "image"
        self.program = build_target(self.inside(self.path), "-static",
                                    f"-Wl,--build-id=0x{os.urandom(20).hex()}")
        self.id = build_id(self.program)
        (work / "root").mkdir()

    def inside(self, path):
        return self.image / str(path).lstrip("/")

    def start(self, start, *flags, **popen):
        unshare = ["unshare", *flags, "--mount", "--pid", "--fork", "--kill-child"]
        if run(*unshare, "true", check=False, **popen).returncode:
            lacking("the right to make mount and pid namespaces")
        target = start(*unshare, "sh", "-c", ENTER, "sh", self.work, self.path,
                       env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}, **popen)
        target.pid = int(output("pgrep", "-P", target.pid))
        return target


@pytest.fixture
def container(work):
    return Container(work)


def is_kept(symfs, build):
    return build in symfs.ls("buildid", "--without=process", "--without=system")


def test_the_containers_file_is_read_and_not_the_hosts(symfs, start, container):
    target = container.start(start)
    assert symfs.frames(target / f"addr/{target.at['main']:#x}")[-1].function == "main"
    assert symfs.bytes(target / "dso/app/executable") == container.program.read_bytes()
    assert symfs.bytes(f"buildid/{container.id}/executable") == container.program.read_bytes()
    assert "impostor" in symfs.names(f"path{container.path}")


def test_a_debug_file_that_only_the_container_has(symfs, start, container):
    hidden = nm(container.program)["hidden"]
    split_debug(container.program, container.inside(
        f"/usr/lib/debug/.build-id/{container.id[:2]}/{container.id[2:]}.debug"))
    frame = symfs.frames(container.start(start) / f"addr/{hidden:#x}")[-1]
    assert frame.function == "hidden" and frame.place.endswith("app-0.c:3")


def test_the_perf_map_has_the_inner_pid_and_is_in_its_own_tmp(symfs, start, container):
    target = container.start(start)
    code = target.tell("code 0 1000")
    Path(f"/proc/{target.pid}/root/tmp/perf-1.map").write_text(f"{code:x} 10 jitted\n")
    Path(f"/proc/{target.pid}/root/tmp/perf-{target.pid}.map").write_text(f"{code:x} 10 outer\n")
    assert symfs.frames(target / f"addr/{code:#x}") == [
        (hex(code), "jitted", "0x0", "??:0", "perf-1.map")]


def test_a_link_in_the_containers_tmp_stays_inside_it(symfs, work, start, container):
    target = container.start(start)
    code = target.tell("code 0 1000")
    (work / "secret").write_text(f"{code:x} 10 secret\n")
    Path(f"/proc/{target.pid}/root/tmp/perf-1.map").symlink_to(work / "secret")
    assert symfs.frames(target / f"addr/{code:#x}")[0].function == "??"


def test_a_rootless_container(symfs, work, start, container):
    user = Unprivileged(work)
    target = container.start(start, "--map-root-user", **user.identity)
    code = target.tell("code 0 1000")
    run("tee", f"/proc/{target.pid}/root/tmp/perf-1.map", input=f"{code:x} 10 jitted\n",
        **user.identity)
    frames = user.frames(target / f"addr/{target.at['main']:#x},{code:#x}")
    assert [frame.function for frame in frames] == ["main", "jitted"]


def test_an_ordinary_user_and_libraries_on_overlayfs(symfs, work, start):
    need_root("mount overlayfs")
    user = Unprivileged(work)
    build_target(work / "lower/app")
    compile_c(work / "lower/libplug.so", "-shared", "-fPIC", sources=(LIBRARY_C,))
    script = ("mkdir top merged && mount -t tmpfs none top && "
              "mount -t overlay -o lowerdir=top:lower none merged && "
              "exec setpriv --reuid=65534 --regid=65534 --clear-groups merged/app")
    target = start("unshare", "--mount", "sh", "-c", script, cwd=work)
    loaded = target.tell("load merged/libplug.so")
    for reader in symfs, user:
        frames = reader.frames(target / f"addr/{target.at['exported']:#x},{loaded:#x}")
        assert [(frame.function, frame.dso) for frame in frames] == [("exported", "app"),
                                                                     ("exported", "libplug.so")]


def test_a_chroot(symfs, work, start, container):
    need_root("chroot")
    user = Unprivileged(work)
    target = start("chroot", "--userspec=65534:65534", container.image, container.path)
    for reader in symfs, user:
        assert reader.frames(target / f"addr/{target.at['main']:#x}")[-1].function == "main"


def test_a_reused_pid_never_answers_for_the_earlier_process(symfs, work):
    need_root("choose a pid in a new namespace")
    script = """
import os, subprocess, sys, time
program, mount, first, second = sys.argv[1:]
daemon = subprocess.Popen([program, "-f", mount])
while not os.path.exists(mount + "/pid"):
    assert daemon.poll() is None
    time.sleep(0.02)
def start(path):
    while True:
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:
            last.write("499")
        child = subprocess.Popen([path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        child.stdout.readline()
        if child.pid == 500:
            return child
        child.communicate()
def names(**where):
    try:
        with open(os.open(flags=os.O_RDONLY, **where)) as file:
            return [path for path in (first, second) if path in file.read() or file.seek(0)]
    except OSError as error:
        return error.errno
try:
    child = start(first)
    held = os.open(mount + "/pid/500", os.O_RDONLY)
    print(names(path="maps", dir_fd=held) == [first])
    child.communicate()
    time.sleep(0.02)  # start times are counted in clock ticks
    child = start(second)
    print(names(path=mount + "/pid/500/maps") == [second])
    print(names(path="maps", dir_fd=held))
    os.close(held)
finally:
    daemon.terminate()
    daemon.wait()
"""
    first = build_target(work / "first")
    second = shutil.copy(first, work / "second")
    before, after, held = output("unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                                 sys.executable, "-c", script, PROGRAM, work / "mnt", first,
                                 second).split()
    assert (before, after) == ("True", "True")
    assert held in (str(errno.ENOENT), str(errno.ESTALE))


@pytest.mark.parametrize("flags", [[], ["--buildid-mmap"]], ids=["ids-at-end", "ids-in-mmap"])
def test_perf_names_every_sample_and_with_keep_after_the_exit(symfs, work, start, container, flags):
    target = container.start(start)
    oracle = Oracle(container.program, target)
    shutil.rmtree(container.image)
    data = record(work / "perf.data", target, *flags)
    mount = symfs.mount("--keep")
    oracle.check(samples(data, mount))
    wait_for(lambda: is_kept(symfs, container.id))
    target.stop()
    oracle.check(samples(data, mount))


def test_without_ids_the_recording_picks_the_kept_file(symfs, work, start, container):
    target = container.start(start)
    oracle = Oracle(container.program, target)
    data = record(work / "perf.data", target, "-B")
    symfs.mount("--keep")
    wait_for(lambda: is_kept(symfs, container.id))
    target.stop()
    oracle.check(samples(data, symfs.mount(f"--perf-data={data}")))


def test_without_keep_a_gone_container_gets_no_names_from_the_host(symfs, work, start, container):
    target = container.start(start)
    data = record(work / "perf.data", target)
    target.stop()
    found = samples(data, symfs.mount(f"--perf-data={data}"))
    assert {sample.symbol for sample in found if sample.dso == str(container.path)} == {"[unknown]"}


def test_keep_saves_only_what_the_host_lacks_and_add_makes_it_permanent(symfs, work, start,
                                                                        container):
    ordinary = build_target(work / "ordinary", f"-Wl,--build-id=0x{os.urandom(20).hex()}")
    start(ordinary)
    target = container.start(start)
    mount = symfs.mount("--keep", "-o", "allow_other")
    wait_for(lambda: is_kept(symfs, container.id))
    target.stop()
    assert not is_kept(symfs, build_id(ordinary))
    kept = mount / f"buildid/{container.id}/executable"
    assert kept.read_bytes() == container.program.read_bytes()
    assert symfs.info(f"buildid/{container.id}")["executable"]["layer"] == "kept"
    assert run("cat", kept, check=False, text=False, **AS_NOBODY).stdout == b""
    symfs.run("add", kept)
    assert symfs.bytes(f"buildid/{container.id}/executable", "--without=kept") == kept.read_bytes()


def test_the_mount_holds_no_file_of_a_container(symfs, start, container):
    target, mount = container.start(start), symfs.mount()
    device = os.stat(f"/proc/{target.pid}/root").st_dev
    for entry in "maps", "symbols", "addr/main", "data/motto", "dso/app/executable":
        assert (mount / (target / entry)).read_bytes()
    target.stop()

    def devices():
        for link in Path(f"/proc/{mount.daemon.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                yield link.stat().st_dev

    wait_for(lambda: device not in devices(), 3)
