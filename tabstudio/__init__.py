"""TabStudio's Python interface. The names in `__init__.pyi` are public; the modules behind them are not.

Each is imported on first use, so `import tabstudio` loads neither torch nor LightGBM.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
