from . import fingerprint as fingerprint
from . import radiograph as radiograph
from . import results as results
from . import samples as samples
from .masks import read_masks as read_masks
from .options import ReadOptions as ReadOptions
from .radiograph.files import read_radiograph as read_radiograph
from .radiograph.header import Radiograph as Radiograph
