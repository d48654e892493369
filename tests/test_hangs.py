"""Nothing makes the mount, or a client of it, wait for ever."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from harness import (LIBRARY_C, MAIN_C, build_id, by_path, compile_c, is_mounted, need, need_fuse,
                     need_root, nm, run, split_debug, wait_for)
from hazards import (ABSENT, ALONE, Reply, Server, faulty_parsers, finish, in_background,
                     is_running, mount, names, outcome, steps, stopped_worker, with_fault, within,
                     workers)


def unknown(number):
    return f"buildid/{number + 1:040x}/debuginfo"


@pytest.fixture
def silent():
    """A server that accepts and never answers."""
    with Server() as server:
        server.answer = Reply.hang
        yield server


def test_a_mount_point_inside_its_own_search_folder(symfs, work):
    image = compile_c(work / "files/app")
    mounted = mount(symfs, f"--search={work}/files", at=work / "files/mnt")
    with within(15):
        assert outcome(mounted / f"buildid/{build_id(image)}/executable") == image.read_bytes()
        assert "hidden" in names(mounted / "dso/app/symbols")
        assert build_id(image) in os.listdir(mounted / "buildid")


@pytest.mark.parametrize("way", ["directly", "symlink", "bind", "proc-root", "proc-cwd"])
def test_a_path_that_leads_into_the_mount(symfs, work, way):
    image = compile_c(work / "app")
    (work / "search").mkdir()
    mounted = mount(symfs, f"--search={work}/search")
    door = {"directly": mounted.path, "proc-root": f"/proc/{os.getpid()}/root{mounted}"}.get(
        way, work / "search/door")
    sitter = subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=mounted)
    try:
        if way == "symlink":
            door.symlink_to(mounted.path)
        elif way == "proc-cwd":
            door = f"/proc/{sitter.pid}/cwd"
        elif way == "bind":
            need_root("make a bind mount")
            door.mkdir()
            run("mount", "--bind", mounted, door)
        inner = f"{door}/{by_path(image)}/executable"
        with within(15):
            assert outcome(inner) == image.read_bytes()
            assert outcome(mounted / by_path(inner) / "symbols") in ABSENT
            assert outcome(mounted / f"usr/lib/debug{inner}.debug") == "ENOENT"
            assert outcome(mounted / inner) in (*ABSENT, image.read_bytes())
            assert outcome(mounted / unknown(0)) == "ENOENT"
    finally:
        sitter.communicate()
        if is_mounted(door) and way == "bind":
            run("umount", "-l", door)


@pytest.mark.parametrize("option", ["cache_dir", "buildid_dir", "debug_dir", "search"])
def test_a_folder_option_that_comes_to_lead_into_the_mount(symfs, work, option):
    image = compile_c(work / "app")
    split_debug(image, work / "files/debug")
    run("tar", "-czf", work / "debug.tar.gz", "-C", work, "files")
    (work / "folder").mkdir()
    mounted = mount(symfs, f"--{option}={work}/folder", f"--search={work}/debug.tar.gz")
    shutil.rmtree(work / "folder")
    (work / "folder").symlink_to(mounted / by_path(image))
    with within(15):
        got = outcome(mounted / by_path(image) / "debuginfo")
    assert got == (work / "files/debug").read_bytes() or option == "cache_dir"


def test_two_mounts_that_lead_into_each_other(symfs, work):
    first, second = mount(symfs), mount(symfs)
    (work / "a").symlink_to(second / by_path(work / "b") / "executable")
    (work / "b").symlink_to(first / by_path(work / "a") / "executable")
    with within(15):
        assert outcome(work / "a") == "ENOENT"


@pytest.mark.parametrize("trap", ["fifo", "link-into-mount"])
@pytest.mark.parametrize("kind", ["debug", "dwz", "dwo"])
def test_a_trap_where_a_debug_file_is_expected(symfs, work, kind, trap):
    image = compile_c(work / "app", *["-gsplit-dwarf"] * (kind == "dwo"))
    address = nm(image)["exported"]
    if kind == "debug":
        image = compile_c(work / "app", "-rdynamic")
        address, expected = nm(image)["exported"], [split_debug(image, link=True)]
    elif kind == "dwz":
        other = compile_c(work / "other", sources=(LIBRARY_C, MAIN_C, "int more;"))
        expected = [work / "common"]
        run("dwz", "-m", *expected, image, other)
    else:
        expected = [*work.glob("*.dwo"), work / "app.dwp"]
    mounted = mount(symfs, f"--search={work}")
    for path in expected:
        path.unlink(missing_ok=True)
        if trap == "fifo":
            os.mkfifo(path)
        else:
            path.symlink_to(mounted / by_path(image) / f"addr/{address:#x}")
    with within(15):
        assert b"\texported\t" in outcome(mounted / by_path(image) / f"addr/{address:#x}")
        assert not any(step.path == str(expected[0])
                       for step in steps(mounted / by_path(image), "used"))


def test_devices_and_fifos_are_not_served(symfs, work):
    os.mkfifo(work / "fifo")
    mounted = mount(symfs, f"--search={work}")
    for path in (work / "fifo", "/dev/zero", "/dev/null"):
        assert outcome(mounted / by_path(path) / "executable") == "ENOENT"


@pytest.mark.concurrent
@pytest.mark.parametrize("form", ["buildid/{}{}/debuginfo", "usr/lib/debug/.build-id/{}/{}.debug",
                                  ".debug/.build-id/{}/{}/elf"])
def test_thirty_waiting_downloads_delay_no_local_answer(symfs, work, silent, form):
    """The local file has neighbours in the very directories in which the others wait."""
    image = compile_c(work / "files/app", "-Wl,--build-id=0xab" + "cd" * 19)
    mounted = mount(symfs, silent.option, f"--search={work}/files", "--timeout=60")
    waiting = [in_background(outcome, mounted / form.format("ab", f"{number + 1:038x}"))
               for number in range(30)]
    wait_for(lambda: len(silent.asked) >= 30, 30)
    with within(10):  # it takes milliseconds, but other tests share the machine
        assert outcome(mounted / form.format("ab", "cd" * 19))[:4] == b"\x7fELF"
        assert "hidden" in names(mounted / by_path(image) / "symbols")
    assert not any(request.done() for request in waiting)
    silent.answer = silent.serve_files
    silent.released.set()
    assert {request.result(60) for request in waiting} <= {"EIO", "ENOENT"}


@pytest.mark.concurrent
def test_stuck_parsers_delay_no_other_file(symfs, work):
    stuck, good = with_fault(work / "stuck", "stop"), compile_c(work / "good")
    mounted = mount(symfs, env=faulty_parsers(work))
    waiting = [in_background(outcome, mounted / by_path(shutil.copy(stuck, work / f"stuck{i}"))
                             / "symbols") for i in range(16)]
    stopped_worker(mounted)
    with within(10):
        assert "hidden" in names(mounted / by_path(good) / "symbols")
    assert len({finish(mounted, request) for request in waiting}) == 1


def test_a_silent_server_times_out(symfs, silent):
    mounted = mount(symfs, silent.option, "--timeout=1.5", *ALONE)
    with within(10):
        assert outcome(mounted / unknown(0)) == "ETIMEDOUT"
    assert steps((mounted / unknown(0)).parent, "timeout")
    wait_for(lambda: not any(map(is_running, workers(mounted))))


def test_a_stalled_parser_times_out_and_is_tried_again(symfs, work):
    image = with_fault(work / "app", "stop")
    mounted = mount(symfs, "--timeout=1", env=faulty_parsers(work))
    symbols = mounted / by_path(image) / "symbols"
    with within(8):
        assert outcome(symbols) == "ETIMEDOUT"
    assert b" hidden\n" in finish(mounted, in_background(outcome, symbols))


def test_a_file_system_that_stops_answering_times_out(symfs, work):
    need_fuse()
    need("bindfs")
    image = compile_c(work / "app")
    (work / "under").mkdir()
    shutil.copy(image, work / "under")
    slow = subprocess.Popen(["bindfs", "-f", "--no-allow-other", work / "under", work / "home"])
    try:
        wait_for(lambda: is_mounted(work / "home"))
        mounted = mount(symfs, "--timeout=1", f"--cache_dir={work}/c", f"--buildid_dir={work}/b")
        slow.send_signal(signal.SIGSTOP)
        with within(10):
            assert outcome(mounted / by_path(work / "home/app") / "symbols") == "ETIMEDOUT"
        assert "hidden" in names(mounted / by_path(image) / "symbols")
        slow.send_signal(signal.SIGCONT)
        assert "hidden" in names(mounted / by_path(work / "home/app") / "symbols")
    finally:
        slow.send_signal(signal.SIGCONT)
        slow.terminate()
        slow.wait()


@pytest.mark.parametrize("fatal", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_client_is_released_at_once(symfs, silent, fatal):
    mounted = mount(symfs, silent.option, "--timeout=60")
    client = subprocess.Popen(["env", "--default-signal", "cat", mounted / unknown(0)])
    wait_for(lambda: silent.asked)
    client.send_signal(fatal)
    assert client.wait(2) == -fatal


def test_a_handled_signal_does_not_fail_a_request_but_a_later_kill_does(symfs, silent):
    mounted = mount(symfs, silent.option, "--timeout=60")
    script = ("import os, signal, sys; signal.signal(signal.SIGUSR1, lambda *_: sys.exit(3));"
              "os.open(sys.argv[1], os.O_RDONLY)")
    client = subprocess.Popen([sys.executable, "-c", script, mounted / unknown(0)])
    wait_for(lambda: silent.asked)
    client.send_signal(signal.SIGUSR1)
    with pytest.raises(subprocess.TimeoutExpired):
        client.wait(0.5)
    client.kill()
    assert client.wait(2) == -signal.SIGKILL


@pytest.mark.concurrent
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_busy_daemon_ends_cleanly_and_can_be_mounted_again(symfs, work, silent, ending):
    image, looping = compile_c(work / "app"), with_fault(work / "looping", "loop")
    mounted = mount(symfs, silent.option, env=faulty_parsers(work))
    assert b"\tmain\t" in outcome(mounted / by_path(image) / "addr/main")
    waiting = [in_background(outcome, mounted / path)
               for path in (unknown(0), f"{by_path(looping)}/symbols")]
    wait_for(lambda: silent.asked and sum(map(is_running, workers(mounted))) >= 3)
    children = workers(mounted)
    with (mounted / by_path(image) / "executable").open("rb"):
        mounted.daemon.send_signal(ending)
        assert mounted.daemon.wait(10) == (0 if ending == signal.SIGTERM else -ending)
        if ending == signal.SIGTERM:
            assert not is_mounted(mounted.path) and not any(map(is_running, children))
    assert all(isinstance(request.result(5), str) for request in waiting)
    wait_for(lambda: not any(map(is_running, children)))
    again = mount(symfs, at=mounted.path)
    wait_for(lambda: isinstance(outcome(again / by_path(image) / "symbols"), bytes))
    again.stop()
    assert not is_mounted(mounted.path)
