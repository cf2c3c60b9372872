"""How slow work reports to whoever started it."""

from collections.abc import Callable

# Told the share done and the present step. Whatever it raises stops the work.
Progress = Callable[[float, str], None]
