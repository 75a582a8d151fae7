"""Measures encryption against plain syncd and git-crypt.

    python -m benchmarks.encryption [first] [history] [memory] [git-crypt]

With no argument it runs all four. Exits 1 when a target is missed.
"""

import random
import shutil
import statistics
import sys

from benchmarks.data import make_tree, text
from benchmarks.harness import SYNCD, digest, machines, measure, megabytes_in
from syncd.destinations.opening import open_vault
from syncd.destinations.plain import open_plain
from syncd.destinations.vault import carrier, chain, keyring, packs
from syncd.model import FILE, Entry
from syncd.places import Places
from syncd.store.commits import write_commit
from syncd.summaries.message import Source, Summary, compose
from syncd.workspace import Workspace
from tests.support import git

FILES, MANY_FILES, PUSHES, ROUNDS = 2000, 20_000, 5000, 5
KEY = {"SYNCD_PASSPHRASE": "plum orchard under snow"}
missed = []


def check(label, value, unit, *, most=None, least=None):
    met = value <= most if least is None else value >= least
    target = f"at most {most}" if least is None else f"at least {least}"
    print(f"{label}: {value:,.2f} {unit} (target: {target}){'' if met else '  MISSED'}", flush=True)
    missed.extend([] if met else [label])


def syncd(machine, *args, encrypted):
    return measure([SYNCD, *args], machine.env | (KEY if encrypted else {}), machine.home)


def remote_of(machine):
    return machine.home.parent / "remote.git"


def backup_and_restore(files, *, encrypted):
    """The backup is a whole `init`, with its restore drill."""
    with machines("a", "b") as (a, b):
        make_tree(a.skills, files)
        backup = syncd(a, "init", remote_of(a), *["--encrypt"] * encrypted, encrypted=encrypted)
        restore = syncd(b, "restore", remote_of(a), encrypted=encrypted)
        assert digest(a.skills) == digest(b.skills)
        return backup, restore


def medians(*, encrypted, rounds):
    return [statistics.median(each[encrypted][step].seconds for each in rounds) for step in (0, 1)]


def first():
    rounds = [[backup_and_restore(FILES, encrypted=mode) for mode in (False, True)] for _ in range(ROUNDS)]
    plain, sealed = (medians(encrypted=mode, rounds=rounds) for mode in (False, True))
    for step, one, other in zip(("first backup", "restore"), plain, sealed, strict=True):
        check(f"{step} of {FILES:,} files, {other:.2f} s against {one:.2f} s plain", other / one, "times", most=1.3)


def git_crypt():
    if not shutil.which("git-crypt"):
        sys.exit("git-crypt is not installed")
    with machines("a", "b") as (a, b):
        make_tree(a.skills, FILES)
        (a.skills / ".gitattributes").write_text("* filter=git-crypt diff=git-crypt\n.gitattributes !filter !diff\n")
        send = """git init -q --bare -b main "$0" && git init -q -b main
            git-crypt init && git-crypt export-key ../key
            git add . && git commit -qm first && git push -q "$0" main"""
        take = 'git clone -q --no-local "$0" skills && cd skills && git-crypt unlock "$1"'
        theirs = (
            measure(["sh", "-ec", send, remote_of(a)], a.env, a.skills),
            measure(["sh", "-ec", take, remote_of(a), a.skills.parent / "key"], b.env, b.home),
        )
        assert digest(a.skills) == digest(b.home / "skills")
    rounds = [{True: backup_and_restore(FILES, encrypted=True)} for _ in range(3)]
    for step, ours, peer in zip(
        ("first backup", "restore"), medians(encrypted=True, rounds=rounds), theirs, strict=True
    ):
        check(f"{step}, {ours:.2f} s against {peer.seconds:.1f} s", peer.seconds / ours, "times faster", least=10)


