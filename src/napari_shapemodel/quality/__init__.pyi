from .check import Quality as Quality
from .repairs import Finding as Finding
from .repairs import Mistake as Mistake
from .repairs import repair as repair
