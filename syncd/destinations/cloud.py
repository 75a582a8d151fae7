"""Tells whether a cloud drive's client copies a folder, by the names that clients use and the marks that they leave."""

from __future__ import annotations

import os
import re
from pathlib import Path

from syncd.hosts.checkouts import names_in
from syncd.system import system

_FOLDERS = {
    "Dropbox": r"Dropbox( \(.+\))?|.+ Dropbox|CloudStorage/Dropbox.*",
    "iCloud Drive": r"Library/Mobile Documents|iCloud ?Drive",
    "OneDrive": r"OneDrive( - .+)?|CloudStorage/OneDrive.*",
    "Google Drive": r"Google ?Drive|My Drive|Shared drives|CloudStorage/GoogleDrive.*",
    "Nextcloud": r"Nextcloud\d*|CloudStorage/Nextcloud.*",
    "a cloud drive": r"Library/CloudStorage",
}
"""Case counts: `nextcloud` is as likely a server's folder, or a user's name."""
_MARKS = {
    "Dropbox": r"\.dropbox\.cache",
    "Google Drive": r"\.tmp\.driveupload|\.shortcut-targets-by-id",
    "Syncthing": r"\.stfolder",
    "Nextcloud": r"\._?sync_[0-9a-f]+\.db|\.nextcloudsync\.log",
}


def cloud_around(path: str | Path) -> str | None:
    """The name of the service."""
    real = Path(system.real_path(path))
    for folder in (real, *real.parents):
        spellings, names = (folder.name, f"{folder.parent.name}/{folder.name}"), names_in(folder)
        for patterns, candidates in ((_MARKS, names), (_FOLDERS, spellings)):
            for service, pattern in patterns.items():
                if any(map(re.compile(pattern).fullmatch, candidates)):
                    return service
        if os.path.isfile(folder / ".dropbox"):  # a folder of that name holds the client's settings, in the home
            return "Dropbox"
    return None
