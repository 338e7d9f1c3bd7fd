"""A model's path that cannot be followed is not called missing."""

import errno
import os

from support.program import refusal


def test_the_systems_reason_is_given(hub, tmp_path):
    # A loop of links stands for a folder without permission, which would not stop root.
    (tmp_path / "loop").symlink_to("loop")
    assert os.strerror(errno.ELOOP) in refusal("pull", tmp_path / "loop/model.trit")
    assert os.strerror(errno.ENOENT) in refusal("pull", tmp_path / "model.trit")
    assert hub.requests == []
