"""Users of the `archive` store: ann may search `museum`, bob may search `plain`, and root is an admin."""

from pitviper.gateway.accounts.registry import Registry

PASSWORD = "correct horse"


def add_users(database):
    registry = Registry(database)
    registry.add("ann", PASSWORD, collections=["museum"])
    registry.add("bob", PASSWORD, collections=["plain"])
    registry.add("root", PASSWORD, "admin")
    return registry


def signed(name, password=PASSWORD):
    return f'user-name="{name}" password="{password}"'


def visible(client, session=""):
    return [c.get("collection-id") for c in client.send("<get-collections/>", session).iter("collection")]
