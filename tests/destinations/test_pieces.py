"""A backlog goes out in pieces that the host takes."""

import time

import pytest

from syncd.destinations.base import FileRefused, Overtaken, TooLarge
from syncd.destinations.plain import open_plain
from syncd.errors import SyncdError
from tests.destinations.hosts import noise, version
from tests.support import files_in, sync

pytestmark = pytest.mark.in_process
every_way = pytest.mark.parametrize("way", ["path", "ssh", "http"], indirect=True)
over_http = pytest.mark.parametrize("way", ["http"], indirect=True)

ONLY_MAIN = "! grep -qv refs/heads/main"
DOWN_AFTER = "test $(wc -l < runs) -le %d || { echo 'No space left on device'; exit 1; }"


def files(count, kilobytes=90):
    return {f"skills/{number % 3}/{number}.bin": noise(kilobytes) for number in range(count)}


def holds_only(host, commit):
    host.git("fsck", "--no-dangling")
    return host.refs() == {"refs/heads/main": commit}


@every_way
def test_many_commits_move_main_forward_in_steps(ours, host):
    host.limit(200)
    commits = [ours.commit({f"{number}.bin": noise(90)}) for number in range(5)]
    ours.push()
    heads = host.heads()
    assert holds_only(host, commits[-1]) and len(heads) > 2 and heads == [each for each in commits if each in heads]


@every_way
def test_one_large_commit_is_sent_ahead_and_main_gets_it_whole(ours, host):
    host.limit(1000)
    commit = ours.commit(files(6, 400))
    ours.push()
    assert holds_only(host, commit) and host.heads() == [commit]


def test_our_side_of_a_merge_never_becomes_main(ours, theirs, host):
    start = ours.commit({"a": b"a"})
    ours.push()
    other = theirs.commit({"b": b"b"}, [theirs.fetch()])
    theirs.push()
    host.limit(200)
    side = [ours.commit({f"{number}.bin": noise(90)}) for number in range(3)] + [ours.commit(files(4))]
    merge = ours.commit({}, [ours.fetch(), side[-1]])
    ours.push()
    assert holds_only(host, merge) and host.heads() == [start, other, merge]


@pytest.mark.parametrize("edits", [{".syncd/purges/1.json": b"{}"}, {".syncd/moved": None}], ids=["purge", "move"])
def test_main_stops_at_no_commit_that_lacks_a_purge_or_says_it_has_moved(ours, host, edits):
    host.limit(200)
    for number in range(4):
        ours.commit({f"{number}.bin": noise(90), ".syncd/moved": b"{}" if ".syncd/moved" in edits else None})
    last = ours.commit(edits)
    ours.push()
    assert holds_only(host, last) and host.heads() == [last]


def test_old_versions_that_are_stored_as_deltas_go_out_too(ours, host):
    contents = files(4)
    for _ in range(3):
        last = ours.commit(contents)
        contents = {path: data + b"more" for path, data in contents.items()}
    ours.local.git("repack", "-adf")
    host.limit(200)
    ours.push()
    assert holds_only(host, last)


@over_http
@pytest.mark.parametrize("hangs_up", [False, True], ids=["413", "silent"])
def test_a_stand_in_proxys_limit_is_met_and_a_file_above_it_is_named(ours, host, httpd, hangs_up):
    httpd.body_limit, httpd.hangs_up = 700_000, hangs_up
    commit = ours.commit(files(4, 300))
    ours.push()
    assert holds_only(host, commit)
    ours.commit({"large.bin": (large := noise(800))})
    with pytest.raises(FileRefused) as caught:
        ours.push()
    assert caught.value.versions == {version("large.bin", large)}


@over_http
def test_a_line_that_drops_every_push_blames_no_file(ours, host, httpd):
    httpd.body_limit, httpd.hangs_up = 10, True
    ours.commit({"large.bin": noise(400)})
    with pytest.raises(SyncdError) as caught:
        ours.push()
    assert not isinstance(caught.value, FileRefused | TooLarge)


def test_a_silent_hook_that_limits_a_push_gets_smaller_ones(ours, host):
    host.hook('test $(cat "$GIT_QUARANTINE_PATH"/??/* | wc -c) -lt 200000')
    last = [ours.commit({f"{number}.bin": noise(90)}) for number in range(4)][-1]
    ours.push()
    assert holds_only(host, last)


def test_an_interrupted_push_goes_on_where_it_stopped(ours, host):
    host.limit(150)
    commit = ours.commit(files(6))
    host.hook(DOWN_AFTER % 4)
    with pytest.raises(SyncdError):
        ours.push()
    assert ours.fetch() is None and host.hook_runs() == 5
    host.hook("")
    ours.push()
    assert holds_only(host, commit) and host.hook_runs() == 3  # two files, and the removal of the temporary refs


