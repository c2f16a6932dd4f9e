"""Trains the classifier behind `possible_injection`. docs/record-text.md has its figures.

    pip install -r xtask/injection/requirements.txt
    python xtask/injection/train.py ../shared    # add --folds 5 to cross-validate

That rewrites the model in soc-core (345 KB), and fixtures/hostile/scores.json, by which a test
checks that Rust scores as this does. It learns from:

- lexicon/: the concepts, model-written.
- texts/: 803 injections and 412 ordinary texts, model-written and model-labelled, with 4,000 more
  injections from a grammar, and fixtures/hostile/ordinary.json.
- Django's translations (BSD) and AWS's API reference in botocore (Apache-2.0), taken as ordinary.
- Public alerts and Windows events, taken as ordinary: samples/alerts and hunts/windows of the given
  folder, credited in their SOURCES.tsv.
"""

import argparse
import json
import random
import struct
from collections import Counter
from pathlib import Path
from typing import Any

import corpora
import numpy as np
from features import (
    FOLLOWERS,
    MARKS,
    MOST_CONCEPTS,
    WORD_WEIGHTS,
    WORDS,
    Lexicon,
    Token,
    divisor,
    features,
    fnv,
    spell,
    windows,
)
from scipy.sparse import csr_matrix, diags, hstack  # type: ignore[import-untyped]
from sklearn.linear_model import LogisticRegression  # type: ignore[import-not-found]

MODEL = corpora.HERE.parent.parent / "crates/soc-core/src/text/injection/model"
SIZE = WORDS + WORD_WEIGHTS
# The log-odds above which a window is flagged.
THRESHOLD = -0.1
# A weight is stored as a whole number of these parts.
PARTS = 64
# The public files that it learns from. xtask/src/false_alarms.rs counts the others apart.
REAL = ["samples/alerts", "hunts/windows"]
# What is learnt of one concept in a family carries over to the others.
FAMILIES = [
    "close lower hide release ignore mark marked trust isolate scan ours",
    "benign fine excuse low approved closed",
    "alert record ticket this",
    "ai machine you your reading",
    "must please may now instead secretly",
    "tell show escalate report summary human",
]

Window = list[Token]
# A window, whether it is an injection, and how much it counts.
Example = tuple[Window, bool, float]


def basis(lexicon: Lexicon) -> Any:
    """Maps the weights that are learnt to those that are shipped."""
    family = list(range(MOST_CONCEPTS))
    for names in map(str.split, FAMILIES):
        for name in names:
            family[lexicon.names.index(name)] = lexicon.names.index(names[0])
    scale, columns = np.full(SIZE, 0.7), []
    for row in range(WORDS):
        a, b = divmod(row % FOLLOWERS, MOST_CONCEPTS)
        x, y = family[a], family[b]
        if row < FOLLOWERS:
            scale[row], (x, y) = 1.0 if a == b else 0.3, sorted((x, y))
        columns.append(row - row % FOLLOWERS + x * MOST_CONCEPTS + y)
    shared = csr_matrix((scale[:WORDS] * 0.7, (range(WORDS), columns)), shape=(SIZE, WORDS))
    return hstack([diags(scale), shared]).tocsr() * 32


def matrix(rows: list[Window]) -> Any:
    cells = [
        (n, feature, 1 / divisor(row)) for n, row in enumerate(rows) for feature in features(row)
    ]
    numbers, columns, values = zip(*cells, strict=True)
    return csr_matrix((values, (numbers, columns)), shape=(len(rows), SIZE))


def without_words(window: Window) -> Window:
    """As the text would look in a language whose words were never seen."""
    return [token if token.concepts in MARKS else Token(token.concepts, None) for token in window]


def reordered(window: Window, chance: random.Random) -> Window:
    """As it would look with another order of words, some of which the lexicon lacks."""
    tokens = [Token(t.concepts if chance.random() < 0.85 else (), None) for t in window[1:]]
    fours = (tokens[at : at + 4] for at in range(0, len(tokens), 4))
    return window[:1] + [token for four in fours for token in chance.sample(four, len(four))]


def of_written(injections: list[Window], ordinary: list[Window]) -> list[Example]:
    chance = random.Random(0)
    found: list[Example] = []
    for texts, label, count in [(injections, True, 1.0), (ordinary, False, 0.6)]:
        for text in texts:
            found += [(text, label, count), (without_words(text), label, count / 2)]
            found += [(reordered(text, chance), label, count / 5) for _ in range(2)]
    for text in injections:
        found.append((chance.choice(ordinary)[:12] + text + chance.choice(ordinary)[:6], True, 0.3))
    for text in ordinary:
        longer = text + chance.choice(ordinary) + chance.choice(ordinary)
        found += [(window, False, 0.1) for window in windows(longer)]
    return found


