from syncd.files.statcache import Row, StatCache


def test_rows_are_the_same_read_one_by_one_and_all_at_once(tmp_path):
    rows = {f"/笔记/{number}": Row(b"files %d" % number, b"tree") for number in range(500)}
    cache = StatCache(tmp_path / "cache")
    for folder, row in rows.items():
        cache.put(folder, row)
    cache.close()
    cache = StatCache(tmp_path / "cache")
    assert {folder: cache.get(folder) for folder in rows} == rows
    assert cache.get("/unknown") == Row()
    cache.close()


def test_a_change_of_mode_that_was_only_looked_at_is_still_saved(a, monkeypatch):
    monkeypatch.setattr("syncd.files.scan.SETTLED_NS", -(10**9))
    a.add_skill("one")
    script = a.write(".claude/skills/one/run.sh", "echo one\n")
    a.call("backup")
    script.chmod(0o755)
    a.call("status", code=None)
    a.call("backup")
    assert a.git("ls-tree", "main", "claude/skills/one/run.sh").startswith("100755")
