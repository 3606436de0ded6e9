import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from csijax.scoring import metrics

pairs = st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde")), min_size=1)


@given(pairs)
def test_scores_equal_scikit_learn(pairs):
    true, predicted = map(list, zip(*pairs, strict=True))
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        true, predicted, average="macro", zero_division=0
    )
    assert vars(metrics.scores(true, predicted)) == pytest.approx(
        {
            "macro_f1": f1,
            "macro_precision": precision,
            "macro_recall": recall,
            "accuracy": reference.accuracy_score(true, predicted),
            "count": len(true),
        }
    )


@given(pairs)
def test_class_scores_equal_scikit_learn(pairs):
    true, predicted = map(list, zip(*pairs, strict=True))
    expected = reference.classification_report(true, predicted, output_dict=True, zero_division=0)
    classes, codes = np.unique([true, predicted], return_inverse=True)
    counts = metrics.count_confusions(codes[0], codes[1:], len(classes))[None]
    for name, ours in zip(classes, metrics.mean_class_scores(counts), strict=True):
        assert list(vars(ours).values()) == pytest.approx(list(expected[name].values()))
