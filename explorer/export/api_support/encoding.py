"""Stands in for the runner's serialiser, of which an export puts a whole copy here."""

from explorer.scenario.encoding import ACCEPT, cookie_header, form_options, header_texts, query_texts, styled

__all__ = ["ACCEPT", "cookie_header", "form_options", "header_texts", "query_texts", "styled"]
