"""Signing in and out, for browsers. Programs send a token with each request instead."""

from fastapi import APIRouter, Response
from pydantic import Field

from pitviper import documents
from pitviper.errors import Denied, InvalidRequest
from pitviper.gateway.accounts.credentials import MAX_LENGTH
from pitviper.gateway.accounts.viewer import Viewer
from pitviper.gateway.http.api.asking import Body
from pitviper.gateway.http.callers import Caller, Calling
from pitviper.gateway.http.cookies import Cookie


class SignIn(Body):
    name: str = Field("", max_length=MAX_LENGTH)
    password: str = Field(max_length=MAX_LENGTH)
    """A token will do in its place, and needs no name."""


router = APIRouter()


@router.get("/me")
def me(caller: Calling) -> documents.Me:
    """Say who the caller is taken for, and what they may do."""
    return _described(caller.viewer, caller)


@router.post("/sign-in")
def sign_in(caller: Calling, given: SignIn, response: Response) -> documents.Me:
    """Exchange a password for a cookie. Wrong passwords are limited, together with MRML's."""
    access = caller.backend.access
    viewer = access.sign_in(given.name, given.password, caller.address)
    if not access.has_accounts:
        raise InvalidRequest("this server has no accounts to sign in to: `pitviper users add NAME` makes one")
    if not viewer.name:
        raise Denied("give a user name and a password")
    Cookie(caller.request, caller.backend).give(viewer, response)
    return _described(viewer, caller)


@router.post("/sign-out")
def sign_out(caller: Calling, response: Response) -> documents.Me:
    """End the cookie's session."""
    Cookie(caller.request, caller.backend).take_back(response)
    return _described(caller.backend.access.anonymous(), caller)


def _described(viewer: Viewer, caller: Caller) -> documents.Me:
    return {
        "name": viewer.name or None,
        "is_admin": viewer.is_admin,
        "editable": sorted(filter(viewer.may_edit, viewer.grants)),
        "has_accounts": caller.backend.access.has_accounts,
    }
