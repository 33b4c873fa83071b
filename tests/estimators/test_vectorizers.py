import copy
import io
import itertools
import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer

from sklearnex_uxl import accelerated, patch_sklearn, profile, unpatch_sklearn
from tests.comparison import eagerly, on
from tests.tables import assert_exactly_stock, assert_identical, assert_taken

pytestmark = pytest.mark.filterwarnings("ignore")
every_vectorizer = pytest.mark.parametrize("kind", [CountVectorizer, TfidfVectorizer, HashingVectorizer])

TEXTS = [
    "The quick brown fox, the LAZY dog_2; the  end.",
    "",
    " \t\n",
    "İstanbul ΟΔΟΣ Straße ﬁne café cafe\u0301 ǅ ½ x² ٣٤",
    "東京都 の 天気 🛫🛬 👩‍👩‍👧 a\x00b\x1cc\x85\xa0d\u2003e",
    "a supercalifragilistic supercalifragilisticexpialidocious supercalifragilistix fox fox",
    "the dog and the fox",
]
_PIECES = [*" \n\t_-.'aAbBİßΣςé\u0301\u0307ﬁ½²東🛫\x00\x1f\xa0\ud800\udc00", "the", "and ", "  ", "abcdefgh"]
texts = st.lists(st.sampled_from(_PIECES) | st.characters(exclude_categories=()), max_size=40).map("".join)
analyses = st.fixed_dictionaries(
    {
        "analyzer": st.sampled_from(["word", "word", "char", "char_wb"]),
        "ngram_range": st.sampled_from([(1, 1), (1, 2), (2, 2), (2, 5), (4, 9)]),
        "lowercase": st.booleans(),
        "strip_accents": st.sampled_from([None, "unicode", "ascii"]),
        "stop_words": st.sampled_from([None, "english", ["a", "é", "aa", "\ud800"]]),
        "token_pattern": st.sampled_from(
            [r"(?u)\b\w\w+\b", r"\w+", r"\b\w{3,}\b", r"\S+", r"[a ]*", r"(\w)\w"]
        ),
        "binary": st.booleans(),
    }
)
limits = st.fixed_dictionaries(
    {
        "min_df": st.sampled_from([1, 1, 2, 0.3]),
        "max_df": st.sampled_from([1.0, 1.0, 0.8, 3]),
        "max_features": st.sampled_from([None, 1, 7, 1000]),
    }
)


def fitted(kind, fit_on, query=TEXTS, **parameters):
    """The matrices, whether they claim to be sorted, and the model."""
    model = kind(**parameters)
    found = [model.fit_transform(fit_on), model.transform(query)]
    return [*found, [each.has_sorted_indices for each in found], model]


@every_vectorizer
@settings(max_examples=8 * settings.default.max_examples)
@given(
    documents=st.lists(texts, max_size=6),
    query=st.lists(texts, max_size=3),
    analysis=analyses,
    pruning=limits,
)
def test_any_unicode_gives_stocks_matrix_and_vocabulary(kind, documents, query, analysis, pruning):
    parameters = analysis | ({"n_features": 16} if kind is HashingVectorizer else pruning)
    assert assert_exactly_stock(lambda: fitted(kind, documents, query, **parameters)) <= {"native"}


@pytest.mark.parametrize(
    "parameters", [{"token_pattern": r"\w+"}, {"analyzer": "char_wb", "strip_accents": "unicode"}], ids=str
)
def test_every_code_point_is_what_python_says(parameters):
    points = [each for each in map(chr, range(sys.maxunicode + 1)) if each.isprintable() or each < "\ue000"]
    documents = ["a".join(points[at : at + 50]) for at in range(0, len(points), 50)]
    assert_taken(lambda: CountVectorizer(**parameters).fit_transform(documents))


@every_vectorizer
@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
def test_many_long_documents(kind, analyzer):
    random = np.random.default_rng(0)
    words = np.array([f"{'prefix' * (n % 4)}{n:x}é"[: 2 + n % 23] for n in range(3_000)])
    documents = [" ".join(words[random.zipf(1.2, size) % len(words)]) for size in range(0, 300, 7)]
    assert_taken(lambda: fitted(kind, documents, documents[::3], analyzer=analyzer, ngram_range=(1, 3)))


@pytest.mark.parametrize(
    "parameters",
    [
        {"vocabulary": ["fox", "the dog", "東京都", "Dog"], "ngram_range": (1, 2)},
        {"vocabulary": {"fox": np.int64(1), np.str_("dog"): 0}},
        {"stop_words": [np.str_("fox"), 3, "it's"]},
        {"preprocessor": str.upper},
        {"strip_accents": lambda text: text.replace("é", "e")},
        {"dtype": np.float32, "max_features": 4},
        {"dtype": bool, "max_features": 4},
        {"ngram_range": (np.int8(1), np.int8(2))},
    ],
    ids=lambda parameters: "-".join(parameters),
)
def test_parameters(parameters):
    for kind in CountVectorizer, TfidfVectorizer:
        assert_taken(lambda kind=kind: fitted(kind, TEXTS, **parameters))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("width", [1, 3, 2**20, 2**31 - 2])
