import pytest

from tests.support.mrml import configure, errors, results, step


@pytest.mark.parametrize(
    ("requests", "cause"),
    [
        (configure('pv-weight-txt="2"'), "algorithm takes no pv-weight-txt: did you mean pv-weight-text?"),
        (configure(children='<algorithm pv-block-object="y"/>'), "did you mean pv-block-objects?"),
        (configure('pv-feature="text"'), "did you mean pv-features?"),
        (configure('pv-text="vase"'), "algorithm takes no pv-text: it belongs with query-step"),
        (step(attributes='pv-weight-text="2"'), "it belongs with algorithm"),
        (step(attributes='pv-keyword="vase"'), "query-step takes no pv-keyword: did you mean pv-keywords?"),
        (step(children='<pv-folders path="red"/>'), "did you mean pv-folder?"),
    ],
)
def test_a_misspelt_or_misplaced_extension_is_refused_by_name(museum, requests, cause):
    (error,) = errors(museum.send(requests, museum.open_session()))
    assert cause in error


def test_other_servers_extensions_and_another_collections_sheet_are_still_borne(museum):
    sheet = configure('collection-id="plain" pv-weight-text="2" pv-weight-gone="1" cui-odd="1"')
    odd = step(attributes='xx-text="a" pv-blank=""', children='<xx-more pv-inner="1"/>')
    assert len(results(museum.send(sheet + odd, museum.open_session()))) == 4
