"""Figures and the report, shared by the panel and the command."""
