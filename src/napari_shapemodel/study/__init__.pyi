from .selection import Selection as Selection
from .study import Study as Study
