import base64
import json
import random
import re
import string
import time
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncd.checks.secrets import Secret, find_secrets, redact, redact_file
from syncd.checks.tokens import TOKENS
from tests.support import fake_token, spellings

HEX, UPPER = "0123456789abcdef", string.ascii_uppercase + "234567"


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def private_key(between="\n", headers=""):
    edge = "-----{} RSA PRIVATE" + " KEY-----"
    return between.join([edge.format("BEGIN") + headers, noise(64), noise(65), noise(9), edge.format("END")])


def kinds(text, path="note.md"):
    return [secret.kind for secret in find_secrets(text.encode(), path)]


# By prefix, what follows it in a token of each shape.
REST = {
    "gh": "p_" + noise(36),
    "github_pat_": noise(22) + "_" + noise(59),
    "gl": "pat-" + noise(20),
    "sk-ant-": "api03-" + noise(95),
    "sk-or-v1-": noise(64, HEX),
    "ya29.": noise(120),
    "xox": f"b-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
    "xapp-": f"1-{noise(11, UPPER)}-{noise(13, string.digits)}-{noise(64, HEX)}",
    "SG.": f"{noise(22)}.{noise(43)}",
    "do": "p_v1_" + noise(64, HEX),
    "shp": "at_" + noise(32, HEX),
    "dapi": noise(32, HEX),
    "sbp_": noise(40, HEX),
    "AGE-SECRET-KEY-1": noise(58, UPPER),
    "AKID": noise(32),
    "sk_live_": noise(24),
}


@pytest.mark.parametrize("shape", TOKENS, ids=lambda shape: shape.kind)
def test_every_token_shape_is_found_inside_chinese_text(shape):
    rest = REST.get(shape.prefix) or ("proj-" if "proj" in shape.middle else "") + noise(100)
    text = f"第一行\n密钥是12345678{'' if shape.prefix == ':AA' else '号'}{shape.prefix}{rest}请保管"
    assert find_secrets(text.encode(), "note.md") == [Secret(shape.kind, 2)]
    assert rest[:20] not in redact(text)
    assert redact(text).endswith("请保管")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_encoding(encoding):
    # In GBK the second byte of 鍵 is an ASCII letter.
    data = f"笔记\r\n\r\n密鍵{'sk' + '-' + noise(48)}。".encode(encoding)
    assert find_secrets(data, "note.md") == [Secret("a model provider's API key", 3)]


def test_utf16_appended_to_a_utf8_file():
    assert find_secrets(b"one\n" + fake_token().encode("utf-16"), "note.md") == [Secret("a GitHub token", 2)]


@pytest.mark.parametrize(
    ("text", "value", "kind"),
    [
        ("id={}.", "AK" + "IA" + noise(16, UPPER), "an AWS access key"),
        ("aws_secret_access_key = {}", noise(19) + "/" + noise(20), "an AWS secret key"),
        ("阿里云{}", "LT" + "AI" + noise(20), "an Alibaba Cloud key"),
        ("postgres://app:{}@db.example.com/x", noise(14), "a password in a URL"),
        ("redis://:{}@localhost:6379", noise(9) + "@" + noise(7), "a password in a URL"),
        ("key:\n{}\nend", private_key(), "a private key"),
        ('{{"private_key": "{}"}}', private_key("\\n"), "a private key"),
        ("> {}", private_key("\r\n> "), "a private key"),
        ("{}", private_key(headers="\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n"), "a private key"),
    ],
    ids=lambda value: value[:12],
)
def test_other_credentials_are_found_and_redacted_whole(text, value, kind):
    assert kinds(text.format(value)) == [kind]
    assert redact(text.format(value)) == text.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "gh" + "p_" + "x" * 36,
        "gh" + "p_" + string.digits + string.ascii_lowercase,
        "AK" + "IA" + "IOSFODNN7EXAMPLE",
        "sk-ant-" + "api03-put-the-key-that-you-were-given-in-this-place",
        "task-" + noise(40),
        noise(40, HEX),
        "postgres://user:password@host/db mysql://root:${DB_PASS}@db amqp://guest:guest@mq https://a:<token>@b.c",
        "postgres://app:你的密码@db.example.com git@example.com:me/x.git http://localhost:3000/@me",
        "-----BEGIN PRIVATE" + " KEY-----\n...\n-----END PRIVATE KEY-----",
        base64.b64encode(random.Random(1).randbytes(500_000)).decode(),
    ],
    ids=lambda value: value[:12],
)
def test_placeholders_and_lookalikes_pass(text):
    assert kinds(text) == []
    assert redact(text) == text


