"""The web page: plain files, with no build step and no outside hosts."""

from decoct_app.web.routes import router

__all__ = ["router"]
