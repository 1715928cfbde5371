"""Numba, as every compiled loop uses it."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# No stage allocates, and counting references to its arrays would cost more than its work.
_OPTIONS = {"boundscheck": True, "nogil": True, "error_model": "numpy", "_nrt": False}
_BLAS = "scipy.linalg.cython_blas"


def _load_numbas_arithmetic() -> None:
    """Numba would import SciPy's linear algebra here, which is slow, and which no stage needs."""
    if "scipy.linalg" not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]


_load_numbas_arithmetic()


def stage(function: F) -> F:
    """Compile a function that Python calls, and keep the code if any cache folder is writable."""
    dispatcher = njit(**_OPTIONS, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(F, dispatcher)


def part(function: F) -> F:
    """Compile a function that only stages call.

    Numba renews its cache when a stage's own file changes, and looks at no other. So after
    changing a part or a record that other files use, touch those files.
    """
    return cast(F, njit(**_OPTIONS, no_cfunc_wrapper=True, no_cpython_wrapper=True)(function))


def _copy_bytes(_: Any, *kinds: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target, source = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        fewer = builder.icmp_signed("<", source.nitems, target.nitems)
        count = builder.select(fewer, source.nitems, target.nitems)
        cgutils.raw_memmove(builder, target.data, source.data, count, 1)
        return context.get_dummy_value()

    return types.void(*kinds), generate


copy_bytes: Callable[[Any, Any], None] = intrinsic(
    lambda context, target, source: _copy_bytes(context, target, source)
)
"""For stages: fill one run of bytes from another, as far as both reach. A loop is far slower."""


@stage
def warm_up() -> None:
    """The first call of any stage loads Numba's own machinery, which takes half a second."""
