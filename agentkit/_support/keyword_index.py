"""Keyword search: SQLite's FTS5 finds the texts that hold a term, and BM25 ranks them.

FTS5 can rank too, but it counts over the whole table, where one user's notes would reorder
another's. It also scores every match, which is slow for a word such as "the".

A word with a digit must match whole. Forms that differ within their first three letters, such as
Finnish "katu" and "kadulla", are missed. A search reads whole and rare words first, and gives a
full score to the best `k` + 100 matches. A tie goes to the higher id.
"""

import heapq
import math
import re
import sqlite3
import unicodedata
from collections import Counter
from functools import lru_cache

# Stored terms come from `words` and `terms`, so a change to either needs a new format version.
TABLES = [
    """CREATE TABLE owners (id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL,
        last_id DEFAULT 0, texts DEFAULT 0, words DEFAULT 0)""",
    "CREATE TABLE texts (key INTEGER PRIMARY KEY, words TEXT NOT NULL)",
    "CREATE TABLE terms (term TEXT PRIMARY KEY, texts INTEGER NOT NULL) WITHOUT ROWID",
    """CREATE VIRTUAL TABLE postings USING fts5(terms, content='', detail=none, columnsize=0,
        tokenize="ascii tokenchars '<>'")""",
]
IDS_PER_OWNER = 2**32
MAX_QUERY_WORDS = 300
MAX_POSTINGS = 20_000  # matches that one search reads, however large the index is
SHORTLIST = 100  # texts that get a full score, beyond those asked for

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, where spaces do not mark off each word.
UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U000323af]+)"
)
# Accents, Hebrew and Arabic vowel signs, and invisible marks: people type a word without them.
OPTIONAL = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\u00ad\u200d\ufe0f]")


def words(text: str) -> list[str]:
    """Split a text into words without case or accents. Chinese becomes pairs of characters."""
    plain = OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    spaced = "".join(map(_spaced, unicodedata.normalize("NFC", plain)))
    found = []
    for word in UNSPACED.sub(r" \1 ", spaced).split():
        if UNSPACED.match(word):
            found += [word[start : start + 2] for start in range(len(word))]
        else:
            found.append(word[:64])
    return found


