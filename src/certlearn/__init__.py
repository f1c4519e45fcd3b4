"""Finite-sample certificates of how good a model really is."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from certlearn.certificate import Certificate, Claim
    from certlearn.errors import InputError
    from certlearn.workflows.certify import certify, certify_table
    from certlearn.workflows.outputs import save_report
    from certlearn.workflows.verify import Verification, verify

# Each name is imported on first use, so that a job pays only for the libraries that it needs.
_HOMES = {
    "Certificate": "certificate",
    "Claim": "certificate",
    "InputError": "errors",
    "Verification": "workflows.verify",
    "certify": "workflows.certify",
    "certify_table": "workflows.certify",
    "save_report": "workflows.outputs",
    "verify": "workflows.verify",
}
__all__ = [
    "Certificate",
    "Claim",
    "InputError",
    "Verification",
    "certify",
    "certify_table",
    "save_report",
    "verify",
]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'certlearn' has no attribute {name!r}")
        return getattr(import_module(f"certlearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
