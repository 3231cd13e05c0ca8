"""Any feature or category name gives code that builds, reads well and scores right."""

import keyword
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xgbcodegen
from tests.targets import TARGETS, Expected, check_target
from tests.training import trained
from xgbcodegen.codegen.languages import find_language
from xgbcodegen.ir import Feature

HOSTILE = [
    *(
        "class",
        "int",
        "None",
        "self",
        "func",
        "fn",
        "new",
        "this",
        "type",
        "default",
        "NAN",
        "errno",
    ),
    *("나이", "🙂", "größe", "名前", "עברית", "ﬁle", "file", "é", "e\u0301", "µ", "İ", "ß", "ǅ"),
    *(
        '"',
        "'",
        '"""',
        "a\nb",
        "a\r\nb",
        "\t",
        "\0",
        " ",
        "",
        "*/",
        "/*",
        "//",
        "??/",
        "???/",
        "a\\",
    ),
    *(
        "\\u000a",
        "\\N",
        "\u202eevil",
        "\u2028",
        "\ufeff",
        "# noqa",
        "${x}",
        "{0}",
        "%s",
        "`",
        "<b>&",
    ),
    *("a b", "a_b", "a-b", "A_B", "aB", "f1", "f0", "0", "1st", "feature_1", "_", "__init__", "x"),
    *(
        "Row",
        "tree_0",
        "predict",
        "features",
        "margins",
        "values",
        "N_FEATURES",
        "__proto__",
        "@param",
    ),
    *("constructor", "length", "x" * 300, "x" * 301),
]
names = st.one_of(st.sampled_from(HOSTILE), st.text(max_size=8))


def renamed(feature_names, cities):
    """The model with named categories, under other names. Its answers stay XGBoost's."""
    example = trained("category_names")
    model = example.model
    features = [
        replace(f, name=name) for f, name in zip(model.features, feature_names, strict=True)
    ]
    features[0] = Feature(feature_names[0], categorical=True, categories=tuple(cities))
    labels = replace(model.classifier, labels=tuple(cities[:2]))
    expected = Expected.of_trained(ascii(feature_names), example, example.rows[:50])
    return replace(expected, model=replace(model, features=tuple(features), classifier=labels))


@pytest.fixture(scope="module")
def renamed_models():
    ring = HOSTILE * 2
    drawn = [(ring[at : at + 6], ring[at : at + 9]) for at in range(0, len(HOSTILE), 5)]

    @settings(max_examples=8)
    @given(*(st.lists(names, min_size=size, max_size=size, unique=True) for size in (6, 9)))
    def draw(feature_names, cities):
        drawn.append((feature_names, cities))

    draw()
    return [renamed(*choice) for choice in drawn]


@pytest.mark.parametrize(("lang", "layout"), [t for t in TARGETS if t[1] == "readable"])
def test_hostile_names_build_and_score(renamed_models, lang, layout):
    check_target(renamed_models, lang, layout)
    for expected in renamed_models:
        source = xgbcodegen.render(expected.model, lang)
        assert source.replace("\n", "").replace("\t", "").isprintable()


def test_python_keeps_every_name_exactly(renamed_models):
    for expected in renamed_models:
        model, module = expected.model, {}
        exec(xgbcodegen.render(model), module)  # noqa: S102
        assert module["FEATURE_NAMES"] == model.feature_names
        assert module["CATEGORIES"][model.feature_names[0]] == model.features[0].categories


@given(st.lists(names, unique=True, max_size=30))
def test_identifiers_are_distinct_and_legal(feature_names):
    in_python = find_language("python").naming.identifiers(feature_names)
    in_c = find_language("c").naming.identifiers(feature_names)
    assert len(set(in_python)) == len(set(in_c)) == len(feature_names)
    assert all(name.isidentifier() and not keyword.iskeyword(name) for name in in_python)
    assert all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in in_c)


def test_identifiers_keep_the_meaning():
    names = ["petal width (cm)", "나이", "class", "age<30", "age>=30", "a b", "a_b", "MedInc"]
    assert find_language("python").naming.identifiers(names) == [
        *("petal_width_cm", "나이", "class_", "age_lt_30", "age_ge_30", "a_b_5", "a_b", "MedInc")
    ]
