"""The package's error and warnings."""


class ScvstatsError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class ScvstatsWarning(UserWarning):
    """The base of every warning that scvstats gives."""


class MissingDataWarning(ScvstatsWarning):
    """Rows with missing values were dropped, or their gaps filled."""


class ConvergenceWarning(ScvstatsWarning):
    """A solver stopped at its limit, so some fits are only approximate."""


class DesignWarning(ScvstatsWarning):
    """A column or term was left out, or may not be what was meant."""


class ExtrapolationWarning(ScvstatsWarning):
    """A new row lies far outside the range of the training rows."""
