"""The classes of `applyInPandasWithState`."""

from rayrdd_dataframe.streaming.group_state import GroupState, GroupStateTimeout

__all__ = ["GroupState", "GroupStateTimeout"]
