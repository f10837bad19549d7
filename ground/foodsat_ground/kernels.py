"""Decorators for numba code that compiles quickly, since a user's first command waits for it.

Such code allocates nothing, so it needs no reference counts: its caller hands in the arrays to fill. Array
expressions, slice assignments and sorts each take tenths of a second to compile, and belong with the caller.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Widens a 32-bit index, so that the function which gets it is compiled for one type of integer only.
as_index = cast(Callable[[Any], int], np.intp)

_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. Each new set of argument types compiles it again."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def jitable(function: Function) -> Function:
    """Let kernels call this function. Called from Python, it runs as plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `jitable`, for a step of an innermost loop, where a call would cost more than its work."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
