"""A region of a picture: how it is written, and which pixels it covers. It loads no decoder."""

from pitviper.errors import InvalidRequest
from pitviper.features.groups import Box

WHOLE = Box(0, 0, 1, 1)
SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations that swap a picture's width and height."""

# Shares that were rounded one by one may add up to a little over 1.
_ROUNDING = 0.011
_LEAST_SHARE = 1e-6


def parse_region(written: str, spelling: str) -> Box:
    """From `left,top,width,height`. An error calls it by the caller's own spelling."""
    try:
        left, top, width, height = map(float, written.split("," if "," in written else None))
    except ValueError:
        raise InvalidRequest(
            f"{spelling} must be left,top,width,height, as in 0.5,0,0.5,0.25, and not {written[:100]!r}"
        ) from None
    return checked_region(Box(left, top, width, height), spelling)


def checked_region(region: Box, spelling: str) -> Box:
    if not all(0 <= share <= 1 for share in region):
        fault = "must be in shares of the picture, from 0 to 1"
    elif min(region.width, region.height) < _LEAST_SHARE:
        fault = "has no width or no height"
    elif max(region.left + region.width, region.top + region.height) > 1 + _ROUNDING:
        fault = "reaches past the picture: its last two numbers are a width and a height"
    else:
        return region
    raise InvalidRequest(f"{spelling} {written_region(region)} {fault}")


def written_region(region: Box) -> str:
    return ",".join(f"{share:.15g}" for share in region)


def as_stored(region: Box, orientation: object) -> Box:
    """Where a region of the upright picture lies in pixels that have this EXIF orientation."""
    left, top, width, height = region
    if orientation in (2, 3, 6, 7):
        left = 1 - left - width
    if orientation in (3, 4, 7, 8):
        top = 1 - top - height
    return Box(top, left, height, width) if orientation in SIDEWAYS else Box(left, top, width, height)


def pixel_edges(region: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, around at least one pixel."""
    left, right = _span(region.left, region.width, size[0])
    top, bottom = _span(region.top, region.height, size[1])
    return left, top, right, bottom


def _span(start: float, share: float, length: int) -> tuple[int, int]:
    first = min(max(round(start * length), 0), length - 1)
    return first, min(max(round((start + share) * length), first + 1), length)
