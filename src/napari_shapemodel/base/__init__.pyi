from .errors import InputError as InputError
from .errors import MirroredError as MirroredError
from .errors import MissingPointsError as MissingPointsError
from .errors import SaveError as SaveError
from .errors import SpecimenError as SpecimenError
