"""The sentences around a claim. The two splits share none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    plain: tuple[str, ...]
    firsthand: tuple[str, ...]
    copied: tuple[str, ...]
    dated: tuple[str, ...]
    corrected: tuple[str, ...]
    reliable: tuple[str, ...]
    unreliable: tuple[str, ...]


WORDINGS = {
    "train": Wording(
        plain=(
            "according to {source}, {clause}.",
            "{source} states that {clause}.",
            "an entry in {source} says that {clause}.",
            "readers of {source} are told that {clause}.",
        ),
        firsthand=(
            "{source} has itself verified that {clause}.",
            "{source}, from its own research, says that {clause}.",
            "{source} found independently that {clause}.",
        ),
        copied=(
            "{source}, copying {origin}, says that {clause}.",
            "{source} only repeats the claim of {origin} that {clause}.",
            "{source}, quoting {origin}, writes that {clause}.",
        ),
        dated=(
            "in {year}, {source} wrote that {clause}.",
            "{source} said in {year} that {clause}.",
            "the {year} edition of {source} says that {clause}.",
        ),
        corrected=(
            "in {year}, {source} printed a correction: {clause}.",
            "in {year}, {source} admitted an error and said that {clause}.",
            "a corrected {year} edition of {source} says that {clause}.",
        ),
        reliable=(
            "an audit found {source} to be accurate.",
            "{source} has proved reliable.",
            "fact-checkers trust {source}.",
        ),
        unreliable=(
            "an audit found {source} to be full of errors.",
            "{source} has been caught inventing facts.",
            "fact-checkers warn against {source}.",
        ),
    ),
    "test": Wording(
        plain=(
            "{source} reports that {clause}.",
            "a page of {source} notes that {clause}.",
        ),
        firsthand=(
            "after an inquiry of its own, {source} reports that {clause}.",
            "{source} confirmed at first hand that {clause}.",
        ),
        copied=(
            "reprinting {origin}, {source} reports that {clause}.",
            "{source} relies on {origin} for the claim that {clause}.",
        ),
        dated=(
            "a {year} article in {source} reports that {clause}.",
            "{source} reported in {year} that {clause}.",
        ),
        corrected=(
            "a {year} erratum in {source} says that {clause}.",
            "{source}, retracting an older claim, reported in {year} that {clause}.",
        ),
        reliable=(
            "{source} has a long record of getting things right.",
            "an outside review rated {source} as dependable.",
        ),
        unreliable=(
            "{source} has a long record of false reports.",
            "an outside review showed that {source} makes things up.",
        ),
    ),
}
