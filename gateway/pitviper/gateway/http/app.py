"""All that the HTTP port answers, behind one gate."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from pitviper.gateway.backend import Backend
from pitviper.gateway.http import images
from pitviper.gateway.http.api.routes import add_api
from pitviper.gateway.http.gate import gate
from pitviper.gateway.http.replies import explain_errors
from pitviper.gateway.limits import Limits
from pitviper.gateway.web.routes import add_page


def create_app(backend: Backend, limits: Limits) -> ASGIApp:
    # FastAPI's documentation pages load scripts from other hosts, and its redirects ignore a proxy's folder.
    app = FastAPI(
        title="Pitviper", version=version("pitviper"), docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.backend = backend
    explain_errors(app)
    add_api(app)
    app.include_router(images.router)
    add_page(app)
    return gate(app, backend.origins, limits)
