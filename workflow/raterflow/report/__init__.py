"""report.html: one offline page for the whole study."""

from raterflow.report.page import write_report

__all__ = ["write_report"]
