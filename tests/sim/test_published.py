"""Against other people's figures. No value in Wakeline was fitted to any of them."""

import pytest
from checks import drag_track, fastsim


@pytest.mark.parametrize("case", fastsim.CASES)
def test_the_road_load_is_fastsims(case):
    ours, theirs = fastsim.ours(case), fastsim.THEIRS.loc[case]
    for term in ("aero_mj", "rolling_mj", "grade_mj"):
        assert ours[term] == pytest.approx(theirs[term], rel=0.005)
    assert ours.their_fuel_mj == pytest.approx(theirs.energy_mj, rel=0.005)


def test_the_tractor_trailers_default_drag_meets_the_track_test():
    assert drag_track.against_track("tractor-trailer")["rmse"] <= 1.5
