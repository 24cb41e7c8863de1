"""Importing what the target may lack, with a message that says what to install."""

from importlib import import_module
from typing import Any


def need(module: str, package: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"this submission needs {package} on the target: pip install {package} ({error})") from None


def need_opencv(feature: str) -> Any:
    """OpenCV's wheels all provide `cv2`, but only the contrib ones have every feature."""
    package = "opencv-contrib-python-headless"
    cv2 = need("cv2", package)
    if not hasattr(cv2, feature):
        raise ImportError(
            f"OpenCV {cv2.__version__} on the target lacks {feature}: uninstall it, then pip install -U {package}"
        )
    return cv2
