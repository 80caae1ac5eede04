"""An app that imports only while there is no file named by $BROKEN."""

import os

from app import app

if os.path.exists(os.environ["BROKEN"]):
    raise ImportError("a bad deploy")

__all__ = ["app"]
