"""Planning is pure, so nothing here has a disk."""

import pytest

from syncd.files.observation import Missing, NoOpinion, Reason
from syncd.state.sync import Doubt
from syncd.sync.holds import HoldKind, Release
from tests.support import skill
from tests.sync.desk import ROOTS, Desk, held

NOTE = "memory/MEMORY.md"
ONE, TWO, THREE = "# Memory\n- alpha\n", "# Memory\n- alpha\n- beta\n", "# Memory\n- alpha\n- beta\n- gamma\n"


def notes(count):
    return {f"memory/{number}.md": f"- note {number}\n" for number in range(count)}


def skills(count, folder="skills"):
    return {f"{folder}/s{number}/SKILL.md": skill(f"s{number}") for number in range(count)}


def without(files, *paths):
    return {path: text for path, text in files.items() if path not in paths}


def test_an_idle_disk_plans_nothing():
    desk = Desk(notes(3))
    main, plan = desk.main, desk.plan(notes(3))
    assert (plan.tree, plan.saves, plan.writes, plan.objects, plan.holds) == (main, {}, {}, {}, [])


def test_an_edit_here_and_one_there_are_merged_and_written():
    desk = Desk({NOTE: ONE}, {NOTE: TWO}, base={NOTE: ONE})
    plan = desk.plan({NOTE: ONE + "- mine\n"})
    assert desk.saved() == desk.written(plan) == {NOTE: TWO + "- mine\n"}


@pytest.mark.parametrize("reason", [reason for reason in Reason if reason.is_fault or reason.drops])
def test_no_opinion_leaves_main_the_base_and_the_disk_alone_and_is_named(reason):
    desk = Desk({NOTE: ONE}, {NOTE: TWO}, base={NOTE: ONE})
    base, plan = desk.state.base, desk.plan({}, no_opinion={NOTE: NoOpinion(reason)})
    assert (desk.saved(), desk.state.base, plan.writes) == ({NOTE: TWO}, base, {})
    assert [problem.path for problem in plan.findings.problems] == desk.state.unsettled == [NOTE]


def test_a_saved_folder_that_is_now_passed_over_is_dropped_until_it_is_given_up():
    files, foreign = {"files/env/a.txt": "a"}, {"files/env": NoOpinion(Reason.FOREIGN)}
    desk = Desk(files)
    assert [problem.code for problem in desk.plan({}, no_opinion=foreign).findings.problems] == ["dropped"]
    desk.plan({}, no_opinion=foreign, release=Release("files/env"))
    assert not desk.plan({}, no_opinion=foreign).findings.problems
    desk.plan(files)
    assert desk.plan({}, no_opinion=foreign).findings.problems
    assert desk.saved() == files


def test_what_the_user_ignores_or_was_never_saved_is_passed_over_in_silence():
    desk = Desk({NOTE: ONE})
    plan = desk.plan({}, no_opinion={NOTE: NoOpinion(Reason.LEFT_OUT), "files/env": NoOpinion(Reason.FOREIGN)})
    assert (plan.findings.problems, plan.findings.notes, desk.saved()) == ([], [], {NOTE: ONE})


def test_a_missing_root_is_held_until_it_is_named():
    desk, missing = Desk(notes(2)), (Missing(ROOTS["memory"]),)
    assert held(desk.plan({}, missing=missing, release=Release(everything=True))) == {("root-missing", "memory")}
    assert desk.saved() == notes(2)
    desk.plan({}, missing=missing, release=Release("memory"))
    assert desk.saved() == {}


@pytest.mark.parametrize("nothing", ["", "\n", "\0" * 500])
def test_emptied_files_count_like_deletions(nothing):
    desk = Desk(notes(12))
    assert len(held(desk.plan(dict.fromkeys(notes(12), nothing)))) == 12
    assert desk.saved() == notes(12)


