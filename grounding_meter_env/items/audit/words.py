"""Text as the audit compares it: without case, spacing or punctuation."""

import re
import unicodedata

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han, where each character counts as a word
_WORD = re.compile(
    rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\W{_UNSPACED}]+"
    # Operators count, or 2 + 3 would be a copy of 2 * 3. A hyphen within a word does not.
    r"|[+−*/×÷=<>^%#]|-(?![^\W\d])"
)
_SENTENCE_END = re.compile(r"[.?!:]\s+|\n")


def words(text: str) -> tuple[str, ...]:
    """Text with no word in it, such as an emoji, stands for itself."""
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())) or (text.strip(),)


def names(text: str) -> set[str]:
    """The words that say what a question is about: numbers, and capitals in mid-sentence."""
    return {
        word.casefold()
        for sentence in _SENTENCE_END.split(unicodedata.normalize("NFKC", text))
        for place, word in enumerate(_WORD.findall(sentence))
        if (place and word[0].isupper()) or any(map(str.isdigit, word))
    }
