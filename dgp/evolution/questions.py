"""A toolbox's questions, in words and by column name."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import starmap
from typing import Any

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.wording import hint, name, predicate


def in_words(column: Column, question: Question) -> str:
    """A yes/no question is what sends a row down its second branch. Any other lists its branches."""
    said = [predicate(column, question, [branch]) or "is missing" for branch in range(question.n_branches)]
    return f"{name(column.name)} {said[1] if len(said) == 2 else ' | '.join(said)}"


@dataclass(frozen=True, eq=False, repr=False)
class NamedQuestion(Question):
    """`position` is the gene that asks it."""

    position: int = 0
    column_name: str = ""
    text: str = ""

    def __repr__(self) -> str:
        return self.text


class Questions(tuple[NamedQuestion, ...]):
    """By a gene, that question; by a column's name, all of that column's, from the lowest cut."""

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if not (found := tuple(question for question in self if question.column_name == key)):
            raise KeyError(
                f"No question asks {key!r}.{hint(key, {question.column_name for question in self})}"
            )
        return found


def named(questions: Sequence[Question], columns: Sequence[Column]) -> Questions:
    def with_name(position: int, question: Question) -> NamedQuestion:
        column = columns[question.column]
        return NamedQuestion(*astuple(question), position, column.name, in_words(column, question))  # type: ignore[call-arg]

    return Questions(starmap(with_name, enumerate(questions)))
