from . import appearance as appearance
from . import modes as modes
from . import overlay as overlay
from . import style as style