def test_files_that_are_emptied_one_by_one_add_up_with_deletions():
    desk, disk = Desk(notes(6)), notes(6)
    disk["memory/0.md"] = ""
    assert not desk.plan(disk).holds
    del disk["memory/1.md"]
    assert not desk.plan(disk).holds
    assert held(desk.plan(disk | {"memory/2.md": ""})) == {("deletions-held", "memory/2.md")}


@pytest.mark.parametrize("place", ["skills/.archive", "files"])
def test_skills_moved_where_no_agent_loads_them_are_saved_there_and_held_here(place):
    desk, disk = Desk(skills(20)), without(skills(20), *skills(15)) | skills(15, place)
    for _ in range(2):
        assert len(held(desk.plan(disk))) == 15
        assert desk.saved() == skills(20) | skills(15, place)


def test_skills_moved_into_a_group_are_no_loss():
    desk = Desk(skills(20))
    assert not desk.plan(skills(20, "skills/group")).holds
    assert desk.saved() == skills(20, "skills/group")


def test_many_links_that_lead_nowhere_are_held_and_one_is_a_note():
    def plan_with(count, **options):
        links = [f"skills/s{number}" for number in range(count)]
        why = dict.fromkeys(links, NoOpinion(Reason.DANGLING_LINK))
        return desk.plan(skills(6), no_opinion=why, dangling=dict.fromkeys(links), **options)

    desk = Desk(skills(6))
    plan = plan_with(1, release=Release(everything=True))
    assert not plan.holds and [note.code for note in plan.findings.notes] == ["dangling-link"]
    assert len(held(plan_with(4))) == 4 and desk.saved() == skills(6)
    plan_with(4, release=Release(everything=True))
    assert desk.saved() == without(skills(6), *skills(4))


def test_a_deletion_waits_for_as_long_as_the_other_half_of_its_rename_cannot_be_saved():
    desk, disk = Desk(notes(9)), without(notes(9), "memory/0.md")
    unreadable = {"memory/new.md": NoOpinion(Reason.UNREADABLE)}
    assert held(desk.plan(disk, no_opinion=unreadable)) == {("deletions-held", "memory/0.md")}
    disk = without(disk, "memory/1.md")
    assert held(desk.plan(disk, no_opinion=unreadable)) == {("deletions-held", "memory/0.md")}
    disk["memory/new.md"] = "- note 0\n"
    assert not desk.plan(disk).holds
    assert desk.saved() == disk


def test_emptied_files_that_no_brake_has_seen_are_held_on_the_way_in():
    desk = Desk(notes(12), dict.fromkeys(notes(12), ""), base=notes(12), unbraked=list(notes(12)))
    for _ in range(2):
        plan = desk.plan(notes(12))
        assert not plan.writes and {hold.kind for hold in plan.holds} == {HoldKind.INCOMING}


def test_a_restore_puts_back_a_small_loss_instead_of_saving_it():
    desk = Desk(notes(9))
    plan = desk.plan(without(notes(9), "memory/0.md") | {"memory/1.md": ""}, release=Release(restoring=True))
    assert (desk.saved(), desk.written(plan)) == (notes(9), notes(2))


def test_a_rewrite_of_a_skill_from_a_stale_copy_is_a_conflict():
    path, before, after = "skills/s/SKILL.md", skill("s", "1. Build.\n"), skill("s", "1. Build.\n2. Run the linter.\n")
    desk = Desk({path: after})
    desk.state.arrivals[path] = [desk.entry(before).sha, desk.entry(after).sha]
    desk.plan({path: before + "\nMind the cache.\n"})
    assert desk.set_aside() == {path: after}


@pytest.mark.parametrize("doubt", Doubt)
def test_under_any_doubt_an_edit_stays_and_nothing_is_set_aside(doubt):
    desk = Desk({NOTE: ONE}, {NOTE: TWO}, doubts={"memory": doubt})
    plan = desk.plan({NOTE: THREE})
    assert (desk.saved(), desk.set_aside(), plan.writes, desk.state.doubts) == ({NOTE: THREE}, {}, {}, {})


