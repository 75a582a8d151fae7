"""syncd's Python interface: the operations, their results, and `to_json`. See docs/api.md.

The names in `__all__` are promised; the modules that hold them are not. Each is imported at its first use, so that a
command loads only what it runs.
"""

# ruff: noqa: F403

import importlib
from typing import TYPE_CHECKING

_NAMES = {
    "api._actions": "plan_action apply_action Action ActionPlan ActionResult",
    "api._backup": "backup sync verify",
    "api._browsing": "history_filters memory_files change_stamp HistoryFilters NamedPath MemoryFile",
    "api._destinations": "add_destination remove_destination list_destinations DestinationInfo",
    "api._doctor": "doctor DoctorResult PassedCheck",
    "api._history": "log diff show rollback LogEntry CommitInfo ChangedFile FileDiff LoggedConflict ChangeSummary"
    " DiffResult ShowResult RollbackResult",
    "api._holds": "conflicts resolve holds accept accept_all ConflictInfo ResolveResult HoldInfo AcceptResult"
    " ReleasedHold",
    "api._hooks": "install_hooks uninstall_hooks gate_script HooksResult",
    "api._json": "to_json",
    "api._keys": "change_passphrase unlock replace_recovery_key forget_recovery_key KeyResult",
    "api._library": "skills skill_findings share unshare SkillsResult SkillInfo SkillPlace ShareResult ShareStep",
    "api._project_view": "ProjectView ViewedBackup ViewedStatus",
    "api._report": "BackupResult DestinationResult RootInfo ChangedAsset ArrivedAsset",
    "api._roots": (
        "add_root add_project remove_root skip ProjectInfo AddRootResult AddProjectResult RemoveRootResult SkipResult"
    ),
    "api._service": "install_service uninstall_service service_status service_file service_log InstallResult"
    " UninstallResult ServiceStatus DaemonProcess ServiceFile ServiceLog",
    "api._setup": "init restore move export SetupResult ExportResult",
    "api._sources": "follow update unfollow propose list_sources waiting_updates UpdateResult SkillUpdate RiskFlag"
    " SourceReview SourceInfo SourcesResult InstalledSource ProposeResult",
    "api._status": "status retire Status RootSummary ProjectSummary DestinationSummary MachineSummary DaemonSummary"
    " DaySummary MachineInfo RetireResult retire_many RetireManyResult",
    "api._tasks": "start_task finish_task StartTaskResult FinishTaskResult",
    "api._tracing": "search blame forget SearchResult SearchMatch Authorship BlamedLine ForgetResult ForgottenEntry",
    "api._uninstall": "uninstall RemovalResult InstalledPart",
    "api._validate": "validate ValidateResult RepairedFile NotFixed",
    "checks.findings": "Finding Severity HOSTS",
    "errors": "SyncdError",
    "codes": "Code",
    "model": "Problem Verdict Kind Scope Role Depth Exact",
    "places": "Places",
    "progress": "Progress",
}
_MODULE_OF = {name: f"syncd.{module}" for module, names in _NAMES.items() for name in names.split()}

if TYPE_CHECKING:
    from syncd.api._actions import *
    from syncd.api._backup import *
    from syncd.api._browsing import *
    from syncd.api._destinations import *
    from syncd.api._doctor import *
    from syncd.api._history import *
    from syncd.api._holds import *
    from syncd.api._hooks import *
    from syncd.api._json import *
    from syncd.api._keys import *
    from syncd.api._library import *
    from syncd.api._project_view import *
    from syncd.api._report import *
    from syncd.api._roots import *
    from syncd.api._service import *
    from syncd.api._setup import *
    from syncd.api._sources import *
    from syncd.api._status import *
    from syncd.api._tasks import *
    from syncd.api._tracing import *
    from syncd.api._uninstall import *
    from syncd.api._validate import *
    from syncd.checks.findings import *
    from syncd.codes import Code as Code
    from syncd.errors import *
    from syncd.model import *
    from syncd.places import *
    from syncd.progress import *
else:
    globals()["__all__"] = sorted(_MODULE_OF)  # type checkers take a plain assignment for an empty list

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULE_OF[name]), name)

    def __dir__():
        return sorted(_MODULE_OF)
