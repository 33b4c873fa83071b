from tests.system import IS_LINUX

# The runner reads /proc and sets CPU affinities.
collect_ignore_glob = [] if IS_LINUX else ["test_*.py"]
