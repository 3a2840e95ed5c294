"""From the evidence to the figures that an assessment states."""

import pytest
from logs import log_of

from regorl.assessment.baseline import baseline
from regorl.assessment.gain import Evidence
from regorl.assessment.result import Estimate
from regorl.assessment.verdict import assessment_of
from regorl.memory.rewards import RewardClasses
from regorl.memory.words import Words


@pytest.mark.parametrize(
    ("estimated", "stated"),
    [((0.5, 0.2, 0.8), (0.5, 0.2, 0.8)), ((0.9, 0.6, 1.2), (0.9, 0.6, 1)), ((3, 2.5, 3.5), (1, 0.5, 1))],
)
def test_no_return_is_beyond_the_range_of_the_rewards(estimated, stated):
    """Two steps pay 0 or 1 each, and the log earns 1, so no policy gains more than 1."""
    log = log_of([[("o", "a", 0), ("o", "b", 1)]] * 20)
    logged, words = baseline(log, log.batches[0], 2, 1.0, 0.05), Words(log.vocabulary, RewardClasses())
    found = assessment_of(Evidence(Estimate(*estimated), 0.1), logged, words, log.episodes, 0.05)
    assert (found.gain, found.gain_lower, found.gain_upper) == pytest.approx(stated)
    assert found.value <= found.upper <= 2
