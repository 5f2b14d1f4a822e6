"""Leave out work that Numba does for nothing, which shortens the pause on first use."""

from typing import Any

from numba import types
from numba.core import codegen, compiler


class _RoutineLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A routine's code, which never runs except as a copy inside a kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # This keeps the copy that kernels will get.
        for function in self.get_defined_functions():
            function.linkage = "available_externally"  # LLVM makes no machine code for these.
        super()._finalize_final_module()


class RoutineCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's compiler, but for its last step: a routine needs no machine code of its own."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _RoutineLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def share_between_constants(dispatcher: Any) -> None:
    """Compile a function once for all integer arguments, and once for both True and False.

    Numba would compile it again for each constant, even one that is only a counter's first value.
    """
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(types.unliteral, arguments)), keywords
    )
