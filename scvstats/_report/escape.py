"""Users' text made harmless in each output format."""

import math
import unicodedata
from collections.abc import Sequence

_LATEX = str.maketrans(
    {
        **{mark: rf"\{mark}" for mark in "&%$#_{}"},
        # At the start of a row, [ and * would be read as arguments of the line break before.
        **{mark: f"{{{mark}}}" for mark in "[]*`"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": r"\textendash{}",
    }
)
_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def visible(text: str) -> str:
    """Control characters, which could break a row or command a terminal, shown as escapes."""
    if text.isprintable():
        return text
    return "".join(
        ascii(mark)[1:-1]
        if unicodedata.category(mark) in ("Cc", "Cs", "Zl", "Zp") or mark in _REORDERING
        else mark
        for mark in text
    )


def for_latex(text: str) -> str:
    """One pass, so that no escape is escaped again."""
    return visible(text).translate(_LATEX).replace("--", "-{}-")


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    try:
        if math.isfinite(float(text)):
            return text
    except ValueError:
        pass
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def for_plot(text: str, width: int = 28) -> str:
    """Shortened in the middle, and with dollar signs that matplotlib will not read as maths."""
    text = visible(text)
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[1 - width // 2 :]}"
    return text.replace("$", r"\$")


def distinct_for_plot(texts: Sequence[str], width: int = 28) -> list[str]:
    """``for_plot`` for names shown together, which must not be cut until they look alike."""
    while len({for_plot(text, width) for text in texts}) < len(set(map(visible, texts))):
        width += 8
    return [for_plot(text, width) for text in texts]
