from dataclasses import fields, replace
from pathlib import Path

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from syncd.config import Config, read, write
from syncd.errors import SyncdError
from syncd.model import Kind, Root
from syncd.places import Places
from syncd.system.windows_files import is_refused_name
from tests.abilities import has


def load():
    return read.parse(read.read_text(Places.find()), Places.find())


def put(content):
    path = Places.find().config
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("machine: a\nmax_filesize: 1\n", 2, "did you mean `max_file_size`"),
        ("\n\nmax_file_size: huge\n", 3, "a size such as"),
        ("discover: maybe\n", 1, "true or false"),
        ("notify: true\nnotify: false\n", 2, "twice"),
        ("roots:\n  - name: x\n    path: ~/x\n    kind: notes\n", 4, "skills or memory or files"),
        ("roots:\n  - name: x\n", 2, "`path` is missing"),
        ("roots:\n  - {name: x, path: relative}\n", 2, "starts with"),
        ("roots:\n  - {name: x, path: ~/a}\n  - {name: x/y, path: ~/b}\n", 3, "inside another"),
        ("roots:\n  - {name: machines, path: ~/a}\n", 2, "reserved"),
        ("roots:\n\t- name: x\n", 2, "not tabs"),
        ("```yaml\nmachine: a\n```\n", 1, "remove the ``` lines"),
        ("machine：笔记本\n", 1, "full-width"),
        ("notify: true\nmachine：笔记本\ndiscover: true\n", 2, "full-width"),
        ("ignore:\n  - !keep\n", 2, "quotes"),
        ("ignore:\n  - *.log\n", 2, "quotes"),
        ("destinations:\n  - name: x\n", 2, "either `url` or `folder`"),
        ("# 注释\nmachine: 笔记本\n".encode("gbk"), 1, "save it as UTF-8"),
        ("ignore: " + "[" * 100_000, 1, "too deeply"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_names_its_line_and_cause(text, line, words):
    put(text)
    with pytest.raises(SyncdError) as raised:
        load()
    problem = raised.value.problem
    assert problem.line == line and words in f"{problem.message} {problem.remedy}"


def test_the_command_line_shows_the_line(a):
    a.write(a.config, "machine: a\nrots: []\n")
    assert "config.yaml:2  unknown key `rots`" in a.run("backup", code=1).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_editors_save_it(encoding):
    put("machine: 笔记本\r\nmax_file_size: 1.5 MiB\r\n".encode(encoding))
    assert load() == Config(machine="笔记本", max_file_size=1_572_864)


def test_the_template_gives_the_defaults_and_names_every_key():
    assert read.parse(write.TEMPLATE, Places.find()) == Config()
    unnamed = [each.name for each in fields(Config) if f"\n{each.name}:" not in write.TEMPLATE]
    assert unnamed == ["encryption", "only", "except_"]  # older releases refuse the last two


def test_a_change_keeps_comments_and_layout():
    path = put(
        "# mine\nroots:\n- name: x  # why\n  path: ~/x\n# about y\n- name: y\n  path: ~/y\n\n# end\nnotify: no\n"
    )
    config = load()
    write.save(Places.find(), replace(config, roots=(config.roots[0], Root("z", Path.home() / "z", Kind.MEMORY))))
    assert path.read_text() == (
        "# mine\nroots:\n- name: x  # why\n  path: ~/x\n# about y\n"
        "- name: z\n  path: ~/z\n  kind: memory\n\n# end\nnotify: no\n"
    )


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("comment", ["# mine", "# pasted\u2028"])
def test_a_change_keeps_the_line_ends(end, comment):
    text = f"{comment}\nskip:\n  - ~/x\n{{}}\n# end\nnotify: no\n"
    path = put(text.format("").replace("\n", end))
    write.save(Places.find(), replace(load(), skip=(Path.home() / "x", Path.home() / "y")))
    assert path.read_bytes().decode() == text.format("  - ~/y\n").replace("\n", end)


def test_a_layout_that_cannot_be_edited_by_line_is_kept_as_a_copy():
    path = put("{machine: a, notify: false}")
    write.save(Places.find(), replace(load(), discover=False))
    assert load() == Config(machine="a", notify=False, discover=False)
    assert path.with_name("config.yaml.bak").read_text() == "{machine: a, notify: false}"


@settings(max_examples=60)
@example("\x85")
@given(st.text(st.characters(exclude_characters="\0/"), min_size=1).filter(lambda name: name.strip(".")))
def test_any_path_survives_being_written(name):
    assume(has("any name") or not is_refused_name(name))
    top = Path.home().anchor
    config = Config(roots=(Root("x", Path(top, "x", name)),), skip=(Path(top, "y", name),))
    put(write.TEMPLATE)
    write.save(Places.find(), config)
    assert load() == config
