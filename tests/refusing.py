"""A bare repository whose real pre-receive hook refuses files that hold a word, as a host's scanner does."""

from tests.support import git

WORD = "Xq7forbidden4Zk"
_HOOK = """#!/bin/sh
while read -r old new ref; do
    [ "$ref" = refs/heads/main ] || continue
    if git log --format=%B "$new" --not --branches | grep -qE 'WORD'; then refused="a commit message"; fi
    git rev-list --objects "$new" --not --branches | git cat-file --batch-check='%(objecttype) %(objectname) %(rest)' |
    {
        while read -r type id path; do
            if [ "$type" = blob ] && git cat-file blob "$id" | grep -qE 'WORD'; then
                refused=$path
                echo "not allowed: $id $path"
            fi
        done
        [ -z "$refused" ]
    } || exit 1
done
"""


def refuse_word(repository, pattern=WORD):
    """Nor does it take a forced push to `main`."""
    git("--git-dir", repository, "config", "receive.denyNonFastForwards", "true")
    hook = repository / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(_HOOK.replace("WORD", pattern))
    hook.chmod(0o755)


def head_of(repository):
    return git("--git-dir", repository, "rev-parse", "main")


def tree_of(repository):
    return git("--git-dir", repository, "rev-parse", "main^{tree}")


def has_word(repository):
    return WORD in git("--git-dir", repository, "log", "-p", "-m", "--text", "main")


def leads_to(repository, commit):
    return commit in git("--git-dir", repository, "rev-list", "main").split()
