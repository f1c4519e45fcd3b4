"""A base for frozen records that have abstract methods."""

from abc import ABCMeta

from msgspec import Struct, StructMeta


class _AbstractStructMeta(StructMeta, ABCMeta):
    pass


class Abstract(Struct, metaclass=_AbstractStructMeta, frozen=True, dict=True):
    """`dict` makes room for a `cached_property`."""
