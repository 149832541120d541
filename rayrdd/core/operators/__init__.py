"""What runs inside tasks: functions from a partition's records to other records."""
