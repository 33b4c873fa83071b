// Tables and errors of oneDAL's older, host-only interface, which has some algorithms that the newer lacks.
#pragma once

#include <data_management/data/homogen_numeric_table.h>

#include <oneapi/dal/exceptions.hpp>

#include "bindings.hpp"

namespace bindings::classic {

namespace tables = daal::data_management;

template <class T>
using Rows = nb::ndarray<const T, nb::ndim<2>, nb::c_contig>;

template <class T>
tables::NumericTablePtr view(const T* values, size_t rows, size_t cols) {
  const auto table = tables::HomogenNumericTable<T>::create(const_cast<T*>(values), cols, rows);
  if (!table) throw std::bad_alloc();
  return table;
}

template <class Matrix>
tables::NumericTablePtr view(const Matrix& matrix) {
  return view(matrix.data(), matrix.shape(0), matrix.shape(1));
}

template <class T>
void read(const tables::NumericTablePtr& table, size_t count, T* out) {
  tables::BlockDescriptor<T> block;
  if (table->getNumberOfRows() * table->getNumberOfColumns() != count ||
      !table->getBlockOfRows(0, table->getNumberOfRows(), tables::readOnly, block))
    throw dal::internal_error("oneDAL returned a result of an unexpected shape");
  std::copy_n(block.getBlockPtr(), count, out);
  table->releaseBlockOfRows(block);
}

template <class Algorithm>
void compute(Algorithm& algorithm) {
  try {
    if (const auto status = algorithm.computeNoThrow(); !status)
      throw dal::internal_error(status.getDescription());
  } catch (const daal::services::Exception& error) {
    throw dal::internal_error(error.what());
  }
}

}  // namespace bindings::classic
