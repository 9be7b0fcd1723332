"""The `text` group: words, folded and stemmed, so that "Cafés" finds "cafe"."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

import regex
import Stemmer
import xxhash
from anyascii import anyascii

from pitviper.errors import InvalidRequest
from pitviper.features.groups import TextGroup
from pitviper.features.kinds import FULL_SHARE, Words

WORDS = Words()
DEFAULT_LANGUAGE = "english"

# These scripts put no spaces between words, so each letter and each pair of letters is a term.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_TOKEN = regex.compile(
    rf"({_UNSPACED}+)|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+|\p{{Emoji_Presentation}}", regex.VERSION1
)
_PLAIN_WORD = re.compile("[a-z0-9]+")
# Accents, and the optional vowel points of Hebrew and Arabic. In other scripts a mark is part of a letter.
_ACCENTS = regex.compile(r"[\u0300-\u036f\u064b-\u065f\u0670\u0640[\p{Hebrew}&&\p{Mn}]]", regex.VERSION1)
_INVISIBLE = regex.compile(r"\p{DI}")
_POSSESSIVE = regex.compile(r"(?<=\w)['\u2019]s\b")
_LATIN = regex.compile(r"\p{Latin}+")
# Okapi's usual constants. The typical length is fixed, so that a row never depends on its collection.
_SATURATION, _LENGTH_EFFECT, _TYPICAL_WORDS = 1.2, 0.75, 12


def groups(language: str) -> list[TextGroup]:
    vocabulary = Vocabulary(language.lower() or DEFAULT_LANGUAGE)
    return [TextGroup("text", f"1 {vocabulary.language}", WORDS, vocabulary.row, vocabulary.spell)]


class Vocabulary:
    def __init__(self, language: str) -> None:
        if language not in (known := Stemmer.algorithms()):
            raise InvalidRequest(
                f"text has no stemmer for {language!r}; the languages are {', '.join(known)}"
            )
        self.language = language
        self._stemmer, self._lock = Stemmer.Stemmer(language), threading.Lock()
        self._term = lru_cache(1 << 16)(self._uncached_term)

    def row(self, texts: Sequence[str]) -> bytes:
        """Any mention earns half of the full frequency, so matching more words beats repeating one."""
        mentions = Counter(map(self._term, chain.from_iterable(map(words_of, texts))))
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * mentions.total() / _TYPICAL_WORDS)
        return WORDS.row({t: round(FULL_SHARE * (1 + n / (n + damping)) / 2) for t, n in mentions.items()})

    def spell(self, texts: Sequence[str]) -> dict[int, str]:
        return {self._term(word): word for text in texts for word in words_of(text)}

    def _uncached_term(self, word: str) -> int:
        with self._lock:  # A stemmer keeps the word in hand.
            # The English stemmer knows no accents, and the others read endings by them. Stemming again
            # gives one term to a word that is typed with its accents and without.
            stem = word if self.language == "english" else self._stemmer.stemWord(word)
            stem = self._stemmer.stemWord(_unaccented(stem))
        return xxhash.xxh3_64_intdigest(stem.encode())


def words_of(text: str) -> Iterable[str]:
    if text.isascii() and "'" not in text:
        return _PLAIN_WORD.findall(text.lower())
    return _words_in_any_script(text)


def _words_in_any_script(text: str) -> Iterator[str]:
    folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text.replace("™", " "))).casefold()
    for token in _TOKEN.finditer(_POSSESSIVE.sub("", folded)):
        if run := token[1]:
            yield from run
            yield from (run[start : start + 2] for start in range(len(run) - 1))
        else:
            yield token[0]


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    # Letters such as ø and ł have no accent to take off.
    return _LATIN.sub(lambda letters: anyascii(letters[0]).lower(), unicodedata.normalize("NFC", bare))
