# These need packages that only `make test-ecosystem` installs, so they run only when their files are named.
collect_ignore_glob = ["test_*.py"]
