"""The page's files, as they are in the package. They hold nothing of a collection, so all may have them."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_STATIC = Path(__file__).with_name("static")


def add_page(app: FastAPI) -> None:
    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    # Some installers make a package out of links.
    app.mount("/static", StaticFiles(directory=_STATIC, follow_symlink=True))
