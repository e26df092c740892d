"""Convert a lower layer's record to the public subclass that has output methods."""

from dataclasses import fields
from typing import Any


def convert_record[Public](record: Any, public_class: type[Public], **changes: object) -> Public:
    """Return a `public_class` that shares the fields of the dataclass `record`, except `changes`."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return public_class(**values | changes)
