"""The record of options, and how it is filled and passed on."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Literal, NamedTuple, Self, TypeVar, get_args, get_origin

from certlearn.errors import InputError
from certlearn.options.declaration import Names, Option, PathLike
from certlearn.options.fields import OptionFields

Public = TypeVar("Public", bound=Callable[..., object])
_PARAMETER = re.compile(r"^(\w+(?:, \w+)*)(?: : .*)?\n {4}", re.MULTILINE)
_AFTER_PARAMETERS = re.compile(r"^(?=(?:Returns|Examples)\n-)", re.MULTILINE)
_TYPES: dict[object, str] = {
    Names: "str or list of str",
    PathLike | None: "path",
    tuple[float, float] | None: "(float, float)",
    **{one: kind.__name__ for kind in (bool, int, float, str) for one in (kind, kind | None)},
}


class Declared(NamedTuple):
    type: Any
    default: object
    option: Option

    @property
    def choices(self) -> tuple[str, ...]:
        literals = [one for one in (self.type, *get_args(self.type)) if get_origin(one) is Literal]
        return get_args(literals[0]) if literals else ()

    def is_default(self, value: object) -> bool:
        # An array cannot be asked whether it equals something.
        is_plain = value is None or isinstance(value, str | int | float)
        return value == self.default if is_plain else isinstance(value, tuple) and not value


DECLARED = {
    field.name: Declared(get_args(field.type)[0], field.default, get_args(field.type)[1])
    for field in fields(OptionFields)
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def taken_by(*takers: str) -> tuple[str, ...]:
    """The options that any of these functions takes."""
    return tuple(name for name, one in DECLARED.items() if one.option.takers.intersection(takers))


def document_options(public: Public) -> Public:
    """Add to a NumPy-style docstring the options of the signature that it does not describe."""
    text = inspect.cleandoc(public.__doc__ or "")
    own = re.findall(r"\w+", " ".join(_PARAMETER.findall(text)))
    entries = (_described(name) for name in _options_of(public) if name not in own)
    heading = "Other Parameters" if own else "Parameters"
    if listed := "\n".join(entries):
        section = f"{heading}\n{'-' * len(heading)}\n{listed}\n\n"
        public.__doc__ = _AFTER_PARAMETERS.sub(lambda _: section, text, count=1)
    return public


@cache
def _described(name: str) -> str:
    one = DECLARED[name]
    kind = "{" + ", ".join(f'"{c}"' for c in one.choices) + "}" if one.choices else None
    default = "optional" if one.default in (None, ()) else f"default={one.default!r}"
    form = ", ".join(filter(None, (kind or _TYPES.get(one.type), default.replace("'", '"'))))
    text = one.option.help.replace(" Repeats, or takes", " May be a list, or")
    text = text.replace(" Repeats.", " May be a list.")
    # The help is written for the command line, where an option is a flag.
    text = re.sub(r"--([a-z][a-z-]*)", lambda found: f"`{found[1].replace('-', '_')}`", text)
    return f"{name} : {form}\n{textwrap.indent(textwrap.fill(text, 92), '    ')}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Options(OptionFields):
    """Every option. Each means the same in all functions, estimators and commands that take it.

    `**Options(...)` passes on those that were given. For results in memory, `group`, `item`,
    `by`, `strata` and `weight` may be the values themselves.

    Examples
    --------
    >>> import certlearn
    >>> options = certlearn.Options(confidence=0.99, require="error<=0.05")
    >>> certlearn.certify([0, 1] * 100, [0, 1] * 100, **options).verdict
    'certified'
    """

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) not in choices and given != DECLARED[name].default:
                allowed = " or ".join(map(repr, choices))
                raise InputError(f"{name} must be {allowed}, not {self[name]!r}.")

    @classmethod
    def given_to(cls, taker: str, arguments: Mapping[str, Any]) -> Self:
        """The options among a function's `locals()`, or an estimator's parameters."""
        return cls(**{name: arguments[name] for name in taken_by(taker)})

    def keys(self) -> list[str]:
        """The options that differ from their defaults."""
        return [name for name, one in DECLARED.items() if not one.is_default(getattr(self, name))]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in dict(self).items())
        return f"{type(self).__name__}({given})"

    def arguments_for(self, *builders: Callable[..., object]) -> dict[str, Any]:
        """The options that these records or functions have a parameter for."""
        arguments = {name: getattr(self, name) for one in builders for name in _options_of(one)}
        for name in arguments.keys() & {"group", "item", "weight", "multilabel"}:
            # Records keep "none" as "", apart from a column's name and from None, which is unsaid.
            if isinstance(arguments[name], str) and arguments[name].lower() == "none":
                arguments[name] = ""
        return arguments

    def beyond(self, *takers: str) -> list[str]:
        """The flags of the given options that none of these functions takes."""
        return [flag(name) for name in dict(self) if name not in taken_by(*takers)]


@cache
def _options_of(builder: Callable[..., object]) -> list[str]:
    return [name for name in inspect.signature(builder).parameters if name in DECLARED]


_CHOICES = {name: one.choices for name, one in DECLARED.items() if one.choices}
document_options(Options)
