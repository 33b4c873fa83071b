"""The package's exceptions."""


class OneDALError(RuntimeError):
    """oneDAL failed while computing."""


class OneDALUnavailable(OneDALError):
    """oneDAL is missing, or cannot be loaded here."""
