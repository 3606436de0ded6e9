"""How often the 95% interval of macro F1 holds the true score, on simulated predictions.

python -m benchmarks.interval_coverage

Each simulated person has a skill, the chance of a right answer, and classes that they do worse
and better. The true score is that of 20,000 such people.
"""

import numpy as np
from absl import app, flags
from scipy import special, stats

from csijax.reporting.text_table import text_table
from csijax.scoring.intervals import group_interval
from csijax.scoring.metrics import confusion_metrics

_TRIALS = flags.DEFINE_integer("trials", 2000, "simulated studies for each cell")
_PEOPLE = (2, 3, 4, 6, 10, 30)
_POPULATION = 20_000


def _normal(mean, spread):
    return lambda random: random.normal(mean, spread, _POPULATION)


def _some_fail(random):
    return np.where(random.random(_POPULATION) < 0.1, -0.5, _normal(2.5, 0.3)(random))


# Classes, a person's recordings of each, and the logit of each person's skill.
_WORLDS = {
    "16 classes, people differ": (16, [15], _normal(0.2, 0.5)),
    "5 classes, high scores": (5, [15], _normal(3.0, 0.8)),
    "people alike": (7, [20], _normal(1.5, 0.0)),
    "2 to 40 recordings a class": (6, [2, 5, 10, 40], _normal(1.0, 0.7)),
    "one person in ten fails": (5, [15], _some_fail),
}


def population(classes, repetitions, skill, random):
    """Counts of shape (person, true, predicted)."""
    right = special.expit(skill(random)[:, None] + random.normal(0, 0.7, (_POPULATION, classes)))
    chances = np.where(np.eye(classes), right[..., None], (1 - right[..., None]) / (classes - 1))
    return random.multinomial(random.choice(repetitions, (_POPULATION, 1)), chances)


def coverage(everyone, people, random):
    """The share of studies that hold the truth: with people, then recordings, as the unit."""
    truth = confusion_metrics(everyone.sum(axis=0))["macro_f1"]
    studies = everyone[random.integers(len(everyone), size=(_TRIALS.value, people))]
    low, high = np.transpose([group_interval(study[:, None]).macro_f1 for study in studies])
    scores = confusion_metrics(studies.sum(axis=1))["macro_f1"]
    errors = stats.norm.ppf(0.975) * np.sqrt(scores * (1 - scores) / studies.sum(axis=(1, 2, 3)))
    return np.mean((low <= truth) & (truth <= high)), np.mean(abs(scores - truth) <= errors)


def main(_):
    random = np.random.default_rng(0)
    rows = [["people", *map(str, _PEOPLE)]]
    for name, world in _WORLDS.items():
        everyone = population(*world, random)
        shares = [coverage(everyone, people, random) for people in _PEOPLE]
        rows.append([name, *(f"{ours:.0%} ({naive:.0%})" for ours, naive in shares)])
    print(text_table(rows), "\nIn brackets: an interval that takes recordings as independent.")


if __name__ == "__main__":
    app.run(main)
