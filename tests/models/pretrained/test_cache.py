import errno
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fnd.errors import FndError
from fnd.models.pretrained.cache import Cache

BLOCK_GB = 4096e-9


class Doubler:
    """The output for the input `bytes([n])` is a 3 x 2 matrix of 2n."""

    def __init__(self, numbers, identity="a", limit_gb=1.0, fails_after=None):
        self.numbers, self.cache, self.computed = list(numbers), Cache(identity, 2, limit_gb), []
        self.inputs, self.fails_after = [bytes([number]) for number in self.numbers], fails_after

    def compute(self, places):
        if len(self.computed) == self.fails_after:
            raise KeyboardInterrupt
        self.computed += [self.numbers[at] for at in places]
        return [torch.full((3, 2), 2.0 * self.numbers[at]) for at in places]

    def fill(self):
        self.cache.fill(self.inputs, np.full(len(self.inputs), 3), self.compute, batch_size=2)
        return self

    def check(self):
        outputs = self.cache.fetch(self.inputs, self.compute)
        assert [output.tolist() for output in outputs] == [[[2 * n] * 2] * 3 for n in self.numbers]
        return sorted(self.computed)


def test_each_distinct_input_is_computed_once_for_one_identity():
    assert Doubler([1, 2, 1, 3]).fill().check() == [1, 2, 3]
    assert Doubler([3, 4, 2]).fill().check() == [4]
    assert Doubler([3], identity="b").fill().check() == [3]


def test_an_interrupted_pass_goes_on_where_it_stopped():
    first = Doubler(range(10), fails_after=4)
    with pytest.raises(KeyboardInterrupt):
        first.fill()
    assert sorted(first.computed + Doubler(range(10)).fill().check()) == list(range(10))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.integers(0, 31), cut=st.booleans())
def test_a_cut_or_altered_file_is_never_used(place, cut, frozen_folder):
    Doubler([7]).fill()
    (path,) = frozen_folder.iterdir()
    stored = bytearray(path.read_bytes())
    stored[place] ^= 1
    path.write_bytes(path.read_bytes()[:place] if cut else stored)
    assert Doubler([7]).check() == [7]


def test_a_file_under_anothers_name_is_never_used(frozen_folder):
    Doubler([1, 2]).fill()
    first, second = frozen_folder.iterdir()
    second.write_bytes(first.read_bytes())
    assert len(Doubler([1, 2]).check()) == 1


def test_the_limit_holds_and_the_least_recently_used_go_first(frozen_folder, caplog):
    Doubler([1, 2, 3]).fill()
    for path in frozen_folder.iterdir():
        os.utime(path, (0, 0))
    Doubler([2]).fill()
    Doubler([4, 5], limit_gb=3.5 * BLOCK_GB).fill()
    assert Doubler([1, 2, 3, 4, 5]).check() == [1, 3]

    too_many = Doubler(range(10, 16), limit_gb=3.5 * BLOCK_GB).fill()
    assert too_many.check() == list(range(10, 16)) and len(list(frozen_folder.iterdir())) == 3
    assert "holds 3 of 6" in caplog.text and "`cache_gb`" in caplog.text


def test_a_full_disk_names_the_settings_and_leaves_no_piece(monkeypatch, frozen_folder):
    def full(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(FndError, match=r"no room .* `cache_gb` .* FND_CACHE"):
        Doubler([1]).fill()
    assert not list(frozen_folder.iterdir())
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(FndError, match="no room"):
        Doubler([1], fails_after=0).fill()
