"""
Finds the faults that would make an audit's findings misleading. See docs/alarms.md.

    target   the target is not what the model predicts
"""