def test_hashing_keeps_signs_that_cancel(dtype, width):
    for options in {"norm": None}, {"alternate_sign": False, "norm": "l1"}:
        assert_taken(lambda o=options: fitted(HashingVectorizer, TEXTS, n_features=width, dtype=dtype, **o))


@every_vectorizer
@pytest.mark.parametrize(
    "container",
    [tuple, iter, np.array, pd.Series, pl.Series, dict.fromkeys, lambda own: [each.encode() for each in own]],
)
def test_containers(kind, container):
    assert_taken(lambda: fitted(kind, container(TEXTS), container(TEXTS)))


@every_vectorizer
def test_python_reads_and_decodes_files(kind, tmp_path):
    contents = [each.encode("utf-16") for each in TEXTS] + [b"\xff\xfea\x00b\x00c"]
    paths = [tmp_path / str(at) for at in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    options = {"encoding": "utf-16", "decode_error": "replace"}
    assert_taken(lambda: fitted(kind, paths, paths, input="filename", **options))
    assert_taken(
        lambda: fitted(kind, map(io.BytesIO, contents), [io.StringIO("fox")], input="file", **options)
    )


@every_vectorizer
@pytest.mark.parametrize(
    "parameters",
    [
        {"tokenizer": str.split},
        {"analyzer": itertools.pairwise},
        {"ngram_range": (0, 2)},
    ],
    ids=["tokenizer", "analyzer", "zero"],
)
def test_an_iterator_is_read_once_by_a_call_that_turns_to_stock(kind, parameters):
    assert assert_exactly_stock(lambda: fitted(kind, iter(TEXTS), iter(TEXTS), **parameters)) <= {"sklearn"}


@every_vectorizer
@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
def test_bad_input_gets_stocks_error(kind, lowercase, analyzer):
    odd = None, np.nan, float("nan"), 3, b"\xff", ["a list"], bytearray(b"ab"), "lone \ud800"
    for documents in "one string", [], [""], None, np.array([TEXTS]), *([*TEXTS, each] for each in odd):
        assert_exactly_stock(lambda own=documents: fitted(kind, own, lowercase=lowercase, analyzer=analyzer))


@pytest.mark.parametrize(
    "parameters",
    [
        {"min_df": 99},
        {"min_df": 5, "max_df": 2},
        {"ngram_range": (2, 1)},
        {"token_pattern": None},
        {"token_pattern": "(a)(b)"},
    ],
    ids=str,
)
def test_bad_parameters_get_stocks_error(parameters):
    assert not assert_exactly_stock(lambda: fitted(TfidfVectorizer, TEXTS, **parameters))


@pytest.mark.parametrize("base", [CountVectorizer, TfidfVectorizer])
@pytest.mark.parametrize(
    "step", ["_limit_features", "_sort_features", "_word_ngrams", "build_analyzer", "decode"]
)
def test_a_subclass_sees_what_it_sees_under_stock(base, step):
    def action():
        seen = []

        def noting(self, *args):
            seen.append(copy.deepcopy([each for each in args if isinstance(each, dict | list | str)]))
            return getattr(base, step)(self, *args)

        return type("Own", (base,), {step: noting})().fit_transform(TEXTS), seen

    assert assert_exactly_stock(action) == {"sklearn"}


def test_a_vectorizer_inside_anothers_documents():
    def action():
        return TfidfVectorizer().fit_transform(
            " ".join(CountVectorizer().fit([each, "ab"]).vocabulary_) for each in TEXTS
        )

    expected = action()
    assert_taken(action)
    patch_sklearn("TfidfVectorizer")
    try:
        assert_identical(action(), expected)
    finally:
        unpatch_sklearn()


def test_a_transform_follows_an_edited_vocabulary():
    def action():
        model = CountVectorizer().fit(TEXTS)
        before = model.transform(TEXTS)
        model.vocabulary_["quick"] = model.vocabulary_["dog"]
        return before, model.transform(TEXTS)

    assert_taken(action)


def test_the_pickle_holds_nothing_of_ours():
    with on("native"):
        stored = pickle.dumps(TfidfVectorizer(max_features=5).fit(TEXTS))
    assert b"sklearnex" not in stored


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="the setting came in 1.9")
@every_vectorizer
def test_sparse_arrays(kind):
    with sklearn.config_context(sparse_interface="sparray"):
        assert_taken(lambda: fitted(kind, TEXTS))


def test_a_stream_of_new_terms_is_forgotten_as_it_goes():
    """Python must be asked about each, since a term is no plain string. The kernel remembers fewer."""
    documents = [" ".join(map(str, range(at, at + 1000))) + " fox" for at in range(0, 1_100_000, 1000)]
    with on("native"):
        X = CountVectorizer(vocabulary=[np.str_("fox"), "1099999"], stop_words=["10"]).transform(documents)
    assert X.sum(axis=0).tolist() == [[1100, 1]]


def test_one_vast_document_makes_no_object_for_each_word():
    document = "Lorem ipsum dolor sit amet " * 400_000
    with eagerly():
        CountVectorizer().fit(TEXTS)
    with accelerated(), profile() as report:
        tracemalloc.start()
        X = CountVectorizer(ngram_range=(1, 2)).fit_transform([document])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert {call.backend for call in report.calls} == {"native"}
    assert sorted(X.data) == [399_999] + 9 * [400_000] and peak < 3 * len(document)
