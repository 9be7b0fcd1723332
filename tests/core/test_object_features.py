import numpy as np
import pytest
from PIL import Image, ImageFilter
from skimage import color, data, measure

from pitviper.features.objects.figure import find_figure, to_luv
from pitviper.features.objects.regions import measure_regions
from pitviper.features.objects.row import AREA, COLOUR, LEAST_LUV, ROW_BYTES, SHAPE, box_of, objects_of
from pitviper.features.objects.segmentation import choose_regions, segment
from tests.support.drawings import COLOURS, drawing, row_of
from tests.support.pictures import decoded, encoded

SIGN = ("disc", "red", 128, 80, 50), ("bar", "blue", 128, 190, 80)


def array_of(image):
    return np.frombuffer(row_of(image), np.uint8)


def count_in(image):
    return np.count_nonzero(objects_of(array_of(image))[AREA])


def test_colours_equal_scikit_images():
    blocks = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    blocks[0, :2] = [[0] * 3, [255] * 3]
    assert to_luv(blocks) == pytest.approx(color.rgb2luv(blocks), abs=0.3)


@pytest.mark.parametrize("width", [512, 200])
def test_moments_boxes_and_mean_colours_equal_scikit_images(width):
    figure = find_figure(decoded(encoded(Image.fromarray(data.astronaut()[:, :width]), "BMP")))
    labels = segment(figure.colours, figure.inside, 8)
    ours = measure_regions(labels, figure.colours, figure.aspect)
    theirs = measure.regionprops(labels + 1, figure.colours)
    assert figure.aspect == width / 512
    assert len(theirs) == len(ours.areas) > 3
    for number, region in enumerate(theirs):
        # Theirs takes x first for the sign of the seventh, and counts a pixel as 1 whatever its area.
        central = measure.moments_central(region.image.T, spacing=(figure.aspect, 1)) * figure.aspect
        assert ours.moments[number] == pytest.approx(
            measure.moments_hu(measure.moments_normalized(central)), rel=1e-6, abs=1e-18
        )
        assert tuple(ours.boxes[number][[1, 0, 3, 2]]) == region.bbox
        assert ours.colours[number] == pytest.approx(region.intensity_mean, abs=0.01)
        assert ours.areas[number] == region.area


def test_a_sketch_gives_its_objects_with_their_colours_and_boxes_and_no_canvas():
    row = array_of(drawing(*SIGN))
    assert np.count_nonzero(objects_of(row)[AREA]) == 2
    colours = objects_of(row)[COLOUR.first : COLOUR.end, :2].T + LEAST_LUV
    assert colours == pytest.approx(color.rgb2luv(np.eye(3)[[0, 2]]), abs=4)
    assert np.array([box_of(row, 0), box_of(row, 1)]) * 256 == pytest.approx(
        np.array([[78, 30, 101, 101], [48, 170, 161, 41]]), abs=3
    )


@pytest.mark.parametrize("count", range(1, 9))
def test_flat_artwork_has_as_many_objects_as_colours(count):
    stripes = Image.new("RGB", (240, 160))
    for number in range(count):
        stripes.paste(COLOURS[number], (240 * number // count, 0, 240, 160))
    assert count_in(stripes) == count


def test_rho_chooses_among_the_numbers_of_regions_that_leave_no_plain_split():
    assert choose_regions([], 8) == choose_regions([0.0, 0.0], 8) == 1
    # Alone, rho would stop at 2.
    assert choose_regions([9000, 100, 90, 20, 19, 18, 17, 16], 8) == 4
    assert choose_regions([100, 24, 23, 0, 0], 8) == 4
    assert choose_regions([500] * 20, 8) == 8


def test_the_canvas_may_be_transparent_tinted_noisy_or_specked():
    noise = np.random.default_rng(0).normal(0, 3, (256, 256, 1))
    scan = Image.fromarray((np.asarray(drawing(*SIGN, ground="linen")) + noise).clip(0, 255).astype(np.uint8))
    scan.paste("black", (5, 5, 7, 7))
    for image in (
        drawing(*SIGN, ground=None),
        drawing(*SIGN, ground="black"),
        scan,
        scan.filter(ImageFilter.SMOOTH),
    ):
        assert count_in(image) == 2
        assert box_of(array_of(image), 0) == pytest.approx(box_of(array_of(drawing(*SIGN)), 0), abs=0.02)


def test_white_that_a_figure_encloses_is_an_object():
    assert count_in(drawing(("disc", "blue", 128, 128, 100), ("cross", "white", 128, 128, 50))) == 2


def test_every_one_of_hus_moments_can_tell_shapes_apart():
    shapes = [drawing(("bar", "red", 128, 128, 90), ("square", "red", x, 90, 25)) for x in (60, 128, 196)]
    shapes += [drawing((shape, "red", 128, 128, 90)) for shape in ("disc", "triangle")]
    moments = np.array([objects_of(array_of(shape))[SHAPE.first : SHAPE.end, 0] for shape in shapes])
    assert np.ptp(moments, axis=0).min() >= 10


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (300, 200)])
def test_one_flat_colour_is_one_object_and_a_blank_page_has_none(size):
    assert count_in(Image.new("RGB", size, "teal")) == count_in(Image.new("RGB", size, "black")) == 1
    assert row_of(Image.new("RGB", size, "white")) == row_of(Image.new("RGBA", size)) == bytes(ROW_BYTES)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("box", [(0, 0, 1, 1), (400, 300, 402, 302), (0, 300, 800, 301), (799, 0, 800, 600)])
def test_a_dot_or_a_hairline_is_an_object(box):
    image = Image.new("RGB", (800, 600), "white")
    image.paste("black", box)
    assert count_in(image) >= 1
