import numpy as np
import pytest

from wakeline.surrogates.features import platoon_features
from wakeline.surrogates.pushing import fit_per_push


def fitted(gaps_lengths, per_push, noise):
    features = np.concatenate([platoon_features(gaps) for gaps in gaps_lengths])
    ratios = (1 - 0.4 * features[:, 0]) * (1 - 0.3 * features[:, 1] ** 2) * (1 + per_push * features[:, 4])
    return fit_per_push(features, ratios * np.random.default_rng(1).normal(1, noise, len(ratios)))


@pytest.mark.parametrize("per_push", [0, -0.04])
def test_the_effect_of_a_second_follower_is_found(per_push):
    gaps_lengths = 0.2 * 20 ** np.random.default_rng(0).random((60, 2))
    assert fitted(gaps_lengths, per_push, 0.001) == pytest.approx(per_push, abs=0.004)


@pytest.mark.parametrize("cases", [5, 12, 40])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_equal_gaps_cannot_show_it_and_so_make_none_up(cases, noise):
    gaps_lengths = np.geomspace(0.2, 5, cases)[:, None].repeat(2, axis=1)
    assert abs(fitted(gaps_lengths, 0, noise)) < 0.005
