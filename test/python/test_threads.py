"""The runtime's threads: their quota, and calls with many parallel loops."""

import concurrent.futures
import os

import hybrid
import numpy as np
import pytest
import scheduled

OLD = "4:memory:/job\n3:cpu,cpuacct:/job\n"


@pytest.mark.parametrize(
    ("groups", "files", "processors"),
    [
        ("0::/\n", {"cpu.max": "max 100000\n"}, 0),
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/a/b\n", {"a/b/cpu.max": "800000 100000\n", "a/cpu.max": "300000 100000\n"}, 3),
        ("0::/a/b\n", {"a/b/cpu.max": "1000 100000\n", "a/cpu.max": "max 100000\n"}, 1),
        ("0::/seen/from/the/host\n", {"cpu.max": "400000 100000\n"}, 4),
        (OLD, {"cpu/job/cpu.cfs_quota_us": "250000\n", "cpu/job/cpu.cfs_period_us": "50000\n"}, 5),
        (OLD, {"cpu/job/cpu.cfs_quota_us": "-1\n", "cpu/job/cpu.cfs_period_us": "100000\n"}, 0),
        ("0::/\n", {"cpu.max": "100000 0\n"}, 0),
        ("0::/" + "a" * 5000, {"cpu.max": "junk"}, 0),
        ("junk", {}, 0),
    ],
    ids=lambda each: each[:12] if isinstance(each, str) else None,
)
def test_the_quota_of_a_control_group(tmp_path, groups, files, processors):
    for name, text in ({"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert scheduled.library().hybrid_test_processor_quota(os.fsencode(tmp_path)) == processors


def test_a_thousand_parallel_loops_in_a_call_with_more_threads_than_cores():
    source = """def relay(a, b):
    for t in range(500):
        for i in range(len(a)):
            b[i] = a[len(a) - 1 - i] + 1
        for i in range(len(a)):
            a[i] = b[len(a) - 1 - i] + t"""
    kernel = hybrid.from_source(source)._with(threads=5, machine="work_for_a_thread=1")
    arrays = [np.arange(20_000) + start for start in range(3)]
    assert "hybrid.tasks" in kernel.ir(arrays[0], np.arange(20_000), stage="scheduled")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda a: kernel(a, np.empty_like(a)), arrays))
    for start, a in enumerate(arrays):
        np.testing.assert_array_equal(a, np.arange(20_000) + start + 500 + sum(range(500)))
