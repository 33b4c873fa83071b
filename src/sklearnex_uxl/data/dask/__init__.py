"""Work on a collection's chunks, as Dask tasks. Only a call that is given a collection imports it."""
