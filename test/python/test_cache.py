"""The disk cache. A new kernel object has no code in memory, so it stands for a new process."""

import os
import stat
import subprocess
import sys

import hybrid
import numpy as np
import pytest

SET_TO = "def k(x):\n    x[0] = {}\n    return x"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRID_CACHE_DIR", str(tmp_path / "made" / "cache"))
    return tmp_path / "made" / "cache"


def outcome(k, want=1, dtype=np.float32):
    before = hybrid.cache_info()
    assert k(np.zeros(2, dtype))[0] == want
    after = hybrid.cache_info()
    return {(1, 0): "compiled", (0, 1): "hit"}[after.compiles - before.compiles, after.disk_hits - before.disk_hits]


def setting(value=1):
    return hybrid.from_source(SET_TO.format(value))


def test_key_covers_source_types_and_options(cache):
    for expected in ("compiled", "hit"):
        assert outcome(setting()) == expected
        assert outcome(setting(2), want=2) == expected
        assert outcome(setting(), dtype=np.int32) == expected
        assert outcome(setting(), dtype=np.uint32) == expected
        assert outcome(setting()._with(machine="cores=3")) == expected


def test_key_covers_helpers_and_captured_values(cache):
    def make(helper, value):
        @hybrid.kernel
        def k(x):
            x[0] = helper(value)
            return x

        return k

    def same(x):
        return x

    def negated(x):
        return -x

    close = np.nextafter(0.1, 1).item()
    for expected in ("compiled", "hit"):
        for helper, value, want in [(same, 0.1, 0.1), (same, close, close), (negated, 0.1, -0.1)]:
            assert outcome(make(helper, value), want, np.float64) == expected


def test_a_hit_repeats_warnings_and_locates_faults(cache):
    text = "def k(x):\n    for i in parallel(1, len(x)):\n        x[i] = x[i - 1] // x[0]"
    seen = []
    for _ in range(2):
        with pytest.warns(hybrid.HintWarning) as warned, pytest.raises(ZeroDivisionError, match=":3:") as raised:
            hybrid.from_source(text)(np.zeros(9, int))
        seen.append(([str(warning.message) for warning in warned], str(raised.value), hybrid.cache_info().compiles))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[:-1], lambda old: old[:200] + bytes([old[200] ^ 1]) + old[201:]],
    ids=["emptied", "truncated", "one bit"],
)
def test_a_damaged_entry_is_rebuilt(cache, damage):
    outcome(setting())
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [outcome(setting()), outcome(setting())] == ["compiled", "hit"]


def test_an_entry_under_another_name_is_not_used(cache):
    outcome(setting())
    (one,) = cache.iterdir()
    outcome(setting(2), want=2)
    (two,) = set(cache.iterdir()) - {one}
    two.replace(one)
    assert outcome(setting()) == "compiled"


def test_entries_are_private_and_others_are_not_trusted(cache):
    outcome(setting())
    (entry,) = cache.iterdir()
    assert (stat.S_IMODE(cache.stat().st_mode), stat.S_IMODE(entry.stat().st_mode)) == (0o700, 0o600)
    entry.chmod(0o666)
    assert outcome(setting()) == "compiled"


def test_size_is_bounded_and_the_oldest_entries_go(cache, monkeypatch):
    limit = 1 << 20
    monkeypatch.setenv("HYBRID_CACHE_MAX_BYTES", str(limit))
    outcome(setting())
    (entry,) = cache.iterdir()
    entry.unlink()
    older = [cache / f"{entry.name[0]}{age:063x}.kernel" for age in range(40)]
    foreign = cache / f"{entry.name[0]}notes.txt"
    for age, path in enumerate([*older, foreign]):
        path.write_bytes(bytes(limit // 32 - 8000))
        os.utime(path, (1000 - age, 1000 - age))
    outcome(setting())
    assert set(cache.iterdir()) == {entry, foreign, *older[:2]}


def test_an_unusable_folder_only_turns_it_off(cache):
    cache.parent.write_text("a file, where a folder should be")
    assert [outcome(setting()), outcome(setting())] == ["compiled", "compiled"]


def test_default_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("HYBRID_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    outcome(setting())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    outcome(setting())
    folders = {entry.parent for entry in tmp_path.rglob("*.kernel")}
    assert folders == {tmp_path / ".cache" / "hybrid", tmp_path / "xdg" / "hybrid"}


def test_concurrent_processes(cache):
    script = (
        "import hybrid, numpy as np\n"
        f"for n in range(5): assert hybrid.from_source({SET_TO!r}.format(n))(np.ones(2, np.float32))[0] == n"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    assert len(list(cache.iterdir())) == 5
    assert outcome(setting()) == "hit"
