"""How each tested agent reads a SKILL.md, as data. tests/agents/test_validator.py holds it against the agents."""

from __future__ import annotations

from typing import NamedTuple

from syncd.checks.yaml_fields import Type

MAX_NAME = 64

_SCALARS = (Type.TEXT, Type.NUMBER, Type.BOOLEAN)
_SPACES = r"[^\S\n]*+"
_LINE = r"(?:[^\n]*+\n)"
_SURROGATES = (r"\\u[dD][89a-fA-F]", r"\\u00")


class Retry(NamedTuple):
    """What an agent changes in YAML that did not parse, before it tries once more."""

    quotes: str
    """Matches a line's key and the value that is to become text."""
    as_block: bool = False
    """Whether that text takes in the indented lines below it."""
    expands_tabs: bool = False
    only_if: str = ""
    """How the file must start."""


class Loader(NamedTuple):
    block: str
    """Matches the start of a file. Its group is the YAML."""
    dialect: tuple[tuple[str, str], ...] = ()
    """Substitutions after which libyaml accepts what this agent's parser does."""
    retry: Retry | None = None
    reads_lines: bool = False
    """Whether it falls back on looking for `name:` and `description:` line by line."""
    needs_indent: bool = False
    """Whether a quoted or bracketed value must not go on at the start of a line."""
    needs_utf8: bool = False
    reads_utf16: bool = False
    follows_link: bool = True
    needs_name: bool = False
    names: tuple[Type, ...] = tuple(Type)
    descriptions: tuple[Type, ...] = _SCALARS
    not_text: str = ""
    """Matches the plain values that are text in YAML 1.2, and dates or numbers to this agent."""
    unique: str = "(?!)"
    """Matches the keys that must not be repeated, with `/` after each key above them."""
    metadata: tuple[Type, ...] = tuple(Type)
    metadata_texts: tuple[str, ...] = ()
    """The keys under `metadata` that must hold no list or mapping."""
    max_name: int | None = None
    max_block: int | None = None
    max_file: int | None = None


LOADERS = {
    "claude": Loader(
        block=rf"\ufeff?---{_SPACES}\n(.*?)---",
        dialect=(
            _SURROGATES,
            (r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]", "?"),
            (r"\n[ \t]++$", "\n"),
            (r",(?<=[:-] ,)", "/"),
        ),
        retry=Retry(
            r"""^([a-zA-Z_-]++:[ \t]++)(?!".*"$|'.*'$)(?=.*(?:[][{}*&#!|>%@`]|: ))(.*)""",
            expands_tabs=True,
        ),
        needs_indent=True,
        max_block=65_536,
        max_file=1_000_000,
    ),
    "codex": Loader(
        block=rf"{_SPACES}---{_SPACES}\n({_LINE}*?){_SPACES}---{_SPACES}$",
        dialect=(("[\x85\u2028\u2029]", "\n"),),
        retry=Retry(
            r"""^([^:\n]++:[ \t]++)(?!["'|>#]|(?:\[[^][{}@`*:\n]*\]|\{\})[ \t]*$)"""
            r"(?=[\[{@`]|(?:(?![ \t]#).)*:[ \t]++[^#\n])((?:(?![ \t]#).)*)"
        ),
        needs_utf8=True,
        follows_link=False,
        names=(*_SCALARS, Type.NULL),
        unique="name|description|metadata(?:/short-description)?",
        metadata=(Type.MAPPING, Type.NULL),
        metadata_texts=("short-description",),
        max_name=MAX_NAME,
    ),
    "gemini": Loader(
        block=rf"\ufeff?\ufeff?---[ \t]*\r?\n({_LINE}+?|)---[ \t]*\r?$",
        dialect=(_SURROGATES,),
        reads_lines=True,
        reads_utf16=True,
        needs_name=True,
        names=(Type.TEXT,),
        descriptions=(Type.TEXT,),
        unique=".*",
    ),
    "opencode": Loader(
        block=r"\ufeff?---[ \t]*+(?:ya?ml)?[ \t\r]*+\n((?:[^\n]*+\n?)*?)(?:^---|\Z)",
        dialect=(_SURROGATES, (r"(\n *+)\t[ \t]*", r"\1")),
        retry=Retry(
            r"""^([a-zA-Z_][a-zA-Z0-9_]*+)[ \t]*+:[ \t]*+(?!["'])(?=.*:)(.*)""",
            as_block=True,
            only_if=r"---\r?\n.*?\n---",
        ),
        needs_name=True,
        names=(Type.TEXT,),
        descriptions=(Type.TEXT,),
        not_text=r"\d{4}-\d\d-\d\d|[1-9][\d_]*(?::[0-5]?\d)*(?<!_)",
        unique=".*",
    ),
}

STRICTEST = Loader(
    block=r"---\r?\n((?:(?:[^-\x00-\x1f\x7f-\x9f\u2028\u2029]++|-(?!--))*+\r?\n)*+)---\r?\n",
    needs_indent=True,
    needs_utf8=True,
    follows_link=False,
    needs_name=True,
    names=(Type.TEXT,),
    descriptions=(Type.TEXT,),
    not_text=LOADERS["opencode"].not_text,
    unique=".*",
    metadata=LOADERS["codex"].metadata,
    metadata_texts=LOADERS["codex"].metadata_texts,
    max_name=MAX_NAME,
    max_block=LOADERS["claude"].max_block,
    max_file=LOADERS["claude"].max_file,
)
"""Makes every demand of the others and forgives nothing. Most files pass it, and need not be read four times."""
