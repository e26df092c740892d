"""The base class of the tables of a design file."""

import difflib

from pydantic import (
    BaseModel,
    ConfigDict,
    model_validator,
)


class Section(BaseModel):
    """An immutable table that rejects an unknown key, and suggests the closest valid one."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _validate_known_keys(cls, value: object) -> object:
        if not isinstance(value, dict):
            raise ValueError("expected a table of keys and values")
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in value:
            if key not in keys:
                close_matches = difflib.get_close_matches(key, keys, n=1)
                hint = (
                    f"did you mean {close_matches[0]}?"
                    if close_matches
                    else f"the keys here are {', '.join(keys)}"
                )
                raise ValueError(f"unknown key {key!r}; {hint}")
        return value
