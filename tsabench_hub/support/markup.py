"""Keeps users' text as text in Markdown, spreadsheets and terminals."""

import re

_MARKDOWN = re.compile(
    r"(?<![^\W_])_|_(?![^\W_])|[\\`*{}\[\]<>#|~!&$@]|(?<=\w):(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]"
)


def printable(text: str) -> str:
    """One line, without control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def markdown_text(text: str) -> str:
    """One line in which nothing is markup, HTML or a link."""
    return _MARKDOWN.sub(lambda found: f"&#{ord(found[0])};", printable(text))


def spreadsheet_text(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    line = printable(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line
