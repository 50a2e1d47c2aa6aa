"""A toolbox's questions, in words and by column name."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.wording import name, predicate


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
            near = get_close_matches(key, {question.column_name for question in self}, 1)
            raise KeyError(
                f"No question asks {key!r}." + "".join(f" Did you mean {close!r}?" for close in near)
            )
        return found


def named(questions: Sequence[Question], columns: Sequence[Column]) -> Questions:
    return Questions(
        NamedQuestion(
            question.column,
            question.cuts,
            question.groups,
            question.missing,
            question.unlisted,
            at,
            columns[question.column].name,
            in_words(columns[question.column], question),
        )
        for at, question in enumerate(questions)
    )
