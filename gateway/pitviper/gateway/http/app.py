"""All that the HTTP port answers, behind one gate."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.backend import Backend
from pitviper.gateway.http import images
from pitviper.gateway.http.api import search
from pitviper.gateway.http.api.routes import add_api
from pitviper.gateway.http.gate import gate
from pitviper.gateway.http.replies import explain_errors
from pitviper.gateway.web.routes import add_page


def create_app(backend: Backend, limits: Limits) -> ASGIApp:
    # FastAPI's documentation pages load scripts from other hosts, and its redirects ignore a proxy's folder.
    app = FastAPI(
        title="Pitviper",
        version=version("pitviper"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.backend = backend
    explain_errors(app)
    # Each click brings a search and its thumbnails. As plain routes, they skip FastAPI's work for each call.
    app.router.routes[:0] = [search.PLAIN_ROUTE, *images.ROUTES]
    add_api(app)
    add_page(app)
    return gate(app, backend.origins, limits)
