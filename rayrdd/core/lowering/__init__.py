"""Running users' functions on whole vectors, where that provably gives what Python would.

Nothing here has an effect, so whatever is in doubt simply raises, and the batch is then left to the
function itself. Only `source` may be imported before a large batch is met: the rest loads NumPy
and Arrow.
"""


class NotLowered(Exception):
    """Only running the function itself would show what it does."""
