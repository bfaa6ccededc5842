from .defining import TOOLS as TOOLS
from .defining import Tool as Tool
from .defining import clicked as clicked
from .defining import with_measurement as with_measurement
from .defining import without_measurement as without_measurement
from .evaluation import Measured as Measured
from .evaluation import constructions as constructions
from .evaluation import evaluate as evaluate