@pytest.mark.parametrize("doubt", sorted(set(Doubt) - {Doubt.RESUMED}))
def test_under_doubt_an_older_version_neither_leaves_the_disk_nor_wins_in_silence(doubt):
    desk = Desk({NOTE: ONE}, {NOTE: TWO}, doubts={"memory": doubt})
    plan = desk.plan({NOTE: ONE})
    assert not plan.writes
    if doubt.holds_old_copies:
        assert (held(plan), desk.saved()) == ({("old-copy-held", NOTE)}, {NOTE: TWO})
    else:
        assert (desk.saved(), desk.set_aside()) == ({NOTE: ONE}, {NOTE: TWO})


@pytest.mark.parametrize("doubt", sorted(set(Doubt) - {Doubt.COPIED}))
def test_under_doubt_one_absent_file_arrives_or_is_held(doubt):
    desk = Desk(notes(9), doubts={"memory": doubt})
    plan = desk.plan(without(notes(9), "memory/0.md"))
    assert desk.saved() == notes(9)
    assert (desk.written(plan), bool(plan.holds)) == ((notes(1), False) if doubt.absent_arrives else ({}, True))


def test_a_doubt_lasts_while_a_copy_is_under_way():
    desk = Desk(notes(2), notes(2) | {NOTE: ONE}, notes(1) | {NOTE: TWO}, doubts={"memory": Doubt.REPLACED})
    desk.plan(notes(1))
    assert held(desk.plan(notes(2) | {NOTE: ONE})) == {("old-copy-held", NOTE), ("old-copy-held", "memory/1.md")}


def test_undoing_the_hold_of_an_edited_old_copy_keeps_the_edit():
    desk = Desk({NOTE: ONE}, {NOTE: TWO}, doubts={"memory": Doubt.REPLACED})
    (hold,) = desk.plan({NOTE: ONE + "- mine\n"}).holds
    desk.state.base = desk.trees.edit(desk.state.base, hold.undo)
    assert desk.written(desk.plan({NOTE: ONE + "- mine\n"})) == {NOTE: TWO + "- mine\n"}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_late_joiner_keeps_its_line_and_brings_back_none(end):
    desk = Desk({NOTE: THREE}, {NOTE: ONE + "- gamma\n"}, base={}, joining=["memory", "skills"])
    desk.plan({NOTE: (THREE + "- mine\n").replace("\n", end)})
    assert desk.saved()[NOTE].split() == (ONE + "- gamma\n- mine\n").split()


def test_a_line_that_a_late_joiner_lacks_is_no_deletion():
    desk = Desk({NOTE: THREE}, base={}, joining=["memory", "skills"])
    desk.plan({NOTE: TWO + "- mine\n"})
    assert set(desk.saved()[NOTE].splitlines()) == {*THREE.splitlines(), "- mine"}


def test_a_late_joiners_copy_of_a_deleted_skill_goes_unless_it_was_edited():
    desk = Desk(skills(9), without(skills(9), *skills(2)), base={}, joining=["memory", "skills"])
    edited = {"skills/s1/SKILL.md": skill("s1", "Mine.\n")}
    plan = desk.plan(skills(9) | edited)
    assert desk.written(plan) == {"skills/s0/SKILL.md": None}
    assert desk.saved() == without(skills(9), *skills(1)) | edited
    assert [note.code for note in plan.remarks] == ["stays-deleted"]


def test_a_late_joiner_does_not_lose_a_whole_root_unasked():
    desk = Desk(notes(2) | skills(1), skills(1), base={}, joining=["memory", "skills"])
    plan = desk.plan(notes(2) | skills(1))
    assert not plan.writes and {hold.kind for hold in plan.holds} == {HoldKind.INCOMING}


def test_a_machines_own_older_commit_never_replaces_its_newest_edit():
    desk = Desk({NOTE: ONE}, {NOTE: TWO}, base={}, by="here", joining=["memory"])
    assert not desk.plan({NOTE: ONE}).writes
    assert (desk.saved(), desk.set_aside()) == ({NOTE: ONE}, {NOTE: TWO})
