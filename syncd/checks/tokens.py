"""The shapes of providers' tokens, as data. Every repeat is bounded, which keeps a search linear."""

from __future__ import annotations

from typing import NamedTuple

SHORTEST_RUN = 26
"""Each shape in TOKENS holds this many letters, digits, `_` or `-` in a row: the scanner looks nowhere else."""

LONGEST_LEAD = 40
"""How far before that run a token can start, when a `.` or `:` joins its parts."""


class Shape(NamedTuple):
    kind: str
    prefix: str
    """Literal text. Starting each branch with it lets `re` skip to the characters that can begin a token."""
    middle: str
    body: str
    """The random part, by which a placeholder is told from the real thing."""
    whole_word: bool = False
    """For a prefix that also turns up inside words or base64."""


_ALNUM, _URLSAFE, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[0-9a-f]"

TOKENS = (
    Shape("a GitHub token", "gh", "[pousr]_", _ALNUM + "{36,255}"),
    Shape("a GitHub token", "github_pat_", "", r"\w{60,255}"),
    Shape("a GitLab token", "gl", "(?:pat|ptt|oas|rt|dt)-", _URLSAFE + "{20,255}", whole_word=True),
    Shape("an Anthropic API key", "sk-ant-", r"[a-z]{2,8}\d\d-", _URLSAFE + "{40,255}"),
    Shape("an OpenAI API key", "sk-", "(?:proj|svcacct|admin)-", _URLSAFE + "{40,255}", whole_word=True),
    Shape("an OpenRouter API key", "sk-or-v1-", "", _HEX + "{64}"),
    Shape("a model provider's API key", "sk-", "", _ALNUM + "{32,255}", whole_word=True),
    Shape("a Groq API key", "gsk_", "", _ALNUM + "{48,64}"),
    Shape("an xAI API key", "xai-", "", _ALNUM + "{70,100}"),
    Shape("a Perplexity API key", "pplx-", "", _ALNUM + "{48,64}"),
    Shape("a Replicate token", "r8_", "", _ALNUM + "{37,40}", whole_word=True),
    Shape("a Hugging Face token", "hf_", "", _ALNUM + "{34,40}", whole_word=True),
    Shape("a Tavily API key", "tvly-", "(?:dev-|prod-)?", _ALNUM + "{32,64}"),
    Shape("a Google API key", "AIza", "", _URLSAFE + "{35}", whole_word=True),
    Shape("a Google client secret", "GOCSPX-", "", _URLSAFE + "{28}"),
    Shape("a Google access token", "ya29.", "", _URLSAFE + "{50,2048}"),
    Shape("a Tencent Cloud key", "AKID", "", _ALNUM + "{32}(?![A-Za-z0-9+])", whole_word=True),
    Shape("a Slack token", "xox", r"[abeprs]-(?:\d{1,14}-){1,3}", _ALNUM + "{20,255}"),
    Shape("a Slack token", "xapp-", r"\d-[A-Z0-9]{8,14}-\d{8,14}-", _ALNUM + "{32,128}"),
    Shape("a Stripe key", "sk_live_", "", _ALNUM + "{24,255}"),
    Shape("a Stripe key", "rk_live_", "", _ALNUM + "{24,255}"),
    Shape("a webhook signing secret", "whsec_", "", _ALNUM + "{32,64}"),
    Shape("an npm token", "npm_", "", _ALNUM + "{36}", whole_word=True),
    Shape("a PyPI token", "pypi-AgE", "", _URLSAFE + "{50,1024}"),
    Shape("a Docker Hub token", "dckr_pat_", "", _URLSAFE + "{27,64}"),
    Shape("a SendGrid key", "SG.", "", _URLSAFE + r"{22}\." + _URLSAFE + "{43}"),
    Shape("a DigitalOcean token", "do", "[opr]_v1_", _HEX + "{64}"),
    Shape("a Shopify token", "shp", "(?:at|ca|pa|ss)_", _HEX + "{32}"),
    Shape("a Databricks token", "dapi", "", _HEX + "{32}", whole_word=True),
    Shape("a Linear API key", "lin_api_", "", _ALNUM + "{40}"),
    Shape("a Notion token", "ntn_", "", _ALNUM + "{40,50}", whole_word=True),
    Shape("a Supabase token", "sbp_", "", _HEX + "{40}"),
    Shape("a Vault token", "hvs.", "", _URLSAFE + "{90,255}"),
    Shape("a Telegram bot token", ":AA", r"(?<=\d{8}:AA)", _URLSAFE + "{33}"),
    Shape("an age private key", "AGE-SECRET-KEY-1", "", "[A-Z0-9]{58}"),
)
