"""The interface, with what the standard library does right on most systems. Hooks import this, so it stays light."""

from __future__ import annotations

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from syncd.system.shells import Shell
from syncd.system.spelling import folded, spelt_name

if TYPE_CHECKING:
    from subprocess import Popen

AnyPath = str | os.PathLike[str]


class InUse(PermissionError):
    def __init__(self, path: AnyPath) -> None:
        super().__init__(errno.EACCES, "another program has it open", os.fspath(path))


class NoLinks(OSError):
    """This disk, or this user, cannot have a link of that kind."""

    def __init__(self, path: AnyPath) -> None:
        super().__init__(errno.ENOTSUP, "no link can be made here", os.fspath(path))


class System(ABC):
    name: str
    """`linux`, `macos` or `windows`."""
    binary = 0
    """The flag without which `os.open` changes line ends."""
    has_executable_bit = True
    sees_writers = False
    replaces_open_files = True
    git_settings: tuple[str, ...] = ()
    shell = Shell()
    has_app_data = False
    """Whether programs go by APPDATA and LOCALAPPDATA. Under WSL they may be set, and mean nothing."""
    editors: tuple[str, ...] = ("sensible-editor", "vim", "nano", "vi")
    unseen_folders: frozenset[str] = frozenset()
    """In lower case: those under the home folder that hold programs' settings, and have no dot to show it."""

    def path_in_url(self, rest: str) -> str | None:
        """The path that follows `file://`, if it is one."""
        return rest if rest.startswith("/") else None

    # Looking at files

    def stat(self, path: AnyPath) -> os.stat_result:
        """Like `lstat`, of what a link leads to."""
        return os.stat(path)

    def lstat(self, path: AnyPath) -> os.stat_result:
        """Any kind of link has the mode of one, and `st_ctime_ns` moves with every change."""
        return os.lstat(path)

    def fstat(self, descriptor: int) -> os.stat_result:
        """Equal to `lstat` of the same file in size, times and inode."""
        return os.fstat(descriptor)

    def status_of(self, entry: os.DirEntry[str]) -> os.stat_result:
        """Like `lstat`."""
        return entry.stat(follow_symlinks=False)

    def is_folder(self, entry: os.DirEntry[str]) -> bool:
        """False for a link to one."""
        return entry.is_dir(follow_symlinks=False)

    def walk(self, top: AnyPath) -> Iterator[tuple[str, list[str], list[str]]]:
        """Like `os.walk`. It enters no kind of link."""
        return os.walk(top)

    @abstractmethod
    def open_to_read(self, path: str) -> int:
        """It waits for no pipe, follows no link where that can be had, and stands in no other program's way."""

    def read_at(self, descriptor: int, size: int, offset: int) -> bytes:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)

    def has_writer(self, descriptor: int) -> bool | None:
        """Whether some process has this file open for writing, or None where the system cannot tell."""
        return None

    def is_open(self, path: str, *, by_readers: bool) -> bool | None:
        """Like `has_writer`, for a file that this process does not have open."""
        return None

    def stubs_among(self, names: Collection[str]) -> Mapping[str, str]:
        """Those that only mark a file as taken off the disk by a cloud drive, each with that file's name."""
        return {}

    def has_stub(self, path: str) -> bool:
        """For a file that is not there."""
        return False

    def refuses_name(self, name: str) -> bool:
        """Whether a file of this name cannot be made, or cannot be opened if another program has made it."""
        return False

    def birth_time(self, folder: str, status: os.stat_result) -> int:
        """In nanoseconds. Zero if the disk keeps none."""
        return round(getattr(status, "st_birthtime", 0) * 1e9)

    # One name for each place

    def spelt(self, path: AnyPath) -> str:
        """An absolute path with each name in the case that its disk has. Links stay as they are."""
        drive, rest = os.path.splitdrive(os.path.abspath(path))
        for name in filter(None, rest.split(os.sep)):
            drive += os.sep + spelt_name(drive + os.sep + name)
        return drive if rest.strip(os.sep) else drive + rest

    def is_same_name(self, one: AnyPath, other: AnyPath) -> bool:
        """Whether two absolute paths are equal, but for a difference in case that their disk ignores."""
        return folded(os.fspath(one)) == folded(os.fspath(other)) and self.spelt(one) == self.spelt(other)

    def real_path(self, path: AnyPath) -> str:
        """With links resolved, and `spelt`."""
        return self.spelt(os.path.realpath(path))

    def real_place(self, path: AnyPath, real_folder: Callable[[str], str] | None = None) -> str:
        """Like `real_path`, but a link at its end is not followed. `real_folder` may be a `real_path` with a memory."""
        folder, name = os.path.split(path)
        folder = (real_folder or self.real_path)(folder)
        return os.path.normpath(os.path.join(folder, spelt_name(os.path.join(folder, name))))

    # Links

    def is_link(self, path: AnyPath) -> bool:
        return os.path.islink(path)

    def read_link(self, path: AnyPath) -> str:
        """With `/` between its parts."""
        return os.readlink(path)

    @abstractmethod
    def make_link(self, text: str, path: AnyPath, *, to_folder: bool) -> None:
        """Raises NoLinks if no kind of link will do."""

    # Changing files. Each of these takes a read-only file like any other, and may raise InUse.

    def replace(self, source: AnyPath, target: AnyPath) -> None:
        os.replace(source, target)

    def replace_now(self, source: AnyPath, target: AnyPath) -> None:
        """Unlike `replace`, it never waits for a program that has either open."""
        os.replace(source, target)

    def rename(self, source: AnyPath, target: AnyPath) -> None:
        """To a name that is free."""
        os.rename(source, target)

    def rename_atomically(self, source: str, target: str, *, swap: bool) -> bool:
        """Exchanges the two, or else refuses to replace anything. False if the system or the disk has no such call."""
        return False

    def require_free(self, path: str) -> None:  # noqa: B027
        """Waits a moment for programs that keep the file from being replaced, and then raises InUse."""

    def remove(self, path: AnyPath) -> None:
        """A file or a link."""
        os.unlink(path)

    def remove_tree(self, folder: AnyPath, *, ignore_errors: bool = False) -> None:
        import shutil

        shutil.rmtree(folder, ignore_errors=ignore_errors)

    def make_private(self, folder: AnyPath) -> None:  # noqa: B027
        """Keeps other users out of a folder and all in it, where the modes that files are made with do not."""

    @abstractmethod
    def try_lock(self, descriptor: int, *, shared: bool) -> bool:
        """The lock lasts until the descriptor is closed."""

    # Flushing

    def flush(self, descriptor: int) -> None:
        """Past the drive's own cache."""
        os.fsync(descriptor)

    @abstractmethod
    def flush_file(self, path: AnyPath) -> None: ...

    @abstractmethod
    def flush_folder(self, path: AnyPath) -> None: ...

    def flush_all(self, files: Collection[str], folders: Collection[str]) -> None:
        """Files, and the folders that hold them."""
        for path in files:
            self.flush_file(path)
        for folder in folders:
            self.flush_folder(folder)

    def drop_cache(self, descriptor: int) -> None:  # noqa: B027
        """Makes the next read come from the disk, where the system allows."""

    # Programs

    @abstractmethod
    def find_program(self, name: str, path: str | None) -> str | None:
        """In the folders of `path`, or of this process's PATH. The current folder is not searched unasked."""

    def command_line(self, words: Sequence[str], env: Mapping[str, str], cwd: str | None = None) -> Sequence[str] | str:
        """For `subprocess`: a command that the user gave, found as a shell would. May raise OSError or ValueError."""
        return words

    def prepare_output(self) -> None:  # noqa: B027
        """For the command line: afterwards a write to a reader that has gone raises BrokenPipeError."""

    def is_terminal(self, stream: IO[str] | None) -> bool:
        return stream is not None and stream.isatty()

    def detach(self, command: Sequence[str], **options: Any) -> Popen[bytes]:
        """Starts a program that outlives this one, and whatever ends this one."""
        import subprocess

        return subprocess.Popen(command, **self.spawn_options(), **options)

    @abstractmethod
    def spawn_options(self) -> dict[str, Any]:
        """For `subprocess`: the child has no terminal or window, and gets no Ctrl-C that is meant for this process."""

    @abstractmethod
    def start(self, command: Sequence[str], env: Mapping[str, str], **options: Any) -> Popen[bytes]:
        """Starts a program from the PATH of `env`, with `spawn_options`, so that `end_tree` can end it."""

    @abstractmethod
    def end_tree(self, process: Popen[bytes], *, patience: float = 1) -> None:
        """Ends a process and all that it started. Where it can be asked to stop, it gets `patience` seconds."""

    def widen_pipe(self, descriptor: int) -> None:  # noqa: B027
        """Lets a writer run further ahead of its reader, where the system allows."""

    def thread_clock(self) -> Callable[[], int]:
        """Tells any thread how much CPU time the calling one has used, in any unit. Zero where the system cannot."""
        return int

    # The machine

    @abstractmethod
    def home(self, env: Mapping[str, str]) -> str: ...

    @abstractmethod
    def host_name(self) -> str: ...

    def installation_id(self) -> str | None:
        """What tells this installation of the system from others, if anything does."""
        return None

    def mount_points(self) -> dict[str, str]:
        """With the device that is mounted at each."""
        import psutil

        return {os.path.normcase(each.mountpoint): each.device for each in psutil.disk_partitions(all=True)}

    def is_read_only(self, path: AnyPath) -> bool:
        """Whether its disk is known to be mounted so."""
        return False

    @abstractmethod
    def how_to_make_writable(self, path: str, status: os.stat_result) -> str | None:
        """None if it is writable."""

    def is_in_use(self, error: OSError) -> bool:
        """Whether it failed because another program has the file open."""
        return isinstance(error, InUse)

    def explain(self, error: OSError) -> tuple[str, str] | None:
        """The cause and the remedy, for an error that means something of its own here."""
        return None
