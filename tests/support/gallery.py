"""What the page's tests know of their collection `scenes`."""

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
HOSTILE_NAME = "<img src=x onerror=alert(3)> @1,2 ?a=b+c.png"
ANNOTATIONS = [
    ("path", "title", "keywords", "<b>field"),
    ("green/1.jpg", "Meadow at dawn", "meadow", ""),
    ("green/2.jpg", "Another meadow", "meadow", ""),
    (f"odd/{HOSTILE_NAME}", MARKUP, "=cmd|calc", "<i>hostile</i>"),
]


def folders_of(paths):
    return {path.partition("/")[0] for path in paths}
