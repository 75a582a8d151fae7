"""Rare events that are no edit and no cycle, in families. Each returns False if it found nothing to act on."""

from tests.convergence.upsets import (
    config,
    destinations,
    emptying,
    identity,
    joining,
    moves,
    projects,
    replacing,
    state,
)

FAMILIES = {
    "moved roots": (moves.move_and_link, moves.move_and_edit_config, moves.move_and_add, moves.move_unannounced),
    "replaced roots": (replacing.replace_by_copy, replacing.replace_by_empty_folder, replacing.replace_by_old_copy),
    "moved projects": (projects.rename_project, projects.replace_project),
    "changed ids": (identity.switch_system, identity.move_home, identity.clone_home),
    "damaged state": (state.delete_state, state.cut_state, state.garble_state, state.unplug_disk_and_lose_state),
    "damaged config": (config.delete_config, config.cut_config, config.garble_config),
    "emptied files": (emptying.empty_file, emptying.empty_memory),
    "late joiners": (joining.join_with_old_copy, joining.join_with_edited_copy),
    "hung destinations": (destinations.remote_hangs, destinations.folder_hangs),
    "refusals": (
        destinations.remote_refuses_every_push,
        destinations.remote_refuses_a_file,
        destinations.remote_takes_only_small_pushes,
    ),
    "lost files": (destinations.remote_loses_its_newest_files, destinations.folder_loses_its_newest_files),
}
UPSETS = {upset.__name__: upset for family in FAMILIES.values() for upset in family}
