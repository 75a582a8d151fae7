import queue

from syncd.daemon.courier import Courier
from syncd.engine.roots.given import Given
from syncd.engine.workspace import Workspace
from syncd.places import Places


def test_a_folder_that_failed_is_tried_again_after_a_wake(a, tmp_path):
    disk, reports = tmp_path / "disk", queue.SimpleQueue()
    a.add_skill("one")
    a.call("init", env={"BACKUP_ROOT": disk})
    away = disk.rename(tmp_path / "away")
    with Workspace(Places.find(a.env)) as workspace:
        courier = Courier(workspace, Given(), 30, reports.put, lambda job: None)
        courier.start()
        try:
            assert reports.get(timeout=30).verdict == "FAIL"
            away.rename(disk)
            courier.forget_failures()
            assert "OK" in (reports.get(timeout=30).verdict for _ in range(3))
        finally:
            courier.request(stop=True)
            courier.join()
