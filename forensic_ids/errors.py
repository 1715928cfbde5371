"""What can go wrong. Each message names the cause and says what to do."""


class FidsError(Exception):
    """The base of every error that fids raises on purpose."""

    exit_code = 3


class IntegrityError(FidsError):
    """Something differs from what was recorded or stated."""

    exit_code = 1


class UsageError(FidsError):
    """The request, a setting or an input is wrong."""

    exit_code = 2


class NotPossibleError(FidsError):
    """The request is sound, but cannot be done or checked here."""

    exit_code = 3


class OutdatedWarning(UserWarning):
    """A bundle or a read-only case is read through an analysis that is out of date."""


class DeclinedError(Exception):
    """A reader can take nothing from an exhibit. The message goes into its summary."""


def stated_reason(text: str | None, option: str) -> str:
    if not text or not text.strip():
        raise UsageError(f"Say why, with {option} TEXT. It goes on the record.")
    return text.strip()
