"""A host that limits a push still gets a vault's backlog, and no file of the user's is blamed for ciphertext."""

import os
import subprocess
import sys

from tests.destinations.vault.kit import CHANGE, KEY, NEW_KEY
from tests.support import REPO, git


def refuse(host):
    hook = host.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho closed for today >&2\nexit 1\n")
    hook.chmod(0o755)
    return hook


def sealed_bytes(machine):
    return sum(path.stat().st_size for path in machine.data.glob("destinations/*/vault/cipher.git/objects/*/*"))


def test_a_file_larger_than_a_push_may_be_goes_out_in_parts(pair, remote, host, tmp_path):
    a, b = pair
    host.git("config", "receive.maxInputSize", "200k")
    a.write(".claude/skills/one/weights.bin", os.urandom(900_000))
    assert not a.json("sync")["notes"]
    b.run("sync")
    assert a.live() == b.live() and all(len(data) < 200_000 for each in host.records() for data in each.values())
    script = [sys.executable, REPO / "scripts/recover.py", remote, tmp_path / "recovered"]
    subprocess.run(script, env=a.env | KEY, check=True, capture_output=True)
    assert git("rev-parse", "main", cwd=tmp_path / "recovered") == a.git("rev-parse", "main")


def test_a_limit_that_no_part_fits_names_no_file_and_loses_nothing(pair, host):
    a, b = pair
    host.git("config", "receive.maxInputSize", "8k")
    a.write(".claude/skills/one/weights.bin", os.urandom(100_000))
    shown = a.run("sync", "--json", code=1).stdout
    assert "push-too-large" in shown and "part-0" not in shown and "weights" not in shown
    host.git("config", "--unset", "receive.maxInputSize")
    a.remember("third")
    b.run("sync")
    assert a.live() == b.live()


def test_a_refused_record_is_sent_again_and_not_sealed_again(pair, host):
    a, b = pair
    hook = refuse(host)
    a.write(".claude/skills/one/weights.bin", os.urandom(300_000))
    for line in ("third", "fourth", "fifth"):
        a.remember(line, code=1)
    assert sealed_bytes(a) < 400_000
    hook.unlink()
    a.run("sync")
    b.run("sync")
    assert a.live() == b.live() and len(host.records()) == 3


def test_a_refused_record_is_dropped_once_the_chain_or_the_keys_have_moved_on(pair, host):
    a, b = pair
    hook = refuse(host)
    a.remember("third", code=1)
    hook.unlink()
    b.run("key", "passwd", env=CHANGE)
    a.run("key", "unlock", env=NEW_KEY)
    a.run("sync")
    b.run("sync")
    assert a.live() == b.live() and host.records()[-1]["keys"] == host.records()[-2]["keys"]
