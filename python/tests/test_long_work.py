import signal
import subprocess
import sys
from pathlib import Path

import pytest

ENDLESS = """
machine mesh(2)
var x = 0
while anywhere(x >= 0) { step { x = random(5) } }
"""


@pytest.mark.parametrize(
    ("call", "progress"),
    [
        ("run('endless.mesh', progress=True)", "step"),
        ("start('endless.mesh', progress=True).step(10**15)", "step"),
        ("sweep('endless.mesh', seeds=3, progress=True)", "0 of 3 runs"),
        ("hunt('greedy', budget=10**9, progress=True)", "runs"),
        ("verify('shearsort', params={'n': 9}, progress=True)", "states"),
    ],
)
def test_it_shows_progress_and_stops_on_ctrl_c(call: str, progress: str) -> None:
    Path("endless.mesh").write_text(ENDLESS)
    code = f"""
import meshlang, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    meshlang.{call}
except KeyboardInterrupt:
    print(meshlang.run("odd_even").steps)
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code], stdout=pipe, stderr=pipe) as child:
        try:
            shown = b""
            while progress.encode() not in shown:
                assert child.stderr and (byte := child.stderr.read(1)), shown
                shown += byte
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == b"16\n"
        finally:
            child.kill()


def test_other_threads_run_meanwhile_and_a_copy_outlives_ctrl_c() -> None:
    code = f"""
import meshlang, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
run = meshlang.start(source={ENDLESS!r})
checkpoint = run.copy()

def meanwhile():
    print(meshlang.run("odd_even").steps)
    signal.raise_signal(signal.SIGINT)

threading.Timer(0.5, meanwhile).start()
try:
    run.finish()
except KeyboardInterrupt:
    checkpoint.step(3)
    print(run.status, checkpoint.steps)
try:
    run.step()
except meshlang.Refused as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    assert printed.startswith("16\ninterrupted 3\nthe run was interrupted at step")


def test_the_command_stops_on_ctrl_c(mesh: str) -> None:
    Path("endless.mesh").write_text(ENDLESS)
    command = [mesh, "run", "endless.mesh", "--trace", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            assert child.stdout and child.stdout.read(1)
            child.send_signal(signal.SIGINT)
            assert b"interrupted at step" in child.communicate(timeout=60)[1]
            assert child.returncode == 130
        finally:
            child.kill()
