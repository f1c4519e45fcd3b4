"""Claims, the δ budget and the stored format."""

from certlearn.certificate.audit import audit, recount_problems
from certlearn.certificate.issuing import issue
from certlearn.certificate.records import (
    FORMAT_VERSION,
    Certificate,
    Claim,
    DataRecord,
    Estimate,
    MalformedCertificateError,
    ModelRecord,
    Settings,
    Split,
    Standing,
)
from certlearn.certificate.request import Request
from certlearn.certificate.requirements import Finding, Requirement, Verdict

__all__ = [
    "FORMAT_VERSION",
    "Certificate",
    "Claim",
    "DataRecord",
    "Estimate",
    "Finding",
    "MalformedCertificateError",
    "ModelRecord",
    "Request",
    "Requirement",
    "Settings",
    "Split",
    "Standing",
    "Verdict",
    "audit",
    "issue",
    "recount_problems",
]
