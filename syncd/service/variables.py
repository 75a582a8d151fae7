"""Which of the shell's variables a service needs, and which it must never get."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.presets import HOME_VARIABLES
from syncd.places import Places

PLACING = tuple(dict.fromkeys(("SYNCD_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", *HOME_VARIABLES)))
"""They say where syncd's folders and the agents' are, so shell and service must agree on them."""

TRANSPORT = (
    *("SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSH", "GIT_PROXY_COMMAND", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_COUNT"),
    *("GIT_SSL_CAINFO", "SSL_CERT_FILE", "GH_TOKEN", "GITHUB_TOKEN"),
    *(name for proxy in ("https_proxy", "http_proxy", "all_proxy", "no_proxy") for name in (proxy, proxy.upper())),
)
"""They change how git reaches a server. They may hold a password or die with the session, so none is copied unasked."""

FOR_MCP = (
    *PLACING,
    *("XDG_STATE_HOME", "SA_MEMORY_DIR", "MEMORY_DIR", "SKILL_DIR", "SA_BACKUP_ROOT", "BACKUP_ROOT"),
    *(name for name in TRANSPORT if name != "GIT_CONFIG_COUNT" and not name.endswith("_TOKEN")),
    *("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "GIT_CONFIG_NOSYSTEM"),
)
"""What an agent must hand on for a backup to do what the command does. The session's bus leads to git's keychain."""

SYSTEM_PATH = ("/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin")


def carried(places: Places, of_manager: Mapping[str, str], system_path: Iterable[str] = SYSTEM_PATH) -> dict[str, str]:
    env, variables = places.env, {}
    for name in PLACING:
        if env.get(name):
            variables[name] = str(places.expand(env[name]))
        elif of_manager.get(name):  # or the service would work in other folders than this shell
            variables[name] = ""
    folders = (*env.get("PATH", "").split(os.pathsep), *system_path)
    usable = (folder for folder in folders if os.path.isabs(folder) and folder.isprintable() and os.path.isdir(folder))
    return variables | {"PATH": os.pathsep.join(dict.fromkeys(usable))}


def asked_for(places: Places, names: Iterable[str]) -> dict[str, str]:
    variables = {}
    for name in names:
        if is_passphrase(name):
            remedy = "the service needs none once `syncd key unlock` has run on this machine"
            raise SyncdError(
                Code.PASSPHRASE_IN_SERVICE, "a passphrase is never written into the service's file", remedy
            )
        if not (name.isascii() and name.isidentifier() and name in places.env):
            shown = name.partition("=")[0]
            raise SyncdError(
                Code.NO_SUCH_VARIABLE, f"--env takes the name of a variable that is set: {shown}", "export it"
            )
        variables[name] = places.env[name]
    return variables


def is_passphrase(name: str) -> bool:
    return name.startswith("SYNCD_") and "PASSPHRASE" in name
