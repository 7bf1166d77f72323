"""Checking the shapes of arguments."""

from anyrast._arrays import Array


def require_shape(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if tuple(array.shape) != shape:
        raise ValueError(f"blocks: {name} must have shape {list(shape)}, not {list(array.shape)}")


def shaped(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    """`array`, which must have this shape. For no rows, any empty array will do."""
    if shape[0] == 0 and 0 in array.shape:
        return array.reshape(shape)
    require_shape(name, array, shape)
    return array