def test_an_env_file_counts_only_when_it_is_real():
    real = f"PORT=80\nexport DB_PASSWORD='{noise(12)}'\n"
    for path in (".env", "a/.env.local", "a/prod.env"):
        assert find_secrets(real.encode(), path) == [Secret("a credential in a .env file", 2)]
    assert find_secrets(real.replace("\n", "\r").encode(), ".env") == [Secret("a credential in a .env file", 2)]
    assert kinds(real, "a/.env.example") == kinds(real, "environment.md") == []
    assert kinds("API_KEY=\nTOKEN=your-token\nSECRET=changeme\nMAX_TOKENS=4096\nPASSWORD=${X}\n", ".env") == []


@pytest.mark.parametrize("unit", ["a", "A1", "sk-", "://a:", "://a:b@", "PRIVATE KEY-----", "_access_key ", "KEY=\n"])
def test_a_token_is_found_after_a_megabyte_of_hostile_text(unit):
    assert kinds(unit * (1_000_000 // len(unit)) + "\n" + fake_token(), ".env") == ["a GitHub token"]


@given(st.text(), st.text(st.characters(codec=None)))
def test_no_surroundings_hide_a_token(before, after):
    redacted = redact(f"{before}{fake_token()} {after}")
    assert fake_token() not in redacted
    assert redacted.endswith(after)


WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
SPELLINGS = spellings(fake_token())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", *WIDE])
@pytest.mark.parametrize("name", SPELLINGS)
def test_an_escaped_token_is_found_and_redacted_whole(name, encoding):
    text = "# 上海\r\n\r\n- 上{}上 is a\\_b &amp; 100%25\r\n"
    data = text.format(SPELLINGS[name]).encode(encoding)
    assert find_secrets(data, "note.md") == [Secret("a GitHub token", 3)]
    assert redact_file(data, "note.md") == text.format("[redacted]").encode(encoding)
    assert redact(text.format(SPELLINGS[name])) == text.format("[redacted]")


@pytest.mark.parametrize("encoding", ["gbk", "gb18030", *WIDE])
@pytest.mark.parametrize("beside", "上一乡丄鍵丣")
@pytest.mark.parametrize("token", ["sk" + "-" + noise(48), "AK" + "IA" + noise(16, UPPER)], ids=["key", "id"])
def test_a_letter_whose_bytes_look_like_ascii_hides_no_token_beside_it(token, beside, encoding):
    text = f"笔记\n{beside}{{}}{beside}\nend\n"
    assert redact_file(text.format(token).encode(encoding), "a.md") == text.format("[redacted]").encode(encoding)
    assert redact(json.dumps(text.format(token))) == json.dumps(text.format("[redacted]"))


@pytest.mark.parametrize("first", ["utf-8", "gbk", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("second", ["utf-8", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("padding", ["", "."])
def test_lines_that_tools_appended_in_two_encodings_each_keep_their_own(first, second, padding):
    def file(one, other):
        return f"# Notes 上{padding}\n- one {one} here\n".encode(first) + f"- two {other} there\r\n".encode(second)

    assert redact_file(file(fake_token(), "hf" + "_" + noise(34)), "a.md") == file("[redacted]", "[redacted]")


def test_a_stray_nul_hides_no_token():
    assert redact_file(f"a {fake_token()[:9]}\0{fake_token()[9:]} b\n".encode(), "a.md") == b"a [redacted] b\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("postgres:\\/\\/app:{}@db.example.com", noise(14)),
        (quote("postgres://app:", safe="") + "{}%40db.example.com", noise(14)),
        ("aws\\_secret\\_access\\_key = {}", noise(19) + "\\/" + noise(20)),
        ("id {}", "AK\u200bIA" + noise(16, UPPER)),
        ("key {}", "sk-ant" + "-api03-" + noise(50) + "\\_" + noise(44)),
        ("key {}", "hf" + "_" + noise(70)),
        ('"{}"', private_key("\\n").replace(noise(64), noise(30) + "\\/" + noise(33))),
        ("{}\nnotes", private_key().replace(noise(65), "\n".join([noise(64)] * 900))),
        ("{}\nnotes", private_key().rpartition("\n")[0] + "=="),
        ("| {} | later |", "\u200b".join(fake_token())),
    ],
    ids=lambda value: value[:12],
)
def test_no_part_of_a_long_or_escaped_credential_is_left(text, value):
    assert kinds(text.format(value))
    assert redact_file(text.format(value).encode(), "a.md") == text.format("[redacted]").encode()


def test_the_unlabelled_secret_beside_a_key_id_goes_with_it():
    text = "Deploy as {}\n{}\nsince commit " + noise(40, HEX)
    pair = text.format("AK" + "IA" + noise(16, UPPER), noise(19) + "/" + noise(20))
    assert redact(pair) == text.format("[redacted]", "[redacted]")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_a_password_goes_wherever_it_is_repeated(encoding):
    text = "- mysql://app:{0}@db.acme.io\n- -p{0}上, in Markdown {1}\n- ftp://me:{2}@acme.io, or {2} at the workshop\n"
    password = f"{noise(6)}_{noise(6)}"
    data = text.format(password, password.replace("_", "\\_"), "shop").encode(encoding)
    assert redact_file(data, "a.md") == text.format(*["[redacted]"] * 3).encode(encoding)
    assert "or shop at" in redact_file(data, "a.md", saved="- the shop\n".encode(encoding)).decode(encoding)


def test_the_saved_version_tells_a_password_in_the_spellings_that_would_be_redacted():
    new = b"- ftp://me:shop@acme.io, so shop\n- ftp://me:Old_lantern@acme.io\n"
    saved = b"- the workshop has an Old\\_lantern\n"
    assert redact_file(saved + new, "a.md", saved=saved) == saved + re.sub(rb"shop|Old_lantern", b"[redacted]", new)


def test_many_passwords_are_redacted_in_linear_time():
    data = "".join(f"- ftp://me:Zq{n}kv@acme.io, or\\_so Zq{n}kv\n" for n in range(10_000)).encode()
    start = time.process_time()
    assert redact_file(data, "a.md", saved=b"- a note\n" * 50_000).count(b"[redacted]") == 20_000
    assert time.process_time() - start < 5


def test_the_notes_between_a_cut_key_and_the_next_stay():
    cut = private_key().rpartition("\n" + noise(9))[0]
    assert redact(f"{cut}\n- a note\n{private_key()}") == "[redacted]\n- a note\n[redacted]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_known_secret_hides_no_new_one(encoding):
    old = "- 上\n" + f"- {fake_token()}\n" * 150
    known = [old.encode(encoding)]
    assert not find_secrets(f"{old}- more\n".encode(encoding), "a.md", known=known)
    new = f"{old}- {fake_token()} hf" + f"_{noise(34)}\n"
    assert find_secrets(new.encode(encoding), "a.md", known=known) == [Secret("a Hugging Face token", 152)]


@pytest.mark.parametrize("unit", ["\\", "a\\_", "%25", "a`", "a<!--", "&#", "a\0", "\x1b[", "\u200b"], ids=ascii)
def test_an_escaped_token_is_found_after_a_long_run_of_escapes(unit):
    assert kinds(unit * 30_000 + "\n" + SPELLINGS["markdown"]) == ["a GitHub token"]
