"""What a front reads of sources: the updates that wait, and the history of local skills."""

import shutil

import pytest

from syncd import api
from syncd.api import Exact
from tests.support import files_in


def at(machine):
    return {"places": api.Places.find(machine.env)}


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_waiting_update_is_reviewed_as_it_was_fetched_without_its_source(member, team, rewritten):
    offered = team.replace("one", "Third step", "See https://example.com").commit(*["--amend"] * rewritten)
    stamp = api.change_stamp(**at(member))
    assert api.waiting_updates(**at(member)) == api.UpdateResult()
    checked = api.update(check=True, **at(member))
    assert api.change_stamp(**at(member)) != stamp
    team.path.rename(team.path.with_name("away"))
    before = api.change_stamp(**at(member)), files_in(member.store), files_in(member.data / "sources")
    waiting = api.waiting_updates(**at(member))
    assert (api.change_stamp(**at(member)), files_in(member.store), files_in(member.data / "sources")) == before
    assert waiting == checked and (waiting.sources[0].offered, waiting.sources[0].rewritten) == (offered, rewritten)
    assert "url" in [flag.code for each in waiting.updates for flag in each.flags]
    api.update("team", commit=offered, **at(member))
    assert api.waiting_updates(**at(member)) == api.UpdateResult()


def test_a_review_tells_of_an_edit_that_is_not_saved_yet(member, team):
    team.replace("one", "Third step", "Their step").commit()
    assert not api.update(check=True, **at(member)).notes
    path = ".agents/skills/one/SKILL.md"
    member.write(path, member.read(path).replace("Third step", "My step"))
    assert [note.code for note in api.waiting_updates(**at(member)).notes] == ["conflict"]


def test_a_lost_copy_is_named_and_not_fetched_again(member, team):
    team.replace("one", "Third", "Last").commit()
    api.update(check=True, **at(member))
    (member.data / "sources").rename(member.home / "lost")
    (problem,) = api.waiting_updates(**at(member)).problems
    assert (problem.path, problem.remedy) == ("team", "run `syncd update --check`")
    assert not (member.data / "sources").exists()


@pytest.mark.needs("links")
def test_a_local_skill_has_a_path_commits_and_updates_like_any_other(pair, team):
    a = pair[0]
    shutil.rmtree(team.path / "skills")
    team.add("payroll").commit()
    a.call("follow", team.url, "--local", "--yes")
    (path,) = (each.path for each in api.skills(**at(a)).skills if each.name == "payroll")
    assert api.NamedPath("payroll", path) in api.history_filters(**at(a)).skills
    (entry,) = api.log(Exact(path), **at(a))
    assert api.log(Exact(entry.commit), limit=1, **at(a))[0].commit == entry.commit
    assert [each.path for each in api.diff(Exact(entry.commit), **at(a)).files] == [f"{path}/SKILL.md"]
    team.replace("payroll", "Third", "Last").commit()
    api.update(check=True, **at(a))
    assert [each.skill for each in api.waiting_updates(**at(a)).updates] == ["payroll"]
    place = str(a.home / ".agents/syncd-local/skills/payroll")
    assert api.log(place, **at(a)) == [entry]
    with pytest.raises(api.SyncdError, match="was ever saved"):
        api.log(Exact(place), **at(a))
