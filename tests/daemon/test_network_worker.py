import queue

from syncd import locks
from syncd.daemon.network_worker import NetworkWorker
from syncd.places import Places
from syncd.roots.given import Given
from syncd.workspace import Workspace


def test_a_folder_that_failed_is_tried_again_after_a_wake(a, tmp_path):
    disk, reports = tmp_path / "disk", queue.SimpleQueue()
    a.add_skill("one")
    a.call("init", env={"BACKUP_ROOT": disk})
    away = disk.rename(tmp_path / "away")
    with Workspace(Places.find(a.env)) as workspace:
        worker = NetworkWorker(workspace, Given(), 30, reports.put, lambda job: None)
        worker.start()
        try:
            assert reports.get(timeout=30).verdict == "FAIL"
            away.rename(disk)
            worker.forget_failures()
            assert "OK" in (reports.get(timeout=30).verdict for _ in range(3))
        finally:
            worker.request(stop=True)
            worker.join()


def test_the_worker_outlives_a_lock_that_stays_busy(a, monkeypatch):
    monkeypatch.setitem(locks.hold.__wrapped__.__kwdefaults__, "wait", 0.05)
    reports = queue.SimpleQueue()
    a.add_skill("one")
    a.call("init")
    with Workspace(Places.find(a.env)) as workspace:
        worker = NetworkWorker(workspace, Given(), 30, reports.put, lambda job: None)
        try:
            with locks.hold(workspace.places.data / "verdicts.lock"):
                worker.start()
                assert reports.get(timeout=30).verdict == "FAIL"
            worker.forget_failures()
            assert reports.get(timeout=30).verdict == "OK"
        finally:
            worker.request(stop=True)
            worker.join()
