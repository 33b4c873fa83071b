// Preloaded by tests. It makes oneDAL take its GPU branch on the OpenCL CPU device, and reports what it
// launches. oneMKL, dpnp and libsycl still see a CPU. With SHIM_HIDES_FLOAT64 set, nobody sees float64.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define CALLER __builtin_return_address(0)
#define REAL(type)                                                                        \
  ({                                                                                      \
    static void* found;                                                                   \
    if (!found) found = dlsym(dlopen("libsycl.so.9", RTLD_LAZY | RTLD_NOLOAD), __func__); \
    (type) found;                                                                         \
  })

enum { kAspectFloat64 = 6, kLargestWorkGroup = 256 };

// A test sets this. It gets a kernel's mangled name, or "branch" as an algorithm enters its GPU code.
void (*shim_listener)(const char* event);

static int is_onedal_at(struct dl_phdr_info* library, size_t size, void* address) {
  if (!strstr(library->dlpi_name, "libonedal")) return 0;
  for (const ElfW(Phdr)* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; ++part)
    if ((size_t)address - library->dlpi_addr - part->p_vaddr < part->p_memsz) return 1;
  return 0;
}

// dladdr would search the library's symbols too, which takes longer than most kernels.
static bool is_onedal(void* caller) { return dl_iterate_phdr(is_onedal_at, caller); }

// sycl::device::is_cpu()
bool _ZNK4sycl3_V16device6is_cpuEv(const void* device) {
  return !is_onedal(CALLER) && REAL(bool (*)(const void*))(device);
}

// sycl::device::is_gpu(), which oneDAL asks only to choose a branch.
bool _ZNK4sycl3_V16device6is_gpuEv(const void* device) {
  if (!is_onedal(CALLER)) return REAL(bool (*)(const void*))(device);
  if (shim_listener) shim_listener("branch");
  return true;
}

// sycl::device::has(aspect)
bool _ZNK4sycl3_V16device3hasENS0_6aspectE(const void* device, int aspect) {
  if (aspect == kAspectFloat64 && getenv("SHIM_HIDES_FLOAT64")) return false;
  return REAL(bool (*)(const void*, int))(device, aspect);
}

// sycl::device::get_info<max_work_group_size>(). The SVM solver's buffers assume a GPU's.
size_t
_ZNK4sycl3_V16device13get_info_implINS0_4info6device19max_work_group_sizeEEENS0_6detail11ABINeutralTINS6_19is_device_info_descIT_E11return_typeEE4typeEv(
    const void* device) {
  return is_onedal(CALLER) ? kLargestWorkGroup : REAL(size_t (*)(const void*))(device);
}

// sycl::handler::setDeviceKernelInfoPtr(), a step of each launch. The record starts with the kernel's name.
void _ZN4sycl3_V17handler22setDeviceKernelInfoPtrEPNS0_6detail16DeviceKernelInfoE(void* handler,
                                                                                  char** record) {
  if (shim_listener && is_onedal(CALLER)) shim_listener(*record);
  REAL(void (*)(void*, char**))(handler, record);
}
