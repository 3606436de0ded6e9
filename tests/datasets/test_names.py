import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax.datasets.names import merge_spellings, natural_order
from csijax.datasets.storage.shards import split_names


@pytest.mark.parametrize(
    ("usual", "variant"),
    [
        ("Anna", "anna "),
        ("Zo\u00eb", "Zoe\u0308"),
        ("Mary Ann", "Mary\u00a0 Ann\u200b"),
        ("Strauß", "STRAUSS"),
        ("s1", "\uff53\uff11"),
        ("s007", "s7"),
    ],
)
def test_variants_take_the_commonest_spelling(usual, variant, messages):
    assert merge_spellings("subject", [variant, usual, usual]) == {usual: usual, variant: usual}
    assert repr(variant) in messages.text


@pytest.mark.parametrize(
    ("field", "names"),
    [("subject", ["s1", "s10", "s100", "1.01", "1.1", "Zoe", "Zoë"]), ("label", ["01", "001"])],
)
def test_different_names_stay_apart(field, names):
    assert merge_spellings(field, names) == {name: name for name in names}


@given(st.text(st.characters(categories=["L", "N"]), min_size=1))
def test_padding_and_unicode_form_never_make_a_second_person(name):
    variants = [name, f" {name}\t", unicodedata.normalize("NFD", name)]
    assert len(set(merge_spellings("subject", variants).values())) == 1


def test_numbers_sort_by_value():
    assert sorted(["r10", "R3", "r2", "1"], key=natural_order) == ["1", "r2", "R3", "r10"]


@given(st.sets(st.text("aAlL ./_é", min_size=1, max_size=3)))
def test_each_person_gets_a_split_of_their_own(subjects):
    names = {name.casefold() for name in split_names(subjects).values()}
    assert len(names - {"all"}) == len(subjects)
