import pytest

from foodsat_ground.passes import phases
from foodsat_ground.passes.phases import phase, slow_phases_shown
from tests.spacecraft import POWER, TOWNS, plan_for, spacecraft


@pytest.fixture
def all_slow(monkeypatch):
    monkeypatch.setattr(phases, "QUIET_S", 0)


def test_a_quick_phase_shows_no_bar(capsys):
    with slow_phases_shown():
        assert list(phase("abc", "Spelling")) == ["a", "b", "c"]
    assert capsys.readouterr().err == ""


def test_only_the_outermost_slow_phase_shows_a_bar_and_only_on_request(all_slow, capsys):
    def pairs():
        return [one + two for one in phase("ab", "Outer") for two in phase("cd", "Inner")]

    with slow_phases_shown():
        assert pairs() == ["ac", "ad", "bc", "bd"]
    said = capsys.readouterr().err
    assert "Outer" in said and "Inner" not in said
    assert len(pairs()) == 4 and capsys.readouterr().err == ""


def test_bar_of_a_search_that_ends_early_is_filled(all_slow, capsys):
    with slow_phases_shown():
        for number in phase(range(100), "Searching", may_end_early=True):
            if number == 3:
                break
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("need", "cloud", "shown"),
    [
        (True, True, ["Laying the map", "Drawing clouds", "Sharing out", "Planning passes", "chances"]),
        (None, False, ["Scheduling targets", "Writing policies"]),
    ],
)
def test_each_slow_phase_of_a_plan_shows_its_progress(all_slow, capsys, tmp_path, need, cloud, shown):
    plan_for(tmp_path, spacecraft(power=POWER), need, TOWNS, cloud=cloud, products=True)
    said = capsys.readouterr().err
    assert [
        each for each in ["Following satellites", *shown, "Flying the schedule"] if each not in said
    ] == []
