"""Finds where a reply names an option, by its letter or by its words.

`marked` rewrites a reply in lower case with each mention as the option's capital letter:
"A gland, so **(B) Pancreas**" becomes "a gland, so B". Rules can then ignore how it was named.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from grounding_meter_env.asks import LETTERS

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2212\u2013\u2014\u3002", "''\"\"---.")
# Pairs of pattern and replacement, applied in order.
_MARKUP = (
    (re.compile(r"\\(?:boxed|fbox)\b|<answer>", re.I), " answer: "),
    (re.compile(r"</answer>|<br ?/?>|\\n(?![a-z])", re.I), "\n"),
    (re.compile(r"\\(?:text|math)[a-z]*|\\[()\[\],; ]|</?(?:b|i|p|em|strong|code)>"), " "),
    (re.compile(r"(?<=\d) ?(?:\*|\\times|\\cdot|x|times) ?(?=\d)"), " × "),
    (re.compile(r"[*`$\"]|(?<!\w)_+|_(?!\w)|__|^[#>]+", re.M), ""),
    (re.compile(r"(?<!\w)'(\w)'(?!\w)"), r"\1"),
    (re.compile(r"[\u0300-\u036f]|(?<=\d),(?=\d{3}\b)"), ""),
    (re.compile(r"[{}_]"), " "),
    (re.compile(r"[^\S\n]+"), " "),
    (re.compile(r" ?\n\s*"), "\n"),
    (re.compile(r" (?=[.,:;)](?!\d))|(?<=\() "), ""),
)

# Words that can follow an option's name ("A is"), but not the article "a" or the like.
_AFTER_A_NAME = (
    r"(?:is|isn't|was|wasn't|or|and|but|because|since|as|to|for|with|it|seems|looks|stands|remains"
    r"|would|should|could|might|must|fits|earlier|before|instead|then|here|after|not|over|vs)\b"
)
_NOT_A_WORD = rf"(?!'\w| (?!{_AFTER_A_NAME})\w)"
_PRONOUN = r"I (?:was|wasn't|would|should|could|might|must|then)\b"
_LABELS = r"(?i:vitamin|hepatitis|type|group|plan|grade|class|series|figure|section|part|°) ?"
_LABELLED = r"(?i:cells?|major|minor|language|programming|vitamins?)\b"
_BEFORE_A_CHOICE = (
    r"(?i:\b(?:is|it's|be|option|choice|answer|with|to|pick|choose|say|or|not|so|its|think|\w+ly))"
)
_UNSPACED = r"\u3040-\u9fff"  # Chinese and Japanese put no space before a letter
_COMMON_WORDS = {"yes", "true", "false", "none", "both", "all", "neither", "one", "right", "same"}

_NOT_MENTIONS = (
    r"(?i:\b(?:confidence|probability|certainty)(?: level| score)?(?::| is| of|) ?[\d./]+)",
    rf"(?<!\w){_LABELS}[A-Z]\b",
    rf"\b[A-Z] {_LABELLED}",
    r"N/A",
)
_LETTER = (
    # In order: a letter in brackets; a capital that is not an English word; "A" and "I" where they
    # cannot be the article or the pronoun; a lower-case letter.
    r"[(\[][A-Za-z][)\]]",
    r"(?:[B-HJ-Z]|(?<=[a-z,] )A(?! [A-Z][a-z]))(?![+#&]|['.-]\w)",
    r"[AI](?![+#&]|[.-]\w)" + _NOT_A_WORD,
    r"[a-z](?=\)|[.:] |,|[.!]?$| (?:because|since|or|here)\b"
    r"| is (?:the )?(?:correct|right|answer))",
)


def plain(text: str) -> str:
    """Without Markdown, LaTeX, JSON's punctuation, accents or runs of space."""
    text = unicodedata.normalize("NFKD", text).translate(_TYPOGRAPHY)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text.strip()


def marked(text: str, options: tuple[str, ...]) -> str:
    """Takes `plain` text."""
    letters = LETTERS[: len(options)]
    pieces, done = [], 0
    for match in _mentions(options).finditer(text):
        letter = _letter_of(match)
        if letter and letter in letters:
            pieces += [text[done : match.start()].lower(), letter]
            done = match.end()
    text = "".join(pieces) + text[done:].lower()
    text = re.sub(r"\b(?:option|choice|letter) (?=[A-Z])", "", text)
    return re.sub(r"([A-Z])(?:,? \(?\1\)?)+", r"\1", text)


def _letter_of(match: re.Match[str]) -> str | None:
    kind, found = match.lastgroup, match[0]
    if kind != "letter":
        return kind and kind[-1]
    if len(found) == 1 and found.islower():
        # More often a variable or a unit than a choice, unless it stands where a choice would.
        before = match.string[max(0, match.start() - 16) : match.start()]
        if not re.search(rf"(?:^|\n|[:.,] ?|{_BEFORE_A_CHOICE} )\Z", before):
            return None
    return found.strip("([])").upper()


@lru_cache(maxsize=1024)
def _mentions(options: tuple[str, ...]) -> re.Pattern[str]:
    """The first alternative to match wins, so "World War II" is never "World War I", and the
    C of the option "Vitamin C" is never a letter."""
    names = {
        letter: plain(option).rstrip(".") for letter, option in zip(LETTERS, options, strict=False)
    }
    longest_first = sorted(names.items(), key=lambda pair: -len(pair[1]))
    folded = Counter(name.casefold() for name in names.values())
    both, alone = [], []
    for letter, name in longest_first:
        if not name:
            continue
        words = _words(name, keep_case=folded[name.casefold()] > 1)
        label = rf"(?:[(\[]?(?i:{letter})[)\].:,]{{1,2}} ?(?:- )?|{letter} (?:- )?)"
        bracketed = rf"{letter} \({words}\)|{words} \([Oo]ption {letter}\)"
        both.append(rf"(?P<both_{letter}>{label}{words}|{bracketed})")
        # If an option's text is itself a letter, read it as a letter, as the prompt asked.
        if name not in names and list(names.values()).count(name) == 1:
            alone.append(rf"(?P<words_{letter}>{words}{_NOT_A_WORD if _is_common(name) else ''})")
    letter = rf"(?P<letter>(?<![&\\^])(?:{'|'.join(_LETTER)})(?!\w))"
    alternatives = "|".join([_PRONOUN, *both, *alone, *_NOT_MENTIONS, letter])
    return re.compile(rf"(?<![^\W{_UNSPACED}])(?<!\w['.-])(?:{alternatives})", re.M)


def _words(name: str, keep_case: bool) -> str:
    bare = name if keep_case else re.sub(r"(?i)^the (?=\w{3})", "", name)
    words = ("" if bare == name else "(?:the )?") + re.escape(bare)
    if not (keep_case or (len(name) <= 2 and name.lower() != "no")):
        words = f"(?i:{words})"
    # Not part of a longer number, a percentage or a sum.
    before = r"(?<!\d[,/:])(?<![.^])(?<![+×÷] )(?<![ (]-)(?<!^-)" if name[0].isdigit() else ""
    after = r"(?![.,/:]\d| ?%| percent| ?[+×÷^] ?\d| [-/] \d+ ?=)" if name[-1].isdigit() else ""
    return rf"{before}{words}(?![\w+#]){after}"


def _is_common(name: str) -> bool:
    """Whether an option's text is also an everyday word, such as "No", "In" or "true"."""
    return name.isalpha() and (len(name) <= 2 or name.lower() in _COMMON_WORDS)
