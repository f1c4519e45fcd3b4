"""The measurements behind docs/performance.md and docs/quality.md."""