@lru_cache(maxsize=10_000)
def _spaced(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LMN":  # a letter, a mark or a number
        return character.replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
    return f" {character} " if category == "So" else " "  # an emoji is a word


def terms(word: str) -> list[str]:
    """A word, and its beginnings: "<refunds>", "<refun", "<refu", "<ref".

    Two forms of a word share some of these, in any language that inflects with endings.
    """
    whole = f"<{word}>"
    if UNSPACED.match(word):
        return [whole, whole, f"<{word[0]}", f"<{word[0]}"]
    if len(word) < 3 or any(map(str.isdigit, word)):  # order 4567 is not a form of order 456
        return [whole] * 4
    return [whole, f"<{word[:5]}", f"<{word[:4]}", f"<{word[:3]}"]


def rarity(matches: int, texts: int) -> float:
    """BM25's weight for a term that `matches` of all the `texts` hold."""
    return math.log(1 + (texts - matches + 0.5) / (matches + 0.5))


def bm25(text: str, weights: dict[str, float], relative_length: float) -> float:
    """Add up the weights of the terms in a text. A repeat adds less, and so does a long text."""
    damping = 1.2 * (0.25 + 0.75 * relative_length)
    counts = zip(weights.values(), map(text.count, weights), strict=True)
    return sum(weight * count / (count + damping) for weight, count in counts if count)


class Index:
    """One owner's texts, in a database that has `TABLES`. The caller commits.

    Each stored term starts with its owner's number, so a search never reads another's entries.
    """

    def __init__(self, database: sqlite3.Connection, owner: str) -> None:
        self._sql, self._sql_many, self._name = database.execute, database.executemany, owner
        row = self._sql("SELECT id FROM owners WHERE name = ?", [owner]).fetchone()
        self._owner: int = row[0] if row else 0  # 0 owns nothing

    def key(self, text_id: int) -> int:
        """Each owner counts ids from 1. A key is unique among all owners."""
        return self._owner * IDS_PER_OWNER + text_id

    def add(self, text: str, text_id: int | None = None) -> int:
        """Index a text, and return its id: by default one that this owner has never had."""
        if not self._owner:
            added = self._sql("INSERT INTO owners (name) VALUES (?)", [self._name])
            self._owner = added.lastrowid or 0
        if text_id is None:
            self._sql("UPDATE owners SET last_id = last_id + 1 WHERE id = ?", [self._owner])
            last = self._sql("SELECT last_id FROM owners WHERE id = ?", [self._owner])
            text_id = int(last.fetchone()[0])
        found, key = words(text), self.key(text_id)
        self._sql("INSERT INTO texts VALUES (?, ?)", [key, "".join(f"<{w}>" for w in found)])
        held = self._tally(found, 1)
        self._sql("INSERT INTO postings (rowid, terms) VALUES (?, ?)", [key, held])
        return text_id

    @property
    def key_range(self) -> list[int]:
        """The first and the last key that this owner can have."""
        return [self.key(1), self.key(IDS_PER_OWNER - 1)]

    def remove(self, text_id: int) -> None:
        key = self.key(text_id)
        [stored] = self._sql("SELECT words FROM texts WHERE key = ?", [key]).fetchone()
        held = self._tally(re.findall("<(.*?)>", stored), -1)
        self._sql_many("DELETE FROM terms WHERE term = ? AND texts = 0", zip(held.split()))
        self._remove_between([key, key])

    def remove_owner(self) -> None:
        """Remove all their texts, and their name."""
        self._remove_between(self.key_range)
        self._sql("DELETE FROM terms WHERE term GLOB ?", [f"{self._owner}<*"])
        self._sql("DELETE FROM owners WHERE id = ?", [self._owner])

    def _remove_between(self, keys: list[int]) -> None:
        texts = self._sql("SELECT * FROM texts WHERE key BETWEEN ? AND ?", keys)
        held = ((key, " ".join(self._terms(re.findall("<(.*?)>", text)))) for key, text in texts)
        self._sql_many(
            "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)", held
        )
        self._sql("DELETE FROM texts WHERE key BETWEEN ? AND ?", keys)
        # FTS5 only marks the terms as deleted. Merging its parts is what drops them.
        self._sql("INSERT INTO postings (postings) VALUES ('optimize')")

    def search(self, query: str, k: int) -> list[int]:
        """The ids of the `k` best texts, best first. Of two equals, the later id comes first."""
        if not isinstance(query, str):
            raise TypeError(f"A query is text, not {type(query).__name__}.")
        if k < 0:
            raise ValueError("k is the number of results, so it cannot be negative.")
        asked = [terms(word) for word in list(dict.fromkeys(words(query)))[:MAX_QUERY_WORDS]]
        repeats = Counter(term for forms in asked for term in forms)
        matches = {term: count for term in repeats if (count := self._document_frequency(term))}
        if not matches:
            return []
        totals = self._sql("SELECT texts, words FROM owners WHERE id = ?", [self._owner])
        texts, all_words = totals.fetchone()
        weights = {term: repeats[term] * rarity(count, texts) for term, count in matches.items()}

        def score(key: int) -> tuple[float, int]:
            [text] = self._sql("SELECT words FROM texts WHERE key = ?", [key]).fetchone()
            # Rounded, so that the last digits, which differ between machines, break no tie.
            return round(bm25(text, weights, text.count("<") * texts / all_words), 9), key

        rough: dict[int, int] = {}
        for term in _terms_within_budget(asked, matches):
            weight = round(weights[term] * 1e6)
            for key in self._postings(term):
                rough[key] = rough.get(key, 0) + weight
        shortlist = heapq.nlargest(k + SHORTLIST, zip(rough.values(), rough, strict=True))
        best = heapq.nlargest(k, (key for _, key in shortlist), key=score)
        return [key % IDS_PER_OWNER for key in best]

    def _document_frequency(self, term: str) -> int:
        found = self._sql("SELECT texts FROM terms WHERE term = ?", [f"{self._owner}{term}"])
        return sum(count for [count] in found)

    def _postings(self, term: str) -> list[int]:
        found = self._sql(
            "SELECT rowid FROM postings WHERE postings MATCH ? ORDER BY rowid DESC LIMIT ?",
            [f'"{self._owner}{term}"', MAX_POSTINGS],
        )
        return [key for [key] in found]

    def _terms(self, found: list[str]) -> list[str]:
        return sorted({f"{self._owner}{term}" for word in set(found) for term in terms(word)})

    def _tally(self, found: list[str], change: int) -> str:
        """Count a text in (1) or out (-1) of the totals. Return its terms as FTS5 gets them."""
        held = self._terms(found)
        self._sql_many(
            "INSERT INTO terms VALUES (?, ?) "
            "ON CONFLICT (term) DO UPDATE SET texts = texts + excluded.texts",
            [(term, change) for term in held],
        )
        self._sql(
            "UPDATE owners SET texts = texts + ?, words = words + ? WHERE id = ?",
            [change, change * len(found), self._owner],
        )
        return " ".join(held)


def _terms_within_budget(asked: list[list[str]], matches: dict[str, int]) -> list[str]:
    """The terms to look up: whole words before beginnings, and the rare before the frequent."""
    chosen, left = [], MAX_POSTINGS
    for level in zip(*asked, strict=True):
        for count, term in sorted({(matches[term], term) for term in level if term in matches}):
            if count <= left and term not in chosen:
                chosen.append(term)
                left -= count
    return chosen or [min(matches, key=matches.__getitem__)]
