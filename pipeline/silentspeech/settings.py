"""The base of every group of settings. A setting states its meaning and each recipe's value once."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field


def setting(standard: Any, meaning: str, *, paper: Any = ..., neural: Any = ..., **bounds: Any) -> Any:
    """A field whose default is the `standard` recipe's; `paper` and `neural` are given where they differ."""
    others = {name: value for name, value in (("paper", paper), ("neural", neural)) if value is not ...}
    return Field(standard, description=meaning, json_schema_extra=others, **bounds)


class Settings(BaseModel):
    """Frozen values in which a mistyped key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def preset(cls, recipe: str) -> Self:
        """These settings as the recipe `paper`, `standard` or `neural` has them."""
        values: dict[str, Any] = {}
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                values[name] = field.annotation.preset(recipe)
            elif isinstance(field.json_schema_extra, dict) and recipe in field.json_schema_extra:
                values[name] = field.json_schema_extra[recipe]
        return cls(**values)
