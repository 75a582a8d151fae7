"""Judges whether a description says when to use its skill, in English and Chinese."""

from __future__ import annotations

import re

_ENGLISH_CUE = (
    r"\b(?:when|whenever|if|before|after|during|while|once|trigger\w*|invok\w+|activat\w+|proactively|any ?time"
    r"|(?:use[ds]?|useful|ideal|best|apply|applies|load|run)(?: \w+){0,2} (?:for|to|on|in|at|as)|use (?:this|it|cases?)"
    r"|for \w+ing|for (?:any|all|every)|asks?|asked|mentions?)\b"
)
_CHINESE_CUE = (
    r"[时時](?![间間区區序钟鐘])|[当當](?!前)|用[于於来來在]|[适適][用合]|触发|觸發|[场場]景|如果|需要"
    r"|之[前后後]|[前后後](?:使用|[调調]用|[，,])"
)
_MANY_TASKS = 5
_HAN = "[\u4e00-\u9fff]"
# Kana, Hangul, and the letters of alphabets other than the English one.
_OTHER_SCRIPT = "[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff\u3040-\u30fa\uac00-\ud7af]"
_OTHER_LATIN_WORDS = (
    r"\b(?:de|del|el|la|las|los|le|les|des|du|une?|una|para|pour|avec|quand|cuando|quando|que|di|il"
    r"|der|das|und|wenn|mit|bei|beim|zum|een|het|voor|och|untuk|yang|saat|dla|gdy)(?= )"
)


def lacks_trigger(description: str) -> bool:
    """False also for a language that cannot be judged."""
    text = " ".join(description[:4000].lower().split())
    # A list of concrete tasks gives an agent as much to match a request against as a "when" does.
    if re.search(_ENGLISH_CUE, text) or text.count(",") + text.count("、") + 1 >= _MANY_TASKS:
        return False
    if not text.isascii():
        if re.search(_OTHER_SCRIPT, text):
            return False
        if re.search(_HAN, text):
            return not re.search(_CHINESE_CUE, text)
    return not re.search(_OTHER_LATIN_WORDS, text)
