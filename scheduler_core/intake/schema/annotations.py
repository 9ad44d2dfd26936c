"""What a field's type annotation says, in the form that checking and redaction both walk."""

import re
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec


class FieldType(NamedTuple):
    form: str  # struct, list, map, text, integer, number, flag, quantity or any.
    annotation: Any = Any
    item: "FieldType | None" = None  # Of a list or a map.
    key: "FieldType | None" = None
    role: str = ""  # Of a text: word, text, label, time or duration. A name has none.
    choices: tuple[str, ...] = ()
    pattern: re.Pattern[str] | None = None
    least: float = -(2**63)
    most: float = 2**63 - 1


class FieldSchema(NamedTuple):
    attribute: str
    shape: FieldType
    required: bool


ANY = FieldType("any")
_SCALARS = {str: "text", int: "integer", float: "number", bool: "flag"}


@cache
def fields_of(struct: type[msgspec.Struct]) -> dict[str, FieldSchema]:
    """By their names in a manifest."""
    return {
        each.encode_name: FieldSchema(each.name, shape_of(each.type), each.required)
        for each in msgspec.structs.fields(struct)
    }


def shape_of(annotation: Any) -> FieldType:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _constrained(shape_of(arguments[0]), arguments[-1])
    if origin in (Union, UnionType):
        return _either([shape_of(each) for each in arguments if each is not NoneType])
    if origin is Literal:
        return FieldType("text", role="word", choices=arguments)
    if origin is list or (origin is tuple and arguments[-1] is Ellipsis):
        return FieldType("list", annotation, shape_of(arguments[0]))
    if origin is dict:
        return FieldType("map", annotation, shape_of(arguments[1]), shape_of(arguments[0]))
    if annotation in _SCALARS:
        return FieldType(_SCALARS[annotation])
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return FieldType("struct", annotation)
    return ANY


def _constrained(shape: FieldType, meta: msgspec.Meta) -> FieldType:
    return shape._replace(
        role=meta.title or "",
        choices=tuple(meta.examples or ()),
        pattern=re.compile(meta.pattern) if meta.pattern else None,
        least=shape.least if meta.ge is None else meta.ge,
        most=shape.most if meta.le is None else meta.le,
    )


def _either(options: list[FieldType]) -> FieldType:
    if len(options) == 1:
        return options[0]
    if options[0].role == "quantity":
        return options[0]._replace(form="quantity")
    return options[-1] if [each.form for each in options] == ["integer", "number"] else ANY
