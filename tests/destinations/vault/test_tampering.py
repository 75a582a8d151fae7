"""A host that changes the vault gets FAIL with the cause, and changes no live file."""

import shutil
import struct

import pytest

from tests.destinations.vault.kit import CHANGE, KEY, MEMORY, NEW_KEY, Host, everything_in, flipped
from tests.support import codes, damage, git


def attacks(records, foreign):
    """Each is the records to serve, the code, and words of the cause."""
    *start, second_last, last = records
    costly = last["keys"][:29] + struct.pack(">I", 2**32 - 1) + last["keys"][33:]
    return [
        (
            [*start, second_last | {"part-0000": flipped(second_last["part-0000"], 700)}, last],
            "tampered",
            "not decrypt",
        ),
        ([*start, second_last, last | {"keys": flipped(last["keys"], 200)}], None, ""),
        ([*start, last], "tampered", "missing"),
        ([*start, last, second_last], "tampered", "reordered"),
        ([*records, last], "tampered", "stands where"),
        ([*records, foreign[-1]], None, ""),
        ([*records, last | {"part-0000": foreign[-1]["part-0000"]}], "tampered", "another vault"),
        ([*records, last | {"README.md": b"hello"}], "tampered", "not a record"),
        ([*start, second_last, last | {"keys": costly}], "tampered", "absurd key-derivation cost"),
        ([*records, last | {"keys": last["keys"][:8] + b"\2" + last["keys"][9:]}], "newer-format", "format 2"),
        ([{"claude": b"plain"}], "not-encrypted", "plaintext"),
    ]


def test_each_change_to_the_chain_fails_and_changes_no_file(pair, machine, remote, host, tmp_path):
    a, b = pair
    other, fresh = machine("other"), machine("fresh")
    other.start(tmp_path / "other.git", "--encrypt", env={"SYNCD_PASSPHRASE": "some other passphrase"})
    a.remember("third")
    a.remember("fourth")
    good, before = host.git("rev-parse", "main"), b.live()
    for records, code, cause in attacks(host.records(), Host(tmp_path / "other.git").records()):
        host.serve(records)
        served = host.refs()
        problem = b.fails("sync")
        assert problem["code"] in ([code] if code else ["tampered", "other-vault"]), problem
        assert cause in problem["message"] and problem["remedy"]
        refusal = fresh.fails("restore", remote, env=KEY)
        assert refusal["code"] == code or code is None, refusal
        assert b.live() == before and host.refs() == served and list(fresh.home.iterdir()) == []
    host.git("update-ref", "refs/heads/main", good)
    b.run("sync")
    assert b.live() == a.live()


def test_a_drill_finds_damage_to_an_old_record(a, host, recovery_key):
    a.remember("third")
    first = host.git("rev-parse", "main~1:part-0000")
    (host.path / "objects" / first[:2] / first[2:]).unlink()
    assert a.fails("verify")["code"] == "damaged"
    a.run("sync", code=1)


def test_every_backup_finds_damage_to_a_vault_at_a_local_path(a, host, recovery_key):
    a.remember("third")
    first = host.git("rev-parse", "main~1:part-0000")
    (host.path / "objects" / first[:2] / first[2:]).unlink()
    assert a.fails("backup")["code"] == "damaged"


def test_a_swap_to_a_plain_syncd_repository_is_not_followed(a, b, remote, recovery_key, tmp_path):
    b.add_skill("planted")
    shutil.rmtree(remote)
    b.run("init", remote)
    a.append(MEMORY, "- private\n")
    for args in (["sync"], ["sync", "--rejoin"], ["verify"], ["restore", remote], ["restore", remote, "--to", "out"]):
        assert "not-encrypted" in codes(a.json(*args, code=1)["problems"])
    assert not (a.skills / "planted").exists() and b"private" not in everything_in(remote)


def test_a_swap_to_another_vault_needs_a_persons_word(a, b, remote, recovery_key):
    shutil.rmtree(remote)
    b.add_skill("two")
    b.run("init", remote, "--encrypt", env=KEY)
    for args in (["sync"], ["restore", remote], ["init", remote, "--encrypt"], ["key", "unlock"]):
        assert a.fails(*args, env=KEY)["code"] == "other-vault"
    a.run("key", "unlock", "--other-vault", env=KEY)
    assert a.fails("sync")["code"] == "history-rewritten"
    a.run("sync", "--rejoin")
    assert sorted(path.name for path in a.skills.iterdir()) == ["one", "two"]


@pytest.mark.parametrize("remedy", ["--republish", "--rejoin"])
def test_a_rollback_stops_a_machine_until_it_is_told_what_to_do(pair, host, remedy):
    a, b = pair
    a.remember("third")
    host.git("update-ref", "refs/heads/main", "main~1")
    problem = a.fails("sync")
    assert problem["code"] == "history-rewritten" and "rolled back from record 1 to record 0" in problem["message"]
    b.remember("on the fork")
    assert "forked" in a.fails("sync")["message"]
    a.run("sync", remedy)
    b.run("sync")
    assert a.live() == b.live() and "- third" in b.read(MEMORY) and "- on the fork" in b.read(MEMORY)


@pytest.mark.parametrize("lost", [(), ("destinations", "spare")], ids=["known", "forgotten"])
def test_a_rollback_of_only_a_key_change_is_caught(a, b, remote, host, recovery_key, lost):
    a.run("key", "passwd", env=CHANGE)
    host.git("update-ref", "refs/heads/main", "main~1")
    assert a.fails("verify")["code"] == "old-keys"
    b.join(remote)
    b.remember("written with the old passphrase")
    for name in lost:
        shutil.rmtree(a.data / name)
    assert a.fails("sync")["code"] == "history-rewritten"
    assert "old passphrase" not in a.read(MEMORY)
    a.run("sync", "--republish")
    b.run("key", "unlock", env=NEW_KEY)
    b.run("sync")


def test_an_emptied_remote_is_filled_again_and_the_others_go_on(pair, remote):
    a, b = pair
    shutil.rmtree(remote)
    git("init", "--bare", remote)
    assert "emptied" in a.fails("sync")["message"]
    a.append(MEMORY, "- after\n")
    a.run("sync", "--republish")
    b.run("sync")
    assert a.live() == b.live()


@pytest.mark.parametrize("how", ["bytes", "record"])
def test_backup_repairs_an_encrypted_folder_and_verify_does_not(a, b, tmp_path, how):
    disk = tmp_path / "disk"
    a.start("--encrypt", env=KEY | {"BACKUP_ROOT": disk})
    (copy,) = disk.glob("syncd/*.git")
    if how == "bytes":
        damage(copy)
    else:
        Host(copy).serve([each | {"part-0000": flipped(each["part-0000"], 99)} for each in Host(copy).records()])
    assert a.fails("verify")["code"] == "damaged"
    b.join(disk, code=1)
    assert "repaired" in codes(a.json("backup")["notes"])
    b.join(disk)
    assert a.live() == b.live()


def test_a_damaged_ciphertext_cache_is_fetched_again(pair):
    a, b = pair
    b.remember("third")
    (cache,) = a.data.glob("destinations/*/vault/cipher.git")
    damage(cache)
    assert a.fails("sync")["code"] == "cache-damaged"
    a.remember("fourth")
    assert "- third" in a.read(MEMORY)
