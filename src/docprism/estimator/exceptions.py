"""The estimator's errors. Each is a DocprismError, and of the type that scikit-learn expects."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from docprism.errors import DocprismError


class InvalidValueError(DocprismError, ValueError):
    """A parameter, an argument or the input has an invalid value."""


class UnavailableError(DocprismError, AttributeError):
    """The estimator lacks the documents or the embeddings that an attribute or method needs."""


@contextmanager
def estimator_context() -> Iterator[None]:
    """Run the block on one BLAS thread, and raise its plain DocprismError as InvalidValueError."""
    try:
        with threadpool_limits(1):
            yield
    except DocprismError as error:
        if type(error) is not DocprismError:
            raise
        raise InvalidValueError(str(error)) from None
