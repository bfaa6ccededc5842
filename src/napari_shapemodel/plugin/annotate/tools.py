"""What a click can be for, other than the next step."""

from enum import Enum, auto


class Tool(Enum):
    DEFINE = auto()
    """Each click adds a point to the scheme."""
    RULER = auto()
    """Two clicks measure something of known length."""
