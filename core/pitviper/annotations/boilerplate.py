"""Text that cameras and editors write into every file, which would make their pictures look related."""

import re

from pitviper.annotations.text import one_line

_BOILERPLATE = re.compile(
    "|".join(
        (
            r"[\W_0]*",
            r"((olympus|minolta|konica|sanyo|kodak|samsung|pentax)\b.{0,30})?digital (still )?camera",
            r"sony dsc|samsung( csc| camera pictures| techwin.*)?|<(samsung|digimax|kenox|vluu)[^>]*>",
            r"exif_jpeg\w*|dcim[\\/]\S+|dcf 1\.0|oplus_\d+|my beautiful picture",
            r"default|untitled|unknown|user ?comments?|ascii|charset=\S+",
            r"(created|optimized|processed) (with|by) (the )?(gimp|jpegmini|vsco|imagemagick).*",
            r"creator: gd-jpeg.*|lead technologies.*|acd systems.*|intel\(r\) jpeg.*|applemark",
            # Phones dump their settings into the comment.
            r"(filter|filterintensity|module|hw-remosaic|format|fileterintensity) ?: ?[^;]*;.*",
        )
    ),
    re.IGNORECASE,
)


def is_boilerplate(text: str) -> bool:
    return _BOILERPLATE.fullmatch(one_line(text)) is not None
