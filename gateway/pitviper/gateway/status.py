"""A cluster's status as JSON."""

from typing import Any

from google.protobuf.message import Message


def status_as_json(message: Message) -> dict[str, Any]:
    """Protobuf's own mapping would write the larger numbers as text."""

    def plain(value: Any) -> Any:
        return status_as_json(value) if isinstance(value, Message) else value

    values = ((field, getattr(message, field.name)) for field in message.DESCRIPTOR.fields)
    return {
        field.name: list(map(plain, value)) if field.is_repeated else plain(value) for field, value in values
    }
