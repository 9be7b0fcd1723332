import pytest

from pitviper.features.text import Vocabulary


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("english", "résumés resume Résumé RESUME's"),
        ("french", "marié mariée mariees MARIÉS"),
        ("russian", "красная красный"),
        ("turkish", "ağaç ağaçlar agaclar"),
        ("german", "Häuser Haus hauser"),
    ],
)
def test_the_forms_of_a_word_are_one_term_with_or_without_accents(language, forms):
    assert len(Vocabulary(language).spell([forms])) == 1
