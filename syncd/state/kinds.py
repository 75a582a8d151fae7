"""What each small state file holds. `State`, the large one, is in `sync.py`.

Every command defines these, and a dataclass would take a millisecond each.
"""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct, field

from syncd.model import Kind, Mark, Problem, Role, Scope, Verdict


class Checks(Struct, frozen=True):
    """What is known of a target's proofs."""

    commit: str | None = None
    """The last that it was seen to hold."""
    confirmed: float | None = None
    drilled: float | None = None
    encrypted: bool = False
    """Whether the last drill read a vault."""
    failed: bool = False
    """Stays until a drill passes."""
    error: Problem | None = None
    outdated: str | None = None
    """What it held when a rewritten history was adopted. That may be replaced, though the store has lost it."""


class RemoteHistory(Struct, frozen=True):
    seen: str | None = None
    """The remote's last known head."""
    approved: bool = False
    """Lets the next push go to someone else's repository."""
    stopped: str | None = None
    """The code with which it turned this machine away, for a rewrite or a move. A later failure does not end that."""


class Exposure(Struct, frozen=True):
    """Whether strangers can read a plain destination on a network."""

    readable: bool = False
    """By the last read with no login that got a clear answer."""
    pushed: bool = False
    allowed: bool = False
    """Whether the user has said that it may be public."""

    @property
    def lets_pushes_go(self) -> bool:
        return self.pushed or self.allowed


class Answer(StrEnum):
    READABLE = "readable"
    REFUSED = "refused"
    UNKNOWN = "unknown"
    """There is no address to try, or the answer was neither of those."""
    SILENT = "silent"


class Probed(Struct, frozen=True):
    """The last read with no login."""

    answer: Answer = Answer.UNKNOWN
    time: float = 0
    silent: float = 0
    """While none is answered, when one was last waited for in full."""


class Spelling(Struct, frozen=True):
    place: str
    """The plainest spelling of where it led when it was last used."""
    folder: str
    """The name of the folder of notes about that place."""


class Spellings(Struct, frozen=True):
    known: dict[str, Spelling] = field(default_factory=dict)
    """By each location that has been used, less its password."""


class LastRemote(Struct, frozen=True):
    folder: str = ""
    """The name of the folder of notes about the remote that was last fetched from."""


class Held(Struct, frozen=True):
    commit: str | None = None
    """The last snapshot that a destination gave proof of."""


class Fetched(Struct, frozen=True):
    head: str | None = None
    """A head whose whole history is known to be in the store."""


class Audited(Struct, frozen=True):
    """The object files of a repository that were read back."""

    files: dict[str, str] = field(default_factory=dict)
    commit: str | None = None
    written: list[str] = field(default_factory=list)
    """The packs that this machine has begun to put there since."""


class Refused(Struct, frozen=True):
    versions: dict[str, str] = field(default_factory=dict)
    """Per file that last kept the snapshot from a destination, its blob id."""
    confirmed: float | None = None
    """As in `Checks` at that time. Once the destination is confirmed again, they no longer block it."""


class Statuses(Struct, frozen=True):
    """The machines' verdicts at one destination."""

    machines: list[tuple[str, str, Verdict, float]] = field(default_factory=list)
    """The id, name, verdict and time of each."""
    published: dict[str, str | int] | None = None
    published_at: float = 0


class LastVerdict(Struct, frozen=True):
    verdict: Verdict
    time: float
    commit: str | None = None
    problems: int = 0
    """Not counting destinations that failed."""


class Verdicts(Struct, frozen=True):
    last: LastVerdict | None = None
    days: dict[str, Verdict] = field(default_factory=dict)
    """The last of each recent day, by ISO date."""


class Uncovered(Struct, frozen=True):
    names: dict[str, list[str]] = field(default_factory=dict)
    """For each agent's home, what a backup has named as not covered."""


class RemovedRoots(Struct, frozen=True):
    names: list[str] = field(default_factory=list)


class PluginsInHome(Struct, frozen=True):
    sources: dict[str, str] = field(default_factory=dict)
    """By the path of each plugin's record."""
    mark: Mark | None = None
    """Of the folder that held them. None if their list could not be read."""


class PluginsSeen(Struct, frozen=True):
    """The plugins that this machine had at the last save, by the label of each home."""

    homes: dict[str, PluginsInHome] = field(default_factory=dict)


class ArtifactNames(Struct, frozen=True):
    owners: dict[str, str] = field(default_factory=dict)
    """Per name in a backup folder, a tag of the path that took it."""


class Setting(StrEnum):
    DESTINATION = "destination"
    ROOT = "root"
    GUARD = "guard"
    """A setting that keeps files out of the backup, or unreadable in it."""
    UNKNOWN = "unknown"
    """Whatever a config named of which there is no copy."""


class LostSetting(Struct, frozen=True):
    kind: Setting
    name: str
    value: str
    command: str = ""
    """One that sets it again."""
    is_apart: bool = False
    """For a root: whether it was kept from the shared root that discovery would make of its folder."""
    scope: Scope = Scope.SHARED
    root_kind: Kind = Kind.FILES
    role: Role | None = None


class LostSettings(Struct, frozen=True):
    """What the config named before it was deleted or cut short."""

    lost: list[LostSetting] = field(default_factory=list)


class DaemonRun(Struct, frozen=True):
    """It outlives the daemon, so only the daemon's lock says that it runs."""

    pid: int | None = None
    started: float | None = None
    mode: str | None = None
    error: str | None = None
    spares_local: bool = False
    """Whether it knows to leave the skills of local sources out of the backup."""


class LastRuns(Struct, frozen=True):
    """When each of the daemon's scheduled jobs last ran."""

    backup: float | None = None
    drill: float | None = None
    repack: float | None = None


class Looked(Struct, frozen=True):
    """What a look at a source found, if that is an update or a failure."""

    record: str
    """The id of the source's record at the time."""
    commit: str = ""
    skills: int = 0
    flags: int = 0
    error: str = ""


class SourcesSeen(Struct, frozen=True):
    sources: dict[str, Looked] = field(default_factory=dict)


class Notified(Struct, frozen=True):
    told: dict[str, tuple[float, float | None]] = field(default_factory=dict)
    """Per matter: how long it lingers, and when it went away."""
