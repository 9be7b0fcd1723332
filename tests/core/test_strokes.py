import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pitviper.features.objects.figure import find_figure
from pitviper.features.picture import decode
from tests.support.pictures import encoded


def figure_of(side, **style):
    page = Image.new("L", (side, side), 255)
    ImageDraw.Draw(page).ellipse((side // 5, side // 5, 4 * side // 5, 4 * side // 5), **style)
    return find_figure(decode(io.BytesIO(encoded(page, "BMP"))))


@pytest.mark.parametrize(("side", "width", "ink"), [(800, 2, 128), (2480, 3, 128), (4000, 1, 0)])
def test_a_thin_ring_on_a_large_page_is_a_closed_dark_ring(side, width, ink):
    figure = figure_of(side, outline=ink, width=width)
    assert figure.inside.mean() == pytest.approx(np.pi / 4, abs=0.05)
    assert figure.colours[..., 0].min() < 50


def test_a_small_pale_shape_stays_pale():
    page = Image.new("L", (1000, 1000), 255)
    ImageDraw.Draw(page).rectangle((400, 400, 600, 600), fill=200)
    assert find_figure(decode(io.BytesIO(encoded(page, "BMP")))).colours[..., 0].min() > 75
