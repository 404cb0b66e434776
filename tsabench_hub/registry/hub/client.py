"""What all talk with the Hugging Face Hub shares: time-outs, retries, and errors without tokens."""

import re
import time
from collections.abc import Callable
from typing import TypeVar

import huggingface_hub
from huggingface_hub.errors import (
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
)
from huggingface_hub.utils import httpx, validate_repo_id

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.markup import printable
from tsabench_hub.support.progress import say

Answer = TypeVar("Answer")
TIMEOUT_S = 120.0
PAUSES_S: tuple[float, ...] = (1, 4, 15)
_PASSING = (408, 409, 412, 429)  # 409 and 412: another publisher moved first. Look again.
_CLIENT_ERRORS = (httpx.HTTPError, OSError, ValueError, RuntimeError, KeyError)


class HubUnreachableError(TsabenchError):
    """The Hub did not answer."""


def check_repository(repo: str) -> None:
    """Refuse a name that is not OWNER/NAME."""
    try:
        validate_repo_id(repo)
    except HFValidationError:
        pass
    else:
        if "/" in repo:
            return
    raise TsabenchError(f"'{repo[:100]}' is not a Hub repository. Write it as OWNER/NAME.")


def with_hub(repo: str, work: Callable[[], Answer], *, retry: bool = True) -> Answer:
    """Do `work`, and again after a passing failure. It must look before each thing that it does."""
    pauses = list(PAUSES_S) if retry else []
    while True:
        session = huggingface_hub.get_session()
        previous, session.timeout = session.timeout, httpx.Timeout(TIMEOUT_S)  # None by default.
        try:
            return work()
        except _CLIENT_ERRORS as error:
            status, reachable, cause = _explain(error)
            if status in (401, 403):
                raise TsabenchError(
                    f"{repo}: the Hub refused the login ({status}). Run `hf auth login` with a "
                    "token that has access to it."
                ) from None
            offline = huggingface_hub.is_offline_mode()
            passing = status in _PASSING or status >= 500 or not (reachable or offline)
            if not (passing and pauses):
                kind = TsabenchError if reachable else HubUnreachableError
                advice = " Run the command again to finish." if passing else ""
                raise kind(f"{repo}: {cause}.{advice}") from None
            say(f"{repo}: {cause}. Trying again in {pauses[0]:g} s.")
            time.sleep(pauses.pop(0))
        finally:
            session.timeout = previous


def _explain(error: BaseException) -> tuple[int, bool, str]:
    """The HTTP status or 0, whether the Hub answered, and a cause that is safe to print."""
    chain = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    status, reachable, text = 0, True, str(error)
    for link in reversed(chain):
        if isinstance(link, HfHubHTTPError):
            status = link.response.status_code
            text = f"the Hub answered {status} {link.server_message or ''}"
            break
        if isinstance(link, httpx.TransportError | OfflineModeIsEnabled | LocalEntryNotFoundError):
            reachable, text = False, f"the Hub cannot be reached ({type(link).__name__})"
            break
    if token := huggingface_hub.get_token():
        text = text.replace(token, "[token]")
    return status, reachable, printable(re.sub(r"hf_\w{20,}", "[token]", text))[:300].rstrip(". ")
