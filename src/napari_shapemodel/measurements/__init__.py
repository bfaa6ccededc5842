"""Angles, lengths and areas: their geometry, the language that defines them, and ready-made protocols."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