def test_a_race_in_the_middle_is_overtaken_and_loses_no_progress(ours, theirs, host):
    ours.commit({"a": b"a"})
    ours.push()
    other = theirs.commit({"b": b"b"}, [theirs.fetch()])
    theirs.local.git("push", host.url, f"{other}:refs/heads/waiting")
    host.limit(150)
    mine = ours.commit(files(4))
    host.hook("git update-ref refs/heads/main waiting && git branch -D waiting", "post-receive")
    with pytest.raises(Overtaken):
        ours.push()
    host.hook_runs()
    merge = ours.commit({}, [ours.fetch(), mine])
    ours.push()
    assert holds_only(host, merge) and host.hook_runs() == 2  # the last file, and the removal


def test_temporary_refs_that_a_kill_left_are_removed_but_not_one_in_use(ours, host):
    commit = ours.commit({"a": b"a"})
    ours.push()
    own, now = ours.context.machine.id, int(time.time())
    for name in (f"{own}-{now}", f"gone-{now - 40 * 86400}", f"busy-{now}"):
        host.git("update-ref", f"refs/syncd/ahead/{name}", commit)
    assert ours.fetch() == commit
    assert host.refs().keys() == {"refs/heads/main", f"refs/syncd/ahead/busy-{now}"}


def test_a_host_that_keeps_temporary_refs_is_asked_to_remove_them_once(ours, host):
    host.limit(150)
    host.hook(f"! grep -q ' {'0' * 40} '")
    ours.commit(files(2))
    ours.push()
    host.hook_runs()
    ours.commit({"a": b"a"})
    ours.push()
    assert host.hook_runs() == 1


def test_a_host_that_takes_only_main_gets_all_that_fits_there(ours, host):
    host.limit(200)
    host.hook(ONLY_MAIN)
    last = [ours.commit({f"{number}.bin": noise(90)}) for number in range(4)][-1]
    ours.commit(files(4))
    with pytest.raises(TooLarge, match="refs/syncd/"):
        ours.push()
    assert holds_only(host, last)


def test_a_rule_for_main_alone_still_meets_files_that_were_sent_ahead(ours, host):
    host.limit(200)
    host.hook('test $1 != refs/heads/main || ! git grep -q FORBIDDEN "$3"', "update")
    ours.commit({"a.md": b"FORBIDDEN"} | files(4))
    with pytest.raises(FileRefused) as caught:
        ours.push()
    assert caught.value.versions == {version("a.md", b"FORBIDDEN")} and "refs/heads/main" not in host.refs()


def test_a_history_that_replaces_main_is_sent_ahead_and_takes_over_in_one_step(ours, host):
    old = ours.commit({"a": b"a"})
    ours.push()
    host.limit(150)
    new = ours.commit(files(2), [ours.commit({"b": noise(90)}, [])])
    with pytest.raises(Overtaken):
        open_plain(ours.context).replace_main(ours.commit({"c": b"c"}, []), new, keep_as="kept")
    open_plain(ours.context).replace_main(old, new, keep_as="kept")
    assert host.refs() == {"refs/heads/main": new, "refs/heads/kept": old} and host.heads() == [old, new]


@over_http
def test_the_usual_push_is_one_handshake_also_after_a_backlog(ours, host, httpd):
    host.limit(150)
    ours.commit(files(2))
    ours.push()
    httpd.handshakes.clear()
    ours.commit({"a": b"a"})
    ours.push()
    assert httpd.handshakes == ["upload-pack", "receive-pack"]


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_half_sent_backlog_is_no_rewrite_to_either_machine(a, b, host, encrypted):
    for each in (a, b) if encrypted else ():
        each.env["SYNCD_PASSPHRASE"] = "correct horse battery staple"
    a.add_skill("one")
    a.run("init", host.url, *(["--encrypt"] if encrypted else []))
    b.run("restore", host.url, "--yes")
    host.repository.rename(away := host.repository.with_name("away"))
    for number in range(4):
        a.write(f".claude/skills/one/{number}.bin", noise(2500 if encrypted else 90))
        a.run("sync", code=1)
    away.rename(host.repository)
    host.limit(9000 if encrypted else 200)
    host.hook_runs()
    host.hook(DOWN_AFTER % 1)
    assert [each["code"] for each in a.json("sync", code=1)["problems"]] == ["disk-full"]
    host.hook("")
    b.add_skill("two")
    sync(b, a, b)
    a.run("verify")
    assert files_in(a.skills) == files_in(b.skills) and len(files_in(b.skills)) == 6
    assert not any("ahead" in name for name in host.refs())
