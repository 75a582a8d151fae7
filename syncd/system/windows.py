"""Windows: junctions, share modes, access lists and jobs."""

from __future__ import annotations

import contextlib
import errno
import functools
import io
import msvcrt
import os
import stat
import sys
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from syncd.system import win32, windows_text
from syncd.system.base import AnyPath, InUse, NoLinks
from syncd.system.shells import PowerShell
from syncd.system.windows_files import WindowsFiles

if TYPE_CHECKING:
    from subprocess import Popen

assert sys.platform == "win32"

_LINK_TAGS = (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)
_NOT_OFFERED = (1, 50, 87, 120, 4390, 4392)
"""What disks answer to a call that they do not have."""
_ACCESS_DENIED, _NO_PRIVILEGE = 5, 1314
_IN_THE_CLOUD = (358, *range(362, 367), *range(374, 384), *range(386, 399), 404, 426, 434, 475)
_SUSPENDED, _NEW_GROUP, _OUT_OF_JOB, _NO_WINDOW = 0x4, 0x200, 0x01000000, 0x08000000
_READ_PAUSES = (0, 0.01, 0.04, 0.15)


class Windows(WindowsFiles):
    name = "windows"
    shell = PowerShell()
    has_app_data = True
    editors = ("notepad",)
    unseen_folders = frozenset({"appdata", "powershell", "windowspowershell"})
    binary = os.O_BINARY
    git_settings = ("core.longpaths=true",)

    def __init__(self) -> None:
        win32.allow_long_paths()
        self._jobs: weakref.WeakKeyDictionary[Popen[bytes], int] = weakref.WeakKeyDictionary()

    def lstat(self, path: AnyPath) -> os.stat_result:
        status, changed = os.lstat(path), 0
        with contextlib.suppress(OSError), win32.opened(path, win32.ATTRIBUTES) as handle:
            changed = win32.change_time(handle)
        return _corrected(status, changed)

    def stat(self, path: AnyPath) -> os.stat_result:
        status = self.lstat(path)
        return self.lstat(os.path.realpath(path, strict=True)) if stat.S_ISLNK(status.st_mode) else status

    def path_in_url(self, rest: str) -> str | None:
        return windows_text.path_in_url(rest)

    def fstat(self, descriptor: int) -> os.stat_result:
        return _corrected(os.fstat(descriptor), win32.change_time(msvcrt.get_osfhandle(descriptor)))

    def is_folder(self, entry: os.DirEntry[str]) -> bool:
        return entry.is_dir(follow_symlinks=False) and not self.is_link(entry.path)

    def open_to_read(self, path: str) -> int:
        for pause in _READ_PAUSES:
            time.sleep(pause)
            try:
                return msvcrt.open_osfhandle(win32.open_handle(path, win32.READ), os.O_RDONLY | os.O_NOINHERIT)
            except OSError as error:
                if error.winerror != win32.SHARING_VIOLATION:
                    raise
        raise InUse(path)

    def is_open(self, path: str, *, by_readers: bool) -> bool | None:
        """For the moment that this takes, such a program cannot open the file."""
        try:
            with win32.opened(path, win32.READ, 0 if by_readers else win32.SHARE_READ | win32.SHARE_DELETE):
                return False
        except OSError as error:
            return True if error.winerror == win32.SHARING_VIOLATION else None

    def birth_time(self, folder: str, status: os.stat_result) -> int:
        """A new folder gets the time of one that just had its name. But NTFS counts the uses of each inode in its top
        bits, so on a local disk the inode and the disk's serial number serve in its place."""
        if status.st_ino >> 48 and not (real := os.path.realpath(folder)).startswith("\\\\"):
            with contextlib.suppress(OSError), win32.opened(real, win32.ATTRIBUTES) as handle:
                if win32.file_system(handle) == "NTFS":
                    return (status.st_ino ^ status.st_dev % 2**32) % 2**63  # Python 3.11 has no more of the number
        return 0

    def real_path(self, path: AnyPath) -> str:
        """Windows itself gives the case, and the long form of a short name."""
        return os.path.realpath(path)

    def real_place(self, path: AnyPath, real_folder: Callable[[str], str] | None = None) -> str:
        """Its last name may be a short one too."""
        return super().real_place(path, real_folder) if self.is_link(path) else self.real_path(path)

    def is_link(self, path: AnyPath) -> bool:
        try:
            return os.lstat(path).st_reparse_tag in _LINK_TAGS
        except (OSError, ValueError):
            return False

    def read_link(self, path: AnyPath) -> str:
        text = os.readlink(path)
        if text.startswith("\\\\?\\UNC\\"):
            text = "\\" + text[7:]
        elif text.startswith("\\\\?\\") and text[5:6] == ":":
            text = text[4:]
        return text if text.startswith("\\\\?\\") else text.replace("\\", "/")

    def make_link(self, text: str, path: AnyPath, *, to_folder: bool) -> None:
        """A symbolic link takes Developer Mode or an administrator. A junction, to a folder, takes neither."""
        import _winapi

        try:
            os.symlink(text.replace("/", "\\"), path, to_folder)
            return
        except OSError as error:
            if error.winerror not in (_NO_PRIVILEGE, *_NOT_OFFERED):
                raise
        if not to_folder:
            raise NoLinks(path)
        try:
            _winapi.CreateJunction(os.path.abspath(os.path.join(os.path.dirname(path), text)), os.fspath(path))
        except OSError as error:
            if error.winerror not in (_ACCESS_DENIED, *_NOT_OFFERED):  # a share refuses as if it were forbidden
                raise
            with contextlib.suppress(OSError):
                os.rmdir(path)  # made first, to become the junction
            raise NoLinks(path) from None

    def rename_atomically(self, source: str, target: str, *, swap: bool) -> bool:
        if not swap:
            self.rename(source, target)
        return not swap

    def make_private(self, folder: AnyPath) -> None:
        """The system and administrators keep their access, as root does elsewhere."""
        try:
            win32.set_access(folder, "D:P" + "".join(f"(A;OICI;FA;;;{who})" for who in (win32.user_id(), "SY", "BA")))
        except OSError as error:
            if error.winerror not in _NOT_OFFERED:
                raise

    def try_lock(self, descriptor: int, *, shared: bool) -> bool:
        return win32.try_lock(msvcrt.get_osfhandle(descriptor), shared=shared)

    def flush_file(self, path: AnyPath) -> None:
        def attempt() -> None:
            with self.writable(path, stays=True), win32.opened(path, win32.WRITE) as handle:
                win32.flush(handle)

        self.patiently(attempt, path)

    def flush_folder(self, path: AnyPath) -> None:
        try:
            with win32.opened(path, win32.WRITE) as handle:
                win32.flush(handle)
        except OSError as error:
            if error.winerror not in (_ACCESS_DENIED, win32.SHARING_VIOLATION, *_NOT_OFFERED):
                raise

    def find_program(self, name: str, path: str | None) -> str | None:
        suffixes = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        return _search(name, path, [each for each in suffixes if each])

    def command_line(self, words: Sequence[str], env: Mapping[str, str], cwd: str | None = None) -> Sequence[str] | str:
        """Windows itself finds no `npm.cmd`, and would prefer a program in the current folder."""
        name = os.path.abspath(os.path.join(cwd or "", words[0])) if os.path.dirname(words[0]) else words[0]
        if not (program := _search(name, env.get("PATH"), [".com", ".exe", ".bat", ".cmd"])):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), words[0])
        if not program.lower().endswith((".bat", ".cmd")):
            return [program, *words[1:]]
        interpreter = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
        return windows_text.batch_line(interpreter, [os.path.normpath(program), *words[1:]])

    def prepare_output(self) -> None:
        if (own := sys.__stdout__) and sys.stdout is own and not own.isatty():
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(_Pipe(own.fileno(), "w", closefd=False)), "utf-8")

    def is_terminal(self, stream: IO[str] | None) -> bool:
        """To Python, NUL is one too."""
        return stream is not None and stream.isatty() and win32.is_console(msvcrt.get_osfhandle(stream.fileno()))

    def detach(self, command: Sequence[str], **options: Any) -> Popen[bytes]:
        """An agent may run its hooks in a job that ends with them."""
        import subprocess

        try:
            return subprocess.Popen(command, creationflags=_NEW_GROUP | _NO_WINDOW | _OUT_OF_JOB, **options)
        except PermissionError:  # that job lets nothing out
            return super().detach(command, **options)

    def spawn_options(self) -> dict[str, Any]:
        return {"creationflags": _NEW_GROUP | _NO_WINDOW}

    def start(self, command: Sequence[str], env: Mapping[str, str], **options: Any) -> Popen[bytes]:
        """No batch file is run, since cmd.exe would read the arguments as commands."""
        import subprocess

        if not (program := _search(command[0], env.get("PATH"), [".exe"])):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), command[0])
        flags = _NEW_GROUP | _NO_WINDOW | _SUSPENDED
        process = subprocess.Popen([program, *command[1:]], env=env, creationflags=flags, **options)
        try:
            if job := win32.new_job(process.pid):
                self._jobs[process] = job
                weakref.finalize(process, win32.close, job)
            win32.resume(process.pid)
        except BaseException:
            process.kill()
            raise
        return process

    def end_tree(self, process: Popen[bytes], *, patience: float = 1) -> None:
        if job := self._jobs.get(process):
            win32.end_job(job)
        with contextlib.suppress(PermissionError):  # it is ending already
            process.kill()

    def thread_clock(self) -> Callable[[], int]:
        import threading

        return functools.partial(win32.thread_cycles, threading.get_native_id())

    def mount_points(self) -> dict[str, str]:
        """psutil would ask each disk for its name, and so wait for a share that does not answer."""
        return {f"{letter}:\\": device for letter in win32.drive_letters() if (device := win32.device_of(letter))}

    def home(self, env: Mapping[str, str]) -> str:
        """Agents go by this, also under a shell that sets HOME."""
        return env.get("USERPROFILE") or os.path.expanduser("~")

    def host_name(self) -> str:
        return os.environ.get("COMPUTERNAME", "")

    def how_to_make_writable(self, path: str, status: os.stat_result) -> str | None:
        """On a folder, the read-only attribute only tells Explorer that it has a look of its own."""
        if stat.S_ISDIR(status.st_mode) or status.st_mode & stat.S_IWRITE:
            return None
        return "clear Read-only in its Properties"

    def is_in_use(self, error: OSError) -> bool:
        return super().is_in_use(error) or error.winerror in (win32.SHARING_VIOLATION, win32.LOCK_VIOLATION)

    def explain(self, error: OSError) -> tuple[str, str] | None:
        if error.winerror in _IN_THE_CLOUD:
            remedy = 'start OneDrive, or choose "Always keep on this device" for its folder'
            return "it is in the cloud and not on this disk", remedy
        return None


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None


def _corrected(status: os.stat_result, changed: int) -> os.stat_result:
    mode = stat.S_IFLNK | 0o777 if status.st_reparse_tag in _LINK_TAGS else status.st_mode
    changed = changed or status.st_mtime_ns  # FAT keeps none
    times = {"st_mtime": status.st_mtime, "st_mtime_ns": status.st_mtime_ns, "st_ctime_ns": changed}
    return os.stat_result((mode, *status[1:9], changed // 10**9), times)


def _search(name: str, path: str | None, suffixes: Sequence[str]) -> str | None:
    """Windows itself, and `shutil.which`, would look in the current folder first."""
    names = [name] if name.lower().endswith(tuple(suffixes)) else [name + suffix for suffix in suffixes]
    listed = (each.strip('"') for each in (os.environ.get("PATH", "") if path is None else path).split(";"))
    folders = [""] if os.path.dirname(name) else filter(os.path.isabs, listed)
    return next(filter(os.path.isfile, (os.path.join(folder, each) for folder in folders for each in names)), None)
