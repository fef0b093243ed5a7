"""`make soak`: a whole network under mixed load and faults, watched for leaks and losses."""
