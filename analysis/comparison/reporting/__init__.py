"""Tested differences as sentences, tables, figures and a page."""
