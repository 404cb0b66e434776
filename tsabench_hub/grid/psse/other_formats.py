"""Names the format of a file that was given in place of a raw or a dyr file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from tsabench_hub.support.errors import TsabenchError

_HEAD_BYTES = 65_536
_EXPORT = {
    "raw": "Export the case as a PSS/E raw file of version 35 or 33",
    "dyr": "Export the dynamic models as a PSS/E dyr file",
}


class _Format(NamedTuple):
    title: str
    suffixes: str
    signature: bytes = rb"(?!)"
    advice: str = ""


_OURS = {
    "raw": _Format(
        "a PSS/E raw file",
        "",
        rb"\A\W*(@!.*\s*)?[01][ ,]+[\d.]+([ ,]+[23]\d\b|[ ,]*(/|\r?$))",
        "The raw file comes first, and the dyr file is given with --dyr",
    ),
    "dyr": _Format(
        "a PSS/E dyr file",
        "",
        rb"\A\W*\d+[ ,]+['\"]?[a-z]\w+['\"]?[ ,]",
        "The raw file comes first, and the dyr file is given with --dyr",
    ),
}
_OTHERS = (
    _Format("a MATPOWER case", ".m .mat", rb"^\s*(function\s+mpc\b|mpc\.\w+\s*=)"),
    _Format("a PSLF dynamics (.dyd) file", ".dyd", rb'^\s*[a-z]\w+\s+\d+\s+"[^"\n]*"[^:\n]*:'),
    _Format("a PSLF power flow (.epc) file", ".epc", rb"^bus data\s+\["),
    _Format("a COMTRADE recording", ".cfg .cff", rb"^\s*\d+\s*,\s*\d+A\s*,\s*\d+D\s*$"),
    _Format("a PSS/E rawx (JSON) file", ".rawx", rb'"caseid"\s*:'),
    _Format("a PowerWorld file", ".pwb .aux"),
    _Format("a PowerFactory file", ".pfd .dgs"),
    _Format("an IEEE Common Data Format file", ".cdf", rb"^BUS DATA FOLLOWS"),
    _Format("an XML file, such as CIM", ".xml", rb"\A\W*<\?xml"),
    _Format("a workbook", ".xlsx .xls"),
    _Format("an archive", ".zip .gz .7z", advice="Unpack it first"),
    _Format(
        "one of PSS/E's own binary files",
        ".sav .snp",
        advice="In PSS/E, solve the case and choose File, Save, Power Flow Raw Data, as version "
        "35 or 33. Save the Dynamics Model Data too",
    ),
)


@contextmanager
def naming_other_formats(path: Path, wanted: Literal["raw", "dyr"]) -> Iterator[None]:
    """If the file cannot be read because it is in another format, say which."""
    try:
        yield
    except TsabenchError:
        if not path.is_file():
            raise
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        for other in (*_OTHERS, *(ours for name, ours in _OURS.items() if name != wanted)):
            signed = re.search(other.signature, head, re.IGNORECASE | re.MULTILINE)
            if signed or path.suffix.lower() in other.suffixes.split():
                raise TsabenchError(
                    f"{path}: this is {other.title}, and a {wanted} file is needed. "
                    f"{other.advice or _EXPORT[wanted]}."
                ) from None
        raise
