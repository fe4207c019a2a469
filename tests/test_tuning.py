import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a thread choose its core")

SCRIPT = """
import json, os, subprocess, sys
from trueup import tuning
from trueup.reconcile.survey import in_parallel

def own(_):
    return sorted(os.sched_getaffinity(0))

def of_a_program(_):
    script = "import os; print(sorted(os.sched_getaffinity(0)))"
    return json.loads(subprocess.check_output([sys.executable, "-c", script]))

for name in sys.argv[1:]:
    getattr(tuning, name)()
print(json.dumps([list(in_parallel(it, [0, 1, 2])) for it in (own, of_a_program)]))
"""


def cores_after(*tunings):
    """Of three workers, and of the programs that three others start."""
    return json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, *tunings]))


def test_the_workers_of_a_command_share_one_core_and_their_programs_get_all():
    workers, programs = cores_after("tune_for_command")
    assert len({core for cores in workers for core in cores}) == 1
    assert programs == [sorted(os.sched_getaffinity(0))] * 3


def test_an_agent_keeps_all_its_cores():
    assert cores_after("tune_for_command", "tune_for_agent") == [[sorted(os.sched_getaffinity(0))] * 3] * 2
