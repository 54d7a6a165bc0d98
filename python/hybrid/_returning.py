"""What type checkers are told of a kernel's result. None of it exists when a kernel runs.

A function's annotation cannot say: arrays come back in the library of the arguments, and a number may be a tensor. So
the classes here derive from `Any`, and a result may be assigned to whatever type its caller knows it to have.
"""

from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

if TYPE_CHECKING:
    _Dtype = TypeVar("_Dtype", bound=np.dtype[Any], covariant=True)

    class Result(Any):  # type: ignore[misc]
        """An array of the arguments' library, a number, a tuple of those, or None."""

    class NumpyResult(np.ndarray[Any, _Dtype], Any):  # type: ignore[misc]
        """That of a call on NumPy's arrays."""

    class Returning:
        @overload
        def __call__(self, first: np.ndarray[Any, Any], /, *args: Any, **kwargs: Any) -> NumpyResult[np.dtype[Any]]: ...
        @overload
        def __call__(self, /, *args: Any, **kwargs: Any) -> Result: ...
        def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

else:

    class Returning:
        __slots__ = ()
