"""What a real terminal is sent."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress


def on_a_terminal(script, **more):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", f"from trueup.cli.terminal import *\n{script}"]
    variables = {"TERM": "xterm", "PYTHONUTF8": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=variables | more) as process:
        os.close(theirs)
        shown = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def test_a_table_is_coloured_and_aligned_and_its_text_stays_text():
    shown = on_a_terminal("show([table(['A', 'B'], [['日本', truth(True)], ['[b]\\x1b', truth(False)]])])")
    assert "\x1b[32mTrue\x1b[0m" in shown
    assert re.sub("\x1b.*?m", "", shown).splitlines() == ["A         B", "日本      True", r"[b]\x1b   False"]


def test_no_color_leaves_only_the_emphasis():
    shown = on_a_terminal("show([table(['A'], [[truth(True)]]), line(('a|b', 'bold red'))])", NO_COLOR="1")
    assert shown.splitlines() == ["\x1b[1mA\x1b[0m", "True", "\x1b[1ma|b\x1b[0m"]


def test_a_line_under_a_spinner_wipes_it_first():
    shown = on_a_terminal(
        "with spinner('working'): [show([line(it)], stderr=True) for it in ('hi', 'hello')]"
    )
    assert "\r\x1b[2Khello\r\n" in shown
