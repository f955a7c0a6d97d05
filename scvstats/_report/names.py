"""Groups of columns in words. ``columns`` is a frame with a row for each of the design's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scvstats._arrays import Ints, Mask
from scvstats._report.tables import as_ranges

AGAINST = "(–)"
_ROOM = 48  # Characters of names, which with a heading and a count fill two lines of a table.
_FEWEST_SHOWN = 2


def member_list(
    columns: pd.DataFrame, members: Ints, against: Mask | None = None, room: int = _ROOM
) -> str:
    """The first several of some columns, and a count of the rest.

    Adjacent channels are ranges, a term of several columns is named once, and a column that runs
    ``against`` the first is marked.
    """
    rows = columns.iloc[members]
    is_part = (rows["term_size"] > 1).to_numpy() & rows["term"].duplicated(keep=False).to_numpy()
    names = np.where(
        is_part | (rows["kind"] == "basis"), rows["term_label"], rows["label"]
    ).tolist()
    against = np.zeros(len(members), dtype=bool) if against is None else against
    ranges = as_ranges(names, members.tolist())
    if not is_part.any() and len(ranges) <= len(names) / 2 and len(", ".join(ranges)) <= room:
        if against.any():
            return f"{names[0]} and the rest of {', '.join(ranges)} ({against.sum():,} against it)"
        return ", ".join(ranges)
    marked = [
        f"{name} {AGAINST}" if flag else name for name, flag in zip(names, against, strict=True)
    ]
    return counted_list(list(dict.fromkeys(marked)), room)


def counted_list(names: Sequence[str], room: int = _ROOM) -> str:
    """As many names as fit, and how many more there are."""
    count = int(np.sum(np.cumsum([len(name) + 2 for name in names[:room]]) <= room + 2))
    count = max(count, _FEWEST_SHOWN)
    if len(names) <= count + 1:
        return ", ".join(names)
    return f"{', '.join(names[:count])} and {len(names) - count:,} more"


def finding_labels(columns: pd.DataFrame, findings: pd.DataFrame, room: int = _ROOM) -> list[str]:
    """What each finding says, after its class if it has one."""
    labels = []
    for found in findings.to_dict("records"):
        rows = columns.iloc[found["columns"]]
        first = rows.iloc[0]
        if rows["term"].nunique() > 1:
            heading = "Together" if found["kind"] == "together" else "At least one of"
            label = f"{heading}: {member_list(columns, found['columns'], found['against'], room)}"
        elif first["kind"] == "basis":
            label = curve_label(first["term_label"])
        elif len(rows) > 1:
            term, label = first["term_label"], first["label"]
            contrast = label[len(term) + 2 : -1] if label.startswith(f"{term} (") else label
            label = f"{term} as a whole, most clearly {contrast}"
        else:
            label = first["apart_label"] or first["label"]
        if first["partners"]:
            label += averaged_over(first["partners"])
        labels.append(label if pd.isna(found["class"]) else f"[{found['class']}] {label}")
    return labels


def curve_label(term: str) -> str:
    """For a spline, whose columns mean nothing one by one."""
    return f"{term}, a curve"


def averaged_over(partners: Sequence[str]) -> str:
    """The end of the label of a variable that is also in products."""
    return f", averaged over {counted_list(partners, 20)}"


def per_what(kinds: pd.Series) -> str:
    """What the effects of columns of these kinds are given for."""
    if not (kinds == "level").any():
        return "per SD"
    return (
        "per SD, or between the levels named"
        if (kinds == "number").any()
        else "between the levels named"
    )
