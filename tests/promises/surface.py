"""Describes whichever syncd is imported. A release runs this as a script; the tests import it for the working tree."""

import ast
import dis
import enum
import importlib
import inspect
import json
import pkgutil
import re
import sys
import typing
from collections.abc import Mapping
from pathlib import Path

import click

import syncd

PROMISED = {"api", "merge", "checks", "summaries", "config", "model", "errors", "places", "progress"}
PACKAGE = Path(syncd.__file__).parent


def commands(command=None, words=()):
    """Each command by its words, with its options by every spelling and its arguments by position."""
    command = command or importlib.import_module("syncd.cli.app").app
    context = click.Context(command, **command.context_settings)
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    inputs = {f"argument {number}": each for number, each in enumerate(arguments, 1)}
    for option in command.get_params(context):
        if option not in arguments:
            inputs |= dict.fromkeys(option.opts + option.secondary_opts, option)
    found = {" ".join(words): {name: _input(each) for name, each in inputs.items()}}
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= commands(command.get_command(context, name), (*words, name))
    return found


def _input(parameter):
    return {
        "is_flag": getattr(parameter, "is_flag", False),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "required": parameter.required,
        "choices": list(getattr(parameter.type, "choices", ())),
    }


def find(path):
    """What `from MODULE import NAME` gives for `MODULE:NAME`."""
    module, name = path.split(":")
    holder = importlib.import_module(module)
    return getattr(holder, name) if hasattr(holder, name) else importlib.import_module(f"{module}.{name}")


def public_names():
    for module in pkgutil.walk_packages(syncd.__path__, "syncd."):
        if module.name.split(".")[1] in PROMISED:
            names = vars(importlib.import_module(module.name))
            for name, value in names.items():
                is_own = callable(value) and getattr(value, "__module__", None) == module.name
                if name in names.get("__all__", ()) or (is_own and not name.startswith("_")):
                    yield f"{module.name}:{name}"


def definitions():
    """Every public function and class in the package, promised or not, with the heading that it is known by."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.FunctionDef) and _is_public(node.name):
                found[f"{module}:{node.name}"] = f"{node.name}({', '.join(each.arg for each in node.args.args)})"
            elif isinstance(node, ast.ClassDef) and _is_public(node.name):
                found[f"{module}:{node.name}"] = f"class {node.name}"
    return found


def engine_names_in_cli():
    """Where cli/ imports a whole module, these are the names that it takes from it."""
    for path in PACKAGE.glob("cli/*.py"):
        for scope in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            body = getattr(scope, "body", None)
            for node in body if isinstance(body, list) else ():
                if isinstance(node, ast.ImportFrom) and node.module.startswith("syncd.engine"):
                    for alias in node.names:
                        yield f"{node.module}:{alias.name}"
                        if inspect.ismodule(find(f"{node.module}:{alias.name}")):
                            taken = _attributes_of(alias.asname or alias.name, scope)
                            yield from (f"{node.module}.{alias.name}:{name}" for name in taken)


def _attributes_of(variable, scope):
    nodes = ast.walk(scope)
    return [node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == variable]


def describe(value):
    """The parameters of what can be called, the members of a class, and the value of an enum's member."""
    if isinstance(value, enum.Enum):
        return {"value": value.value}
    found = {"members": _members(value)} if inspect.isclass(value) else {}
    if callable(value) and not isinstance(value, enum.EnumType) and not typing.get_origin(value):
        found["parameters"] = _parameters(value)
    return found


def _members(cls):
    names, fields = set(getattr(cls, "__members__", ())), set()
    for owner in cls.__mro__:
        if owner.__module__.startswith("syncd."):
            names |= set(vars(owner))
            fields |= {*inspect.get_annotations(owner), *_assigned_in(owner.__init__)}
    found = {name: describe(getattr(cls, name)) for name in names if _is_public(name) and hasattr(cls, name)}
    return found | {name: {} for name in fields if _is_public(name)}


def _is_public(name):
    return not name.startswith("_") or name in ("__enter__", "__iter__", "__call__")


def _assigned_in(function):
    steps = dis.get_instructions(function) if inspect.isfunction(function) else ()
    return [step.argval for step in steps if step.opname == "STORE_ATTR"]


def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # it inherits a built-in constructor
        return [["args", inspect.Parameter.VAR_POSITIONAL, False]]
    return [[each.name, each.kind, each.default is not each.empty] for each in parameters]


def variables():
    """Those that the docs name and the source holds."""
    docs = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.parent.glob("docs/*.md"))
    named = set(re.findall(r"(?<=`)[A-Z]+(?:_[A-Z]+)+\b|(?<=\$)[A-Z_]+\b", docs))
    return sorted(named & words_in_strings())


def words_in_strings():
    """The strings in the source that are one word in capitals."""
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    return set(re.findall(r'"([A-Z_]+)"', source))


def config(text):
    """A config as this version reads it."""
    places = find("syncd.places:Places").find({"HOME": "/home/me", "SYNCD_HOME": "/home/me/syncd"})
    return _plain(find("syncd.config.read:parse")(text, places))


def _plain(value):
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if fields := inspect.get_annotations(type(value)):
        return {name: _plain(getattr(value, name)) for name in fields}
    return str(value) if isinstance(value, Path) else value


def offered():
    agents = find("syncd.hosts.presets:AGENTS")
    return {
        "commands": commands(),
        "names": {path: describe(find(path)) for path in sorted({*public_names(), *engine_names_in_cli()})},
        "definitions": definitions(),
        "variables": variables(),
        "default_config": config(""),
        "agent_variables": {
            variable: [str(Path(rest, preset.path)) for preset in agent.presets]
            for agent in agents
            for variable, rest in agent.overrides
        },
    }


if __name__ == "__main__":
    print(syncd.__file__)
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
