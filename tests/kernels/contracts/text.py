import re
import unicodedata
from collections import Counter

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils import murmurhash3_32

from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.backends.native.text import analyzer_arguments
from sklearnex_uxl.operations.text import Analysis
from tests.contract import blank
from tests.kernels.contracts.native import Native

_PIECES = np.array(
    [" ", "  ", "a", "b", "é", "\u0301", "東", "🛫", "\ud800", "\n", "_", "longerthansixteenbytes"], object
)
_UNITS = "word", "char", "char_wb"


def _encoded(X):
    picks = np.nan_to_num(np.abs(X.astype(float)) * 1e3 % len(_PIECES)).astype(int)
    return ["".join(_PIECES[row]).encode("utf-8", "surrogatepass") for row in picks]


def _bytes(text):
    return np.frombuffer(text, np.uint8).copy()


class Analysing(Native):
    """The documents are an array of bytes, cut at each 255, so that the harness can spoil them."""

    more_shapes = ((3, 400),)

    def arguments(self, X, random):
        rules = {
            "unit": int(random.integers(3)),
            "lowest": 1,
            "highest": 3,
            "shortest": int(random.integers(1, 3)),
        }
        return {
            "text": _bytes(b"\xff".join(_encoded(X[:20]))),
            **rules,
            "drops_marks": bool(random.integers(2)),
        }

    def run(self, arguments):
        text, unit, *rest = arguments.values()
        shared = analyzer_arguments(Analysis("word", *rest[:4], frozenset({"ab", "é"})))[1:]
        return getattr(kernels(), self.name)(self.documents(text), unit, *shared, *self.last(rest[4:]))

    def documents(self, text):
        if text is None:
            raise TypeError("there is no text")
        return np.asarray(text).tobytes().split(b"\xff")

    def terms(self, text, unit, lowest, highest, shortest, drops_marks):
        """Each document's, or ``None`` where they are not UTF-8."""
        try:
            documents = [each.decode("utf-8", "surrogatepass") for each in self.documents(text)]
        except UnicodeDecodeError:
            return None
        analyze = CountVectorizer(
            preprocessor=lambda own: "".join(
                c for c in own if not (drops_marks and unicodedata.combining(c))
            ),
            tokenizer=lambda own: [
                w for w in re.findall(r"\w+", own) if len(w) >= shortest and w not in ("ab", "é")
            ],
            analyzer=_UNITS[unit],
            ngram_range=(lowest, min(highest, 10**6)),
        ).build_analyzer()
        return [[term.encode("utf-8", "surrogatepass") for term in analyze(each)] for each in documents]

    def assert_rows(self, result, rows):
        values, columns, starts = result[:3]
        assert [*zip(columns, values, strict=True)] == [
            entry for row in rows for entry in sorted(row.items())
        ]
        assert np.diff(starts).tolist() == [len(row) for row in rows]


class CountTerms(Analysing):
    name = "count_terms"

    def last(self, rest):
        return [{}]

    def verify(self, call, text, unit, lowest, highest, shortest, drops_marks):
        if np.asarray(text).dtype == np.uint8 and (
            rows := self.terms(text, unit, lowest, highest, shortest, drops_marks)
        ):
            numbers = {}
            self.assert_rows(
                call.result, [Counter(numbers.setdefault(t, len(numbers)) for t in row) for row in rows]
            )
            assert call.result[3].tobytes() == b"".join(numbers)


class HashTerms(Analysing):
    name = "hash_terms"

    def arguments(self, X, random):
        return super().arguments(X, random) | {"width": 50, "signs": True}

    def last(self, rest):
        return rest

    def verify(self, call, text, unit, lowest, highest, shortest, drops_marks, width, signs):
        if np.asarray(text).dtype == np.uint8 and (
            rows := self.terms(text, unit, lowest, highest, shortest, drops_marks)
        ):
            expected = [Counter() for _ in rows]
            for sums, row in zip(expected, rows, strict=True):
                for code in map(murmurhash3_32, row):
                    sums[abs(code) % width] += -1 if signs and code < 0 else 1
            self.assert_rows(call.result, expected)


class TermStrings(Native):
    name = "term_strings"

    def arguments(self, X, random):
        terms = _encoded(X)
        starts = np.cumsum([0, *map(len, terms)])
        return {"text": _bytes(b"".join(terms)), "starts": starts, "numbers": random.permutation(len(terms))}

    def chosen(self, text, starts, numbers):
        return [text[starts[at] : starts[at + 1]].tobytes() for at in numbers]

    def verify(self, call, text, starts, numbers):
        assert [each.encode("utf-8", "surrogatepass") for each in call.result] == self.chosen(
            text, starts, numbers
        )


class RankTerms(TermStrings):
    name, writes, more_shapes = "rank_terms", ("ranks",), ((900, 4),)

    def arguments(self, X, random):
        return super().arguments(X, random) | {"ranks": blank(len(X), np.int64)}

    def verify(self, call, text, starts, numbers, ranks):
        terms = self.chosen(text, starts, numbers)
        assert sorted(ranks) == list(range(len(terms)))
        assert [terms[at] for at in ranks.argsort()] == sorted(terms)


CONTRACTS = [CountTerms(), HashTerms(), TermStrings(), RankTerms()]
