"""What the library, the command and the panel share: the dataset, the analyses and the document."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
