"""Promise 1, in Python: each promised name imports by its old path and takes its old arguments."""

import importlib
import subprocess
import sys
from inspect import Parameter, Signature

from syncd import moved
from tests.promises import surface

BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
BY_KEYWORD = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
VARIABLE = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def takes_every_call(old, new):
    signature = Signature([Parameter(name, kind, default=None if may else Parameter.empty) for name, kind, may in new])
    required = [(name, kind) for name, kind, has_default in old if not has_default]
    for given in (required, [(name, kind) for name, kind, _ in old]):
        for positional in (BY_POSITION, [Parameter.POSITIONAL_ONLY]):
            args = [name for name, kind in given if kind in positional]
            keywords = {name: name for name, kind in given if kind in BY_KEYWORD and name not in args}
            try:
                bound = signature.bind(*args, **keywords).arguments
            except TypeError:
                return False
            if any(bound.get(name, name) != name for name in args):  # two of them have changed places
                return False
    return {kind for _, kind, _ in old if kind in VARIABLE} <= {kind for _, kind, _ in new}


def breaks(path, old, new):
    if old.get("value") != new.get("value"):
        yield f"{path} had the value {old.get('value')!r}"
    if "parameters" in old and not ("parameters" in new and takes_every_call(old["parameters"], new["parameters"])):
        yield f"{path} no longer takes ({', '.join(name for name, _, _ in old['parameters'])})"
    for name, member in old.get("members", {}).items():
        if name in new.get("members", {}):
            yield from breaks(f"{path}.{name}", member, new["members"][name])
        else:
            yield f"{path}.{name} is gone"


def test_each_promised_name_imports_and_takes_its_old_arguments(released):
    assert {"syncd.model:Verdict", "syncd.config.read:parse"} <= set(released["names"])
    broken = []
    for path, old in released["names"].items():
        try:
            broken += breaks(path, old, surface.describe(surface.find(path)))
        except ImportError as error:
            broken.append(f"{path} does not import ({error}); forward it in syncd/moved.py")
    assert not broken, "\n".join(broken)


def test_each_public_name_that_moved_imports_from_where_it_was(released):
    """A name has moved if its heading appears in a module that lacked it. One that was deleted passes."""
    old = released["definitions"]
    arrived = {heading: path for path, heading in surface.definitions().items() if path not in old}
    broken = []
    for path, heading in old.items():
        if heading in arrived:
            try:
                surface.find(path)
            except ImportError:
                broken.append(f"{path} is now {arrived[heading]}; forward it in syncd/moved.py")
    assert not broken, "\n".join(broken)


def test_each_entry_of_the_forwarding_table_leads_somewhere():
    for module in moved.MODULES:
        importlib.import_module(f"syncd.{module}")
    for name in moved.RENAMED:
        surface.find("syncd." + ":".join(name.rsplit(".", 1)))


def test_the_folder_that_a_moved_package_leaves_behind_does_not_hide_it(tmp_path):
    (tmp_path / "managers/__pycache__").mkdir(parents=True)
    script = f"""
import syncd.daemon
syncd.daemon.__path__.append({str(tmp_path)!r})
from syncd.daemon.managers import manager_for
"""
    subprocess.run([sys.executable, "-c", script], check=True)
