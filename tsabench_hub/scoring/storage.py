"""What result and round files share: strict fields, and a file that can be read back."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike, write_text
from tsabench_hub.support.validation import parse_file, validate

_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # Persian and Indic spelling uses them.
_NEVER_IN_A_LINE = {"Cc", "Cs", "Zl", "Zp"}


def _one_line(text: str) -> str:
    if _NEVER_IN_A_LINE & set(map(unicodedata.category, text)):
        raise ValueError("this must be one line of text")
    return text


def as_typed(text: str) -> str:
    """Pasted text with ordinary spaces, and without the invisible marks that come along."""

    def plain(character: str) -> str:
        category = unicodedata.category(character)
        if category == "Zs" or character == "\t":
            return " "
        return "" if category == "Cf" and character not in _JOINERS else character

    return "".join(map(plain, text)).strip()


ExactLine = Annotated[str, Field(max_length=300), AfterValidator(_one_line)]
Line = Annotated[str, Field(max_length=300), AfterValidator(lambda t: _one_line(as_typed(t)))]
Word = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]


class Strict(BaseModel):
    """Frozen, with no unknown key and no NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Document(Strict):
    """A whole JSON file."""

    limit_mb: ClassVar[int]

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """The file's checked contents."""
        return validate(cls, parse_file(Path(path), cls.limit_mb), path)

    def save(self, path: PathLike) -> None:
        """Write the file, with each list of numbers on one line, if `read` would accept it."""
        text = json.dumps(self.model_dump(mode="json"), indent=1, ensure_ascii=False) + "\n"
        text = re.sub(r"\[\n[-+.\de,\s]+\]", lambda found: "".join(found[0].split()), text)
        validate(type(self), json.loads(text), f"{path} was not written")
        if len(text.encode()) > self.limit_mb * 1e6:
            raise TsabenchError(
                f"{path} was not written: it would exceed the limit of {self.limit_mb} MB."
            )
        write_text(path, text)
