"""The shapes of values. A number has none; a vector is a column, so it has two sizes like any other array."""

Size = int | str  # a number, or the name of an integer variable
Shape = tuple[Size, ...]  # () or (rows, columns)

SCALAR: Shape = ()
OPEN: Size = "?"  # the size of an I that has not yet met its place

MAX_LENGTH = 100_000  # entries of a vector
MAX_SIDE = 256  # rows or columns of a matrix


def is_vector(shape: Shape) -> bool:
    """Whether it is one column or one row, whatever the sizes turn out to be."""
    return 1 in shape


def is_matrix(shape: Shape) -> bool:
    return bool(shape) and not is_vector(shape)


def is_square(shape: Shape) -> bool:
    return bool(shape) and shape[0] == shape[1]


def length(shape: Shape) -> Size:
    """The entries of a vector."""
    return shape[0] if shape[1] == 1 else shape[1]


def described(shape: Shape) -> str:
    """The shape as a message names it."""
    if not shape:
        return "a number"
    if OPEN in shape:
        return "a square matrix"
    if is_vector(shape):
        return f"a {'vector' if shape[1] == 1 else 'row'} of size {length(shape)}"
    return f"a {shape[0]} × {shape[1]} matrix"
