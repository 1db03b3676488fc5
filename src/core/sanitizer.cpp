#include "core/sanitizer.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/text.h"
#include "core/guard.h"

namespace lockstep {
namespace {

template <class Function>
Function* runtime_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

void on_report(const char* /*text*/) {
  if (!in_guarded_call()) return;
  condemn(Fault::Kind::sanitizer,
          fmt::format(
              "{} {} that it does not own (AddressSanitizer: {})",
              runtime_function<int()>("__asan_get_report_access_type")() != 0 ? "writes" : "reads",
              counted(runtime_function<size_t()>("__asan_get_report_access_size")(), "byte"),
              runtime_function<const char*()>("__asan_get_report_description")()));
}

}  // namespace

bool has_sanitizer() { return runtime_function<void()>("__asan_init") != nullptr; }

void listen_to_sanitizer() {
  if (auto* listen =
          runtime_function<void(void (*)(const char*))>("__asan_set_error_report_callback")) {
    listen(on_report);
  }
}

void set_poisoned(const void* address, size_t size, bool poisoned) {
  using Mark = void(const void*, size_t);
  static Mark* const poison = runtime_function<Mark>("__asan_poison_memory_region");
  static Mark* const unpoison = runtime_function<Mark>("__asan_unpoison_memory_region");
  if (poison != nullptr) (poisoned ? poison : unpoison)(address, size);
}

}  // namespace lockstep