def small_commits(workspace, paths):
    """Memory grows by a line, a skill gains a line, and one edit in twenty is undone by the next."""
    store, rng, head = workspace.store, random.Random(1), workspace.store.ref()
    tree, contents, undo, made = store.tree_of(head), {}, None, []
    for path in paths:
        contents[path] = store.read(store.trees.file(tree, path).sha)
    for number in range(PUSHES):
        path, line = rng.choice(paths[: 1 if number % 2 else None]), text(rng, 1)
        path, data = undo or (path, contents[path] + line.encode())
        undo = (path, contents[path]) if number % 20 == 0 else None
        contents[path] = data
        tree = store.trees.edit(tree, {path: Entry(FILE, store.add("blob", data))})
        message = compose(Summary(line.strip()[:60], Source.DIFF), [path], workspace.machine)
        made.append(head := write_commit(store, tree, [head], message, workspace.machine.name))
    store.flush()
    return made


def push_each(workspace, commits, *, encrypted):
    """Makes the record that each push would, and sends them together, which leaves the same objects there."""
    context = workspace.context_for(workspace.config.remote)
    if not encrypted:
        return open_plain(context).push(commits[-1])
    keys, way = keyring.load(workspace.places), carrier.Carrier(context, "")
    with way.opened():
        tip = chain.read(way.cipher, keys, None, way.plain.fetch(), workspace.store)
        for commit in commits:
            with packs.thin_pack(workspace.store, commit, tip.head) as pack:
                tip = chain.append(way.cipher, keys, tip, commit, pack)
        way.plain.push(tip.commit)
    return open_vault(context, workspace.places).confirm(commits[-1])


def long_history(files, *, encrypted):
    with machines("a", "b") as (a, b):
        remote = remote_of(a)
        memory = a.write(".claude/CLAUDE.md", "# Memory\n\n")
        pages = [f"claude/skills/{path.relative_to(a.skills).as_posix()}" for path in make_tree(a.skills, files)]
        syncd(a, "init", remote, *["--encrypt"] * encrypted, encrypted=encrypted)
        with Workspace(Places.find(a.env)) as workspace:
            paths = [workspace.layout.repository_path(str(memory.resolve())), *pages]
            push_each(workspace, small_commits(workspace, paths), encrypted=encrypted)
        git("--git-dir", remote, "gc", "--quiet", "--prune=now")  # as a host would, which favours the plain one
        size = megabytes_in(remote)
        restore = syncd(b, "restore", remote, encrypted=encrypted)
        assert int(b.git("rev-list", "--count", "main")) > PUSHES
        before = git("--git-dir", remote, "for-each-ref", "--format=^%(objectname)")
        b.append(".claude/CLAUDE.md", "- one more line\n")
        syncd(b, "sync", encrypted=encrypted)
        added = git("--git-dir", remote, "rev-list", "--objects", "--no-object-names", "--all", *before.split())
        sizes = git("--git-dir", remote, "cat-file", "--batch-check=%(objectsize:disk)", input=added)
        return size, restore, sum(map(int, sizes.split())) / 1000


def history():
    for files in (FILES, 40):
        plain, plain_restore, _ = long_history(files, encrypted=False)
        size, restore, upload = long_history(files, encrypted=True)
        label = f"{files:,} files, {PUSHES:,} pushes"
        check(f"{label}: remote of {size:.1f} MB against {plain:.1f} MB plain", size / plain, "times", most=3)
        check(f"{label}: restore, against {plain_restore.seconds:.1f} s plain", restore.seconds, "s", most=15)
        check(f"{label}: memory of that restore", restore.megabytes, "MB", most=150)
        check(f"{label}: upload of a one-line edit", upload, "KB", most=4)


def memory():
    for step, cost in zip(("first backup", "restore"), backup_and_restore(MANY_FILES, encrypted=True), strict=True):
        check(f"{step} of {MANY_FILES:,} files in {cost.seconds:.1f} s", cost.megabytes, "MB", most=150)


if __name__ == "__main__":
    parts = {"first": first, "history": history, "memory": memory, "git-crypt": git_crypt}
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
    sys.exit(bool(missed))
