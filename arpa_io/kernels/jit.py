"""The one place that decides how kernels are compiled and cached."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from arpa_io.kernels.cache import KernelCache
from arpa_io.kernels.compiler import RoutineCompiler, share_between_constants

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_ROUTINE_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": RoutineCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    It cannot make or return arrays, which frees it from counting references to them.
    """
    return _cached(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Like `kernel`, for a function that makes arrays."""
    return _cached(function, _nrt=True)


def routine(function: Function) -> Function:
    """Like `kernel`, for a function that only kernels call."""
    return cast(Function, _dispatcher(function, **_ROUTINE_OPTIONS))


def inlined_routine(function: Function) -> Function:
    """Like `routine`, for a function that does so little that a call would cost as much."""
    return cast(Function, _dispatcher(function, forceinline=True, **_ROUTINE_OPTIONS))


def entry_point(function: Callable[..., Result], *examples: Any) -> Callable[..., Result]:
    """Return a kernel's code for arguments of the examples' types, which calls leave unchecked.

    That saves a fifth of a microsecond, which matters to a call for one word or sentence.
    """
    dispatcher: Any = function
    return cast(Callable[..., Result], dispatcher.compile(tuple(map(numba.typeof, examples))))


def address_of(function: Callable[..., Any], signature: str) -> int:
    """Return where a kernel's code for one signature is, for `intrinsics.call_at`."""
    dispatcher: Any = function
    dispatcher.compile(signature)
    (compiled,) = dispatcher.overloads.values()
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def belonging_to(module: str) -> Callable[[Function], Function]:
    """Count a nested function as part of the module for which it is made.

    Its copies for different modules then get different names in machine code and in the cache.
    """

    def rename(function: Function) -> Function:
        function.__module__, function.__qualname__ = module, function.__name__
        return function

    return rename


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = numba.njit(**options, **_OPTIONS)(function)
    share_between_constants(dispatcher)
    return dispatcher


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = _dispatcher(function, **options)
    # Our kernels use no plug-in for Numba, so their first call need not search for and import any.
    dispatcher._compilation_chain_init_hook = lambda: None
    # The error means that neither the install nor the user's cache folder can be written.
    with suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)  # This is all that `cache=True` does.
    return cast(Function, dispatcher)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause on a first run."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and ".kernels." in compilation.data["dispatcher"].__module__:
            self.announced = True
            logging.getLogger("arpa_io").warning(
                "Compiling for this machine. It takes a few seconds, once for each kind of job."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
