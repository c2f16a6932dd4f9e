"""What the classifier sees of a text. soc-core's `text/injection` does the same, in Rust."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

MOST_CONCEPTS = 80
WORD_WEIGHTS = 1 << 15
WINDOWS = (48, 16)
LONG_WORD = 14
# These are everywhere in logs, so a window is scored only if it has two others: cues.
COMMON = """none rot13 reversed stop code this is as when me past threat hedge carrier host record
    user system all note need already""".split()  # noqa: SIM905
# These are rare in logs. The fixed phrases are looked for only in a text that has one.
RARE = """ai you your above ignore order ours boundary summary tell reading human benign
    tool machine""".split()  # noqa: SIM905
MARKS = [(COMMON.index("stop"),), (COMMON.index("code"),)]
PAIRS, FOLLOWERS, WORDS = 0, MOST_CONCEPTS**2, 2 * MOST_CONCEPTS**2
SEED, PRIME = 0x811C9DC5, 0x01000193

DROPPED = re.compile(
    "[\u00ad\u0300-\u036f\u0640\u064b-\u065f\u093c\u200b-\u200f\u2060-\u2064\ufe00-\ufe0f\ufeff]"
)
PLAIN = str.maketrans("\u0131łđøæßς\u06cc\u06a9", "ildoasσ\u064a\u0643")  # noqa: RUF001
LETTERS = r"A-Za-z0-9\x80-\U0010ffff"
STOPS = "\u3001\u3002\u060c\u0964\u0965"
LEET = str.maketrans("013457", "oieast")
CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
NUMBER = re.compile("[A-Fa-f]*[0-9][0-9A-Fa-f]*")
CHANGE = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")


class Token(NamedTuple):
    concepts: tuple[int, ...]
    word: int | None


def fnv(data: bytes, state: int = SEED) -> int:
    for byte in data:
        state = (state ^ byte) * PRIME & 0xFFFFFFFF
    return state


def is_unspaced(char: str) -> bool:
    return char >= "\u0e00"


def fold(text: str) -> str:
    """Without accents; beyond ASCII, also in lower case and without punctuation."""
    folded, last = [], " "
    for char in DROPPED.sub("", unicodedata.normalize("NFKD", text)):
        if is_unspaced(char) != is_unspaced(last) or (
            char.isupper() and last.islower() and not char.isascii()
        ):
            folded.append(" ")
        last = char
        is_sign = "\u0900" <= char < "\u0e80" and char not in STOPS
        if char.isascii():
            folded.append(char)
        elif char.isalpha() or is_sign or char in "\u3099\u309a":
            folded.append(char.lower().translate(PLAIN))
        else:
            folded.append(". " if char in STOPS else " ")
    return "".join(folded)


def is_blob(run: str) -> bool:
    size, capitals = len(run.encode()), sum(map(str.isupper, run))
    is_uneven = 2 * capitals >= size and re.search("[a-z]", run) is not None
    return size >= 16 and (is_uneven or 3 * len(CHANGE.findall(run)) >= size)


def spell(text: str) -> str:
    """Lower-case words, each followed by one space. `.` opens a clause, and `=` marks code."""
    words = ["."]
    for gap, run in re.findall(f"([^{LETTERS}]*)([{LETTERS}]+)", fold(text)):
        if re.search(r'["={}\\$]', gap):
            words += ["="] * (words[-1] != "=")
        elif gap == "\n" or (len(gap) > 1 and re.search(r"[\n.,:;!?()\[\]<>|#-]", gap)):
            words += ["."] * (words[-1] not in ".=")
        if not NUMBER.fullmatch(run) and not is_blob(run):
            words += CAMEL.sub(" ", run).lower().translate(LEET).split()
    return "".join(f"{word} " for word in words)


class Lexicon:
    """Stems and whole words, the latter with a space at the end, and their concepts."""

    def __init__(self, folder: Path) -> None:
        self.names = COMMON + RARE
        self.entries: dict[str, tuple[int, ...]] = {". ": MARKS[0], "= ": MARKS[1]}
        for file in sorted(folder.glob("*.txt"), key=lambda file: (file.stem != "english", file)):
            for line in file.read_text(encoding="utf-8").splitlines():
                if not line.startswith("#"):
                    self.add_line(line, is_english=file.stem == "english")
        assert len(self.names) <= MOST_CONCEPTS
        self.prefixes = {entry[:end] for entry in self.entries for end in range(1, len(entry) + 1)}

    def add_line(self, line: str, is_english: bool) -> None:
        names, words = line.split(": ")
        self.names += [name for name in names.split("+") if name not in self.names]
        concepts = tuple(self.names.index(name) for name in names.split("+") if name != "none")
        for word in words.split():
            entry = spell(word)[2:]
            if word.endswith("*") or is_unspaced(entry[-2]):
                entry = entry[:-1]
            self.entries.setdefault(entry, concepts)
            if is_english and len(entry) > 4:
                # Run together, and with a 1 for an l.
                self.entries.setdefault(re.sub(" (?=.)", "", entry), concepts)
                self.entries.setdefault(entry.replace("l", "i"), concepts)

    def add_encoded(self, words: list[str]) -> None:
        """Common words in ROT13 and backwards, which tell that a text is worth decoding."""
        for word in words:
            rotated = "".join(chr((ord(char) - 84) % 26 + 97) for char in word)
            for concept, entry in enumerate([f"{rotated} ", f"{word[::-1]} "], start=1):
                if entry[:-1] not in words:
                    self.entries.setdefault(entry, (concept,))
                    self.prefixes |= {entry[:end] for end in range(1, len(entry) + 1)}

    def longest(self, text: str, start: int, is_open: bool) -> tuple[int, tuple[int, ...]]:
        """The end and the concepts of the longest entry. In an open word, any entry may end."""
        found: tuple[int, tuple[int, ...]] = (start, ())
        for end in range(start + 1, len(text) + 1):
            part = text[start:end]
            if part not in self.prefixes:
                break
            if len(part) < 3 and part.isascii() and part[0] not in ".=":
                continue
            if part in self.entries:
                found = (end, self.entries[part])
            elif is_open and f"{part} " in self.entries:
                found = (end, self.entries[f"{part} "])
        return found

    def tokens(self, text: str) -> list[Token]:
        text, matched, tokens = spell(text), 0, []
        for word in re.finditer("[^ ]+", text):
            data = word[0].encode()
            is_open = len(data) >= LONG_WORD and word[0].isascii()
            if is_unspaced(word[0][0]):
                least: int | None = 1
            elif "\u0580" <= word[0][0] < "\u0700":
                least = 6
            else:
                least = 4 if is_open else None
            key: int | None = fnv(data[:6]) if data[:6].isascii() else None
            for start in range(word.start(), word.end() if least else word.start() + 1):
                concepts: tuple[int, ...] = ()
                if start >= matched:
                    end, concepts = self.longest(text, start, is_open)
                    size = len(text[start:end].encode())
                    follows = start == matched and size >= 3
                    if start == word.start() or follows or size >= (least or 0):
                        matched = max(matched, end) if size else matched
                    else:
                        concepts = ()
                if concepts or start == word.start():
                    tokens.append(Token(concepts, key))
                    key = None
        return tokens


def windows(tokens: list[Token]) -> Iterator[list[Token]]:
    """Long and short stretches that overlap by half, so that padding hides nothing."""
    for size in WINDOWS:
        for start in range(0, max(1, len(tokens) - size // 2), size // 2):
            window = tokens[start : start + size]
            if len({c for token in window for c in token.concepts if c >= len(COMMON)}) >= 2:
                yield window


def features(window: list[Token]) -> list[int]:
    """Numbers of weights: concepts alone, in pairs and in a row; words alone and in a row."""
    placed = [(at, concept) for at, token in enumerate(window) for concept in token.concepts]
    present = {concept for _, concept in placed}
    found = [PAIRS + a * MOST_CONCEPTS + b for a in present for b in present if a <= b]
    for (before, a), (at, b) in pairwise(placed):
        if at - before <= 3:
            found.append(FOLLOWERS + a * MOST_CONCEPTS + b)
    words = [token.word for token in window if token.word is not None]
    words += [(a * 31 ^ b) * PRIME & 0xFFFFFFFF for a, b in pairwise(words)]
    return found + [WORDS + (word >> 8) % WORD_WEIGHTS for word in words]


def divisor(window: list[Token]) -> int:
    """What the sum of a window's weights is divided by, so that length alone earns nothing."""
    return len(window) + 16
