"""The exceptions that users see. Each message names the cause and, if there is one, the remedy."""


class Error(Exception):
    """Base class of everything that xgbcodegen raises on purpose."""


class ModelError(Error, ValueError):
    """The model is damaged, or cannot be reproduced exactly."""


class DataError(Error, ValueError):
    """The rows do not fit the model."""


class OptionError(Error, ValueError):
    """An option is wrong, or does not fit the model or the target."""


class ToolchainError(Error, RuntimeError):
    """A compiler, runtime or optional library is missing, or it failed."""
