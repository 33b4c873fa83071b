"""The operations in array API code. The array_api, blas and oneDAL SYCL backends share them."""
