import numpy as np
import pytest
from scipy.stats import ttest_rel

from pitviper.bench.significance import Difference, differences

BASELINE, *OTHERS = np.random.default_rng(0).normal([[0], [0.5], [0.9]], 1, (3, 40))


def test_one_comparison_is_a_paired_t_test():
    (found,), expected = differences(BASELINE, OTHERS[:1]), ttest_rel(OTHERS[0], BASELINE)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.mean + found.margin == pytest.approx(expected.confidence_interval().high)


def test_the_stronger_of_two_comparisons_pays_for_both():
    weaker, stronger = (ttest_rel(other, BASELINE).pvalue for other in OTHERS)
    assert [found.p for found in differences(BASELINE, OTHERS)] == pytest.approx([weaker, 2 * stronger])


def test_equal_systems_do_not_differ():
    assert differences(BASELINE, [BASELINE]) == [Difference(0, 0, 1)]
