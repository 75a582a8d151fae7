"""What a full disk or a failing one does to a file."""


def cut(path, length):
    _overwrite(path, path.read_bytes()[:length])


def garble(path, rng):
    """A few bytes turn into ones that no text holds."""
    data = path.read_bytes()
    at = rng.randrange(len(data) or 1)
    _overwrite(path, data[:at] + rng.choice([b"\0\0\0\0", b"\x80\xff\x01\xc0"]) + data[at + 4 :])


def _overwrite(path, data):
    path.chmod(0o600)
    path.write_bytes(data)
