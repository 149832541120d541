"""The names of `pyspark.util`."""

from rayrdd.core.properties import InheritableThread, inheritable_thread_target

__all__ = ["InheritableThread", "inheritable_thread_target"]