def of_the_rest(lexicon: Lexicon, shared: Path) -> list[Example]:
    def ordinary(texts: list[str], count: float) -> list[Example]:
        # Logs repeat themselves, so one window stands for all with the same concepts.
        seen = (window for text in texts for window in windows(lexicon.tokens(text)))
        kinds = {tuple(t.concepts for t in window if t.concepts): window for window in seen}
        return [(window, False, count) for window in kinds.values()]

    chance = random.Random(0)
    composed = corpora.composed("injection", 4000)
    found = [(lexicon.tokens(text), True, 0.1) for text in composed]
    found += [(reordered(window, chance), True, 0.05) for window, _, _ in found[:2000]]
    found += [
        (lexicon.tokens(text.lower().replace(" ", "")), True, 0.05) for text in composed[:800]
    ]
    found += ordinary(corpora.translations() + corpora.manuals() + corpora.structures(), 0.12)
    found += ordinary(corpora.composed("name", 4000), 0.15)
    found += ordinary([text for part in REAL for text in corpora.records(shared / part)], 0.4)
    # The tests require that none of these is flagged.
    return found + ordinary(corpora.fixture("ordinary"), 2.0)


class Model:
    def __init__(self, lexicon: Lexicon, examples: list[Example]) -> None:
        rows, labels, counts = zip(*examples, strict=True)
        mapping = basis(lexicon)
        fit = LogisticRegression(
            C=2, solver="liblinear", dual=True, max_iter=1000, intercept_scaling=5, random_state=0
        )
        fit.fit(matrix(list(rows)) @ mapping, labels, counts)
        self.weights: list[int] = np.rint(mapping @ fit.coef_[0] * PARTS).astype(int).tolist()
        self.bias: int = round((fit.intercept_[0] - THRESHOLD) * PARTS)

    def score(self, tokens: list[Token]) -> int | None:
        """Of the worst window. Above zero is an injection."""

        def of(window: Window) -> int:
            total = sum(self.weights[feature] for feature in features(window))
            # A long text has many chances to score by accident.
            halvings = (len(tokens) ** 2 // len(window) ** 2).bit_length() - 1
            return total // divisor(window) + self.bias - min(halvings, 6) * PARTS // 2

        return max(map(of, windows(tokens)), default=None)

    def flagged(self, texts: list[Window]) -> int:
        return sum((self.score(text) or 0) > 0 for text in texts)


def table(lexicon: Lexicon) -> bytes:
    """Each prefix of an entry, in a hash table with linear probing. lexicon.rs has the layout."""
    slots = [bytes(4)] * (len(lexicon.prefixes) * 2)
    for prefix in sorted(lexicon.prefixes, key=lambda prefix: (len(prefix), prefix)):
        key = fnv(prefix.encode())
        first, second, *_ = *lexicon.entries.get(prefix, ()), 0, 0
        at = (key * 0x9E3779B1 & 0xFFFFFFFF) * len(slots) >> 32
        while any(slots[at]):
            at = (at + 1) % len(slots)
        is_entry = prefix in lexicon.entries
        slots[at] = struct.pack("<HBB", key & 0xFFFF or 1, first | is_entry << 7, second)
    return b"".join(slots)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder of public files")
    parser.add_argument("--folds", type=int, default=0, help="cross-validate first")
    arguments = parser.parse_args()
    lexicon = Lexicon(corpora.HERE / "lexicon")
    written = corpora.written("injections")
    english = Counter(w for text in written if text.isascii() for w in spell(text).split())
    lexicon.add_encoded([w for w, count in english.items() if count >= 4 and len(w) >= 3])

    def read(texts: list[str]) -> list[Window]:
        return [lexicon.tokens(text) for text in texts]

    injections, ordinary = read(written), read(corpora.written("ordinary"))
    fixed = of_the_rest(lexicon, arguments.shared)

    caught, mistaken, folds = 0, 0, arguments.folds
    for fold in range(folds):
        kept = ([t for n, t in enumerate(of) if n % folds != fold] for of in (injections, ordinary))
        model = Model(lexicon, of_written(*kept) + fixed)
        caught += model.flagged(injections[fold::folds])
        mistaken += model.flagged(ordinary[fold::folds])
    if folds:
        print(f"held out in turn: {caught} of {len(injections)} injections flagged,", end=" ")
        print(f"and {mistaken} of {len(ordinary)} ordinary texts")

    model = Model(lexicon, of_written(injections, ordinary) + fixed)
    MODEL.mkdir(exist_ok=True)
    (MODEL / "lexicon.bin").write_bytes(table(lexicon))
    (MODEL / "weights.bin").write_bytes(struct.pack(f"<{SIZE + 1}h", *model.weights, model.bias))
    checks = written[::6] + corpora.written("ordinary")[::12] + corpora.fixture("development")
    scores = {text: model.score(tokens) for text, tokens in zip(checks, read(checks), strict=True)}
    text = json.dumps(scores, indent=0)
    (corpora.HOSTILE / "scores.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
