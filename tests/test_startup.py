import gc

import pytest

from fnd.startup import collector_paused


def test_the_collector_is_left_as_it_was_found():
    with pytest.raises(ImportError), collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
        raise ImportError
    assert gc.isenabled()
