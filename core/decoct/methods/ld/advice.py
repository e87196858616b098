"""What the pupils' errors say about a set: which rows it lacks, which it can spare, and where responses should go."""

from dataclasses import dataclass

import numpy as np

from decoct.methods.ld.pupils import Exam
from decoct.methods.ld.syllabus import Selection, Syllabus

TINY = 1e-12
INFLUENCE = 0.5  # what one standard deviation of a row's first-order gain adds to its log odds


@dataclass(frozen=True)
class Advice:
    odds: np.ndarray  # the log odds of taking each judge: (n, 1), or with each class as its label (n, classes)
    need: np.ndarray  # (m,) each row's rank, from 0 to 1, by how much it is needed
    shift: np.ndarray  # (m, outputs) for responses, about as long as the pupils' error


def advise(
    syllabus: Syllabus, now: Selection, exam: Exam, judges: np.ndarray, sureness: float, *, small: bool
) -> Advice:
    """A row is needed if the others do not explain its label. In a `small` set its own influence counts too."""
    m, aim, values = len(now.rows), syllabus.aim[judges], syllabus.values(now.targets)
    need, gains = _standard(np.sum([each.surprises() for each in exam.boosters], axis=0)), np.zeros(())
    pull = np.zeros((m + len(judges), values.shape[1]))
    if small or syllabus.task.classes is None:
        pull, toll = exam.influence(syllabus.truth[judges])
    if small:
        need += _standard((pull[:m] * values).sum(1) - toll[:m])
        offered = (pull[m:] * aim).sum(1, keepdims=True) if syllabus.task.classes is None else pull[m:]
        gains = INFLUENCE * _standard(offered - toll[m:, None]).clip(-3, 3)
    # A real row comes with its own label, where a synthetic one takes the label that is wanted.
    own = syllabus.values(syllabus.rows.targets[judges]) if syllabus.pool.real else None
    if syllabus.task.classes is None:
        odds = _response_odds(aim, exam, own) + gains
    else:
        odds = _class_odds(aim, exam.steering, own, sureness, gains)
    shift = _standard(pull[:m]).clip(-3, 3) * ((aim - exam.steering) ** 2).mean(0) ** 0.5
    return Advice(odds, need.argsort().argsort() / m, shift)


def _response_odds(aim: np.ndarray, exam: Exam, own: np.ndarray | None) -> np.ndarray:
    """By squared error."""
    answers = np.array([each for each in (exam.steering, exam.beside) if each is not None])
    errors = ((aim - answers) ** 2).sum((0, 2))[:, None] + TINY
    return np.log(errors) - (0 if own is None else ((own - aim) ** 2).sum(1, keepdims=True) / errors.mean())


def _class_odds(
    aim: np.ndarray, answers: np.ndarray, own: np.ndarray | None, sureness: float, gains: np.ndarray
) -> np.ndarray:
    """Each class gets rows as the pupils give it too little chance, and gets them where the teacher is surest of it.

    Trees learn a doubtful row's label by heart. Between sure rows they answer by degrees, which is what is wanted.
    """
    lacking = (aim**0.5 - answers**0.5).clip(0) ** 2 + TINY
    odds = np.log(lacking) + sureness * np.log(aim + TINY) + gains
    odds = odds if own is None else odds - 1e4 * (1 - own)
    return odds + np.log(lacking.sum(0)) - np.logaddexp.reduce(odds, 0).clip(-5e3)


def _standard(values: np.ndarray) -> np.ndarray:
    return values / (np.std(values) + TINY)
