"""The exceptions and warnings of irdot."""


class IrdotError(Exception):
    """The base of irdot's errors. The message gives the location, the cause and the remedy."""

    def __init__(self, message: str, *excerpt: str) -> None:
        super().__init__(message, *excerpt)
        self.message = message
        self.excerpt = excerpt  # lines shown below the message, such as a pattern and a caret

    def __str__(self) -> str:
        return "\n".join([self.message, *self.excerpt])


class LoadError(IrdotError):
    """A source cannot be read as a graph."""


class UsageError(IrdotError, ValueError):
    """A node name, pattern or option is invalid, or does not apply to the graph."""


class RunError(IrdotError):
    """A runtime rejected a model or its inputs, or crashed."""


class OutputError(IrdotError):
    """An output cannot be written."""


class IrdotWarning(UserWarning):
    """An operation succeeded with a caveat. The CLI prints these as notes on stderr."""
