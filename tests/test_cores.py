import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from trueup.cores import on_one_core
from trueup.reconcile.survey import in_parallel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a thread choose its core")


def own_cores():
    return os.sched_getaffinity(0)


def test_jobs_that_overlap_share_one_core():
    together = threading.Barrier(4, timeout=60)

    def job(_):
        together.wait()
        return own_cores()

    assert len(set().union(*in_parallel(job, range(4)))) == 1


def test_a_thread_has_every_core_again_after_its_job_even_if_that_fails():
    with ThreadPoolExecutor(1) as thread:
        with pytest.raises(ZeroDivisionError):
            thread.submit(on_one_core()(lambda: 1 / 0)).result()
        assert thread.submit(own_cores).result() == own_cores()


def test_a_thread_that_a_job_has_started_has_every_core_after_it():
    with ThreadPoolExecutor(1) as thread:
        (during,) = in_parallel(lambda _: thread.submit(own_cores).result(), [0])
        assert (len(during), thread.submit(own_cores).result()) == (1, own_cores())


def test_a_long_job_does_not_keep_the_core_for_all_that_follow(monkeypatch):
    monkeypatch.setattr("trueup.cores.LONGEST_BURST", 0)

    def long_job(_):
        list(in_parallel(str, [1]))
        return own_cores()

    assert list(in_parallel(long_job, [0])) == [own_cores()]


def test_a_program_has_every_core_whether_a_job_starts_it_or_a_thread_of_that_job():
    def cores_of_a_program():
        script = "import os; print(list(os.sched_getaffinity(0)))"
        return set(json.loads(subprocess.check_output([sys.executable, "-c", script])))

    def job(_):
        with ThreadPoolExecutor(1) as thread:
            return [thread.submit(cores_of_a_program).result(), cores_of_a_program()]

    assert list(in_parallel(job, [0])) == [[own_cores()] * 2]


def test_a_job_runs_where_the_choice_of_a_core_is_forbidden(monkeypatch):
    def forbid(*_):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setaffinity", forbid)
    assert list(in_parallel(str, [1, 2])) == ["1", "2"]
