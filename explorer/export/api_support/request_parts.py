"""Stands in for the runner's checks of worked-out values, of which an export puts a whole copy here."""

from explorer.scenario.request_parts import (
    MAX_TIMES,
    checked_method,
    each_index,
    next_page,
    of_size,
    path_of_link,
    query_table,
)

__all__ = ["MAX_TIMES", "checked_method", "each_index", "next_page", "of_size", "path_of_link", "query_table"]
