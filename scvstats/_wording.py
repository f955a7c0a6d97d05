"""Names as they appear in messages."""

import difflib
from collections.abc import Collection, Sequence


def listing(names: Sequence[object], limit: int = 8) -> str:
    """A list for a message, cut short if it is long."""
    shown = ", ".join(map(repr, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def spelled(name: str) -> str:
    """How to write this column in a formula."""
    return name if name.isidentifier() else quoted(name)


def quoted(name: str) -> str:
    """A spelling that can mean nothing but this column."""
    return f"Q({name!r})" if "`" in name else f"`{name}`"


def not_a_column(name: str, columns: Collection[str]) -> str:
    """Say that a name was not found, and what may have been meant."""
    message = f"{name!r} is not a column of the data."
    if len(columns) == 1 and any(mark in next(iter(columns)) for mark in ";\t|, "):
        return (
            f"{message} The table has the single column {next(iter(columns))[:60]!r}: read the "
            "file again with its own separator (sep= in read_csv)."
        )
    folded = {column.casefold(): column for column in columns}
    if close := difflib.get_close_matches(name.casefold(), folded):
        return f"{message} Did you mean {' or '.join(spelled(folded[each]) for each in close)}?"
    return (
        f"{message} The columns are {listing(list(columns))}. If those are not the headers, "
        "read the file again with the right header= or skiprows=."
    )
