"""The rig itself. The tests of the guard call only the guard, which has no ioctl in it."""

import os

import pytest

from syncd import durable
from tests.disks.loop import Disk, NotOurDisk

pytestmark = pytest.mark.disks


def assert_refused(disk):
    with pytest.raises(NotOurDisk), disk.own_descriptor():
        pass


def test_the_guard_refuses_a_folder_that_was_never_mounted(tmp_path):
    assert_refused(Disk(tmp_path / "disk"))


def test_the_guard_refuses_a_folder_whose_mount_is_gone(disk, tmp_path):
    stale = Disk(tmp_path / "stale")
    stale.image, stale.device = disk.image, disk.device
    assert_refused(stale)


def test_the_guard_refuses_a_device_that_is_no_loop_device_even_if_it_is_the_expected_one(tmp_path):
    mistaken = Disk(tmp_path / "disk")
    mistaken.device = os.stat(mistaken.path).st_dev
    assert_refused(mistaken)


def test_the_guard_refuses_the_loop_device_of_another_image(disk, tmp_path):
    other = Disk(tmp_path / "other")
    other.path, other.device = disk.path, disk.device
    assert_refused(other)


def test_a_power_cut_loses_what_was_not_flushed_and_nothing_else(disk):
    (disk.path / "written").write_bytes(b"lost")
    durable.write(disk.path / "flushed", b"kept")
    (disk.path / "later").mkdir()
    disk.cut_power()
    assert {path.name: path.read_bytes() for path in disk.path.glob("[fw]*")} == {"flushed": b"kept", "written": b""}
    assert not (disk.path / "later").exists()
