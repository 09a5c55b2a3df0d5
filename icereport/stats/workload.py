"""Shows the progress of an audit."""

from contextlib import AbstractContextManager

from icereport.curves.bound import BoundModel
from icereport.curves.progress import tracking


def audit_progress(bound: BoundModel) -> AbstractContextManager[None]:
    """Show the progress of the audit's stages."""
    return tracking(bound.settings)
