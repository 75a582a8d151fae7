"""A FUSE mount that never answers. It needs root, and a mount namespace of its own."""

import contextlib
import ctypes
import functools
import os
import struct
import threading

_DETACH = 2
_INIT = 26


@contextlib.contextmanager
def dead_mount(folder, *, takes_requests=False):
    """With `takes_requests` it reads each one, as a wedged sshfs does. Then not even SIGKILL ends a caller.

    It gives a function that unmounts it lazily, which leaves those callers waiting.
    """
    libc, device = ctypes.CDLL(None, use_errno=True), os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    assert not libc.mount(b"dead", os.fsencode(folder), b"fuse", 0, options), os.strerror(ctypes.get_errno())
    closing = threading.Event()
    server = threading.Thread(target=_swallow if takes_requests else lambda *_: None, args=(device, closing))
    server.start()
    detach = functools.cache(lambda: libc.umount2(os.fsencode(folder), _DETACH))
    try:
        yield detach
    finally:
        closing.set()
        server.join()
        detach()
        os.close(device)  # every call that waits now fails


def _swallow(device, closing):
    while not closing.wait(0.002):
        with contextlib.suppress(BlockingIOError):
            _, operation, request = struct.unpack_from("IIQ", os.read(device, 1 << 21))
            if operation == _INIT:
                body = struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096)
                os.write(device, struct.pack("IiQ", 16 + len(body), 0, request) + body)
