"""Operations on plain arrays: what estimators ask for, and what backends provide.

Each is declared here with its types and meaning, and has no body. Calling it runs the kernel of the
same name on the backend that the current call chose. Arrays may be of any namespace that a backend
serves. One that is declared a `reduction`, or `row_wise`, also runs on a Dask collection's chunks.
"""
