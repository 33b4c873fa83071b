// Guards against two faults of oneDAL's GPU kernels, each of which corrupts memory. This module loads
// oneDAL, so oneDAL finds these definitions before libsycl's. dpctl and dpnp do not see them.
#include <sycl/sycl.hpp>

namespace sycl {
inline namespace _V1 {

// The SVM solver rounds a range up to whole work-groups, of up to 1,024, and runs past its arrays' ends.
constexpr size_t kSlack = 1024 * sizeof(double);

[[gnu::visibility("default")]] void* malloc(size_t bytes, const queue& owner, usm::alloc kind,
                                            const detail::code_location& caller) {
  return malloc(bytes + kSlack, owner.get_device(), owner.get_context(), kind, caller);
}

[[gnu::visibility("default")]] void* malloc_device(size_t bytes, const queue& owner,
                                                   const detail::code_location& caller) {
  return malloc(bytes, owner, usm::alloc::device, caller);
}

// Some algorithms free temporary arrays while kernels that use them are still queued.
[[gnu::visibility("default")]] void free(void* memory, const queue& owner,
                                         const detail::code_location& caller) {
  queue(owner).wait();
  free(memory, owner.get_context(), caller);
}

}  // namespace _V1
}  // namespace sycl
