"""HTML reports, each one file with its pictures inside. Each task's `report` fills `Section`s."""

from fernery.reports.page import Section, new_plot, write_report

__all__ = ["Section", "new_plot", "write_report"]
