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
