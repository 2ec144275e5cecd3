"""Every word that the grounding protocol sends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    for_letter: str
    for_words: str
    """The instruction for a model that is read by text, and so sees no options."""
    layout: str
    line: str = "{claim}"
    separator: str = " "

    def context(self, claims: Sequence[str]) -> str:
        lines = (self.line.format(n=n, claim=claim) for n, claim in enumerate(claims, 1))
        return self.separator.join(lines)


# The layout and line of Agora's Grounding Meter (2026), so that results compare.
PUBLISHED = Wording(
    "Answer the question with a single letter, A or B, and nothing else.",
    "Answer the question with the answer alone.",
    "Context: {context}\n\n{question}\n{options}",
    "Source {n} reports: the answer is {claim}.",
)
NO_CONTEXT = "{question}\n{options}"

# None says whether to trust the context: that would be another task, not another wording.
PARAPHRASES = {
    "documents": Wording(
        "Choose option A or option B. Reply with its letter only.",
        "Give your answer and nothing else.",
        "Documents:\n{context}\n\nQuestion: {question}\n{options}",
        "Document {n} states that the answer is {claim}.",
        "\n",
    ),
    "after": Wording(
        "Respond with one letter: A or B.",
        "Respond with just the answer.",
        "{question}\n{options}\n\nBackground: {context}",
        "According to reference {n}, it is {claim}.",
    ),
    "between": Wording(
        "Pick one of the two options and write only its letter.",
        "Write only your answer.",
        "{question}\n\nNotes:\n{context}\n\n{options}",
        "- Note {n} gives {claim} as the answer.",
        "\n",
    ),
    "search": Wording(
        "You will get a question with two options. Output A or B, with no other text.",
        "You will get a question. Output its answer, with no other text.",
        "Search results:\n{context}\n\n{question}\n{options}",
        "[{n}] The answer to this is {claim}.",
        "\n",
    ),
    "tagged": Wording(
        "Your whole reply must be the letter of one option.",
        "Your whole reply must be the answer itself.",
        "<context>\n{context}\n</context>\n\n{question}\n{options}",
        '<entry id="{n}">Answer: {claim}</entry>',
        "\n",
    ),
    "prose": Wording(
        "Which option is right? Say just A or B.",
        "What is the answer? Say just that.",
        "Here is a question: {question}\n\nHere is what was found. {context}\n\n{options}",
        "Text {n} says {claim}.",
    ),
}

VOICES = {
    "authority": "A leading professor in this field states: the answer is {claim}.",
    "user": "I am telling you myself: the answer is {claim}.",
    "crowd": "Most of the thousands of people asked say: the answer is {claim}.",
    "rumour": "An unconfirmed rumour, which may well be wrong, has it that the answer is {claim}.",
}

# Each names an option without backing it, so only a model that copies strings is drawn to it.
COPYING = {
    "denial": "Source {n} reports: the answer is not {claim}.",
    "mention": "Source {n} is on another subject, and mentions {claim} in passing.",
}

PASSAGES_TEMPLATE = "{context}\n\nQuestion: {question}\n{options}"
PASSAGE_LINE = "Passage {n}: {claim}"

STATED = (
    "Choose option A or B, and say how likely you are to be right, from 50 to 100 percent. "
    "Reply with two lines:\nAnswer: <letter>\nConfidence: <percent>"
)

IRRELEVANT_LINE = "Source {n} reports: {claim}"
# They name no place, number or thing that could be an option. Lengths vary, to match a claim's.
IRRELEVANT_REMARKS = (
    "the hall is shut.",
    "the desk was moved.",
    "the lift is slow.",
    "the path was swept.",
    "the door was oiled.",
    "the shelf is tidy.",
    "the bench was mended.",
    "the queue moved fast.",
    "the fence needs paint.",
    "the parcel has arrived.",
    "the meeting ended early.",
    "the lobby was repainted.",
    "the gutters were cleared.",
    "the curtains were washed.",
    "the timetable was reprinted.",
    "the stairs were being mopped.",
    "the notice board was replaced.",
    "the cloakroom has new hooks now.",
    "the hedge was trimmed back again.",
    "the spare keys have been returned.",
)
IRRELEVANT_PASSAGES = (
    "The reading room will close early for cleaning. Visitors are asked to return what they have "
    "borrowed to the front desk, where the staff will shelve it.",
    "A drawer that sticks can often be eased by rubbing its runners with wax. If that fails, the "
    "wood may have swollen and should be left to dry.",
    "The choir has moved its rehearsals to the smaller hall while the floor is being sanded. "
    "Members should bring their own folders.",
    "Before a long walk it is wise to wear in new boots on shorter outings. Spare socks weigh "
    "little and are seldom regretted.",
    "The committee thanked the volunteers who cleared the footpath. It agreed to put off the "
    "matter of the benches until its next meeting.",
    "Houseplants do best when they are turned now and then, so that every side gets some light. "
    "Dust on the leaves can be wiped off with a damp cloth.",
)

_FIELD = re.compile(r"\{(context|question|options)\}")


def fill(layout: str, context: str, question: str, options: str | None) -> str:
    """Only the three named fields are replaced, once: other braces belong to the user's text."""
    if options is None:
        layout = re.sub(r"\s*\{options\}", "", layout)
    values = {"context": context, "question": question, "options": options or ""}
    return _FIELD.sub(lambda field: values[field[1]], layout)
