#include "core/hosted_object.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "object/imports.h"

namespace lockstep {
namespace {

constexpr const char* layout_symbol = "lockstep_hosted_layout";
constexpr uintptr_t page_bytes = 4096;

void protect(const void* start, size_t bytes, int access) {
  const uintptr_t lead = reinterpret_cast<uintptr_t>(start) % page_bytes;
  char* const page = const_cast<char*>(static_cast<const char*>(start)) - lead;
  if (bytes != 0) CHECK(mprotect(page, lead + bytes, access) == 0);
}

size_t distance(const void* from, const void* to) {
  return reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
}

}  // namespace

const HostedObject* HostedObject::of(const lockstep_model& descriptor) {
  static std::map<void*, HostedObject> known;
  Dl_info place;
  if (dladdr(&descriptor, &place) == 0) return nullptr;
  void* const handle = dlopen(place.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  if (handle == nullptr || dlsym(handle, layout_symbol) == nullptr) return nullptr;
  if (!known.contains(handle)) known.emplace(handle, HostedObject(handle, place.dli_fname));
  return &known.at(handle);
}

HostedObject::HostedObject(void* handle, const char* path)
    : layout(*static_cast<const HostedLayout*>(dlsym(handle, layout_symbol))),
      hosting(*static_cast<const lockstep_hosting*>(dlsym(handle, "lockstep_hosted"))) {
  if (hosting.abi.version != LOCKSTEP_ABI_VERSION || hosting.abi.size != sizeof hosting) {
    throw Error("ABI mismatch in LOCKSTEP_HOSTED; rebuild it with this Lockstep's headers");
  }
  Dl_info place;
  CHECK(dladdr(&layout, &place) != 0);
  char* const base = static_cast<char*>(place.dli_fbase);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
  uint64_t start = 0;
  uint64_t end = 0;
  for (const Elf64_Phdr& segment :
       std::span(reinterpret_cast<const Elf64_Phdr*>(base + header.e_phoff), header.e_phnum)) {
    const uint64_t limit = segment.p_vaddr + segment.p_memsz;
    if (segment.p_type == PT_GNU_RELRO) start = limit;
    if (segment.p_type == PT_LOAD) end = std::max(end, limit);
  }
  CHECK(start != 0);
  CHECK(start % page_bytes == 0);
  image_ = {base, end};
  globals = {reinterpret_cast<uint64_t*>(base + start), (end - start + 7) / 8};

  // The file stays open, since the loader would take another of its name for this one.
  const std::string copy = fmt::format("/proc/self/fd/{}", memfd_create("sealed", MFD_CLOEXEC));
  std::ofstream(copy, std::ios::binary) << read_file(path);
  void* const sealed = dlopen(copy.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (sealed == nullptr) throw Error(fmt::format("cannot load the model: {}", dlerror()));
  seal_offset = static_cast<ptrdiff_t>(distance(&layout, dlsym(sealed, layout_symbol)));
  protect(base + start + seal_offset, end - start, PROT_NONE);
  for (const ptrdiff_t offset : {ptrdiff_t{0}, seal_offset}) {
    protect(layout.fence + offset, layout.refused_count * HostedLayout::fence_bytes, PROT_NONE);
  }
}

void HostedObject::bind(const std::function<const void*(std::string_view)>& stand_in) const {
  for (const ptrdiff_t offset : {ptrdiff_t{0}, seal_offset}) {
    char* const table = reinterpret_cast<char*>(layout.captured) + offset;
    const std::span imports(reinterpret_cast<HostedLayout::Import*>(table), layout.captured_count);
    protect(table, imports.size_bytes(), PROT_READ | PROT_WRITE);
    for (auto& [name, target] : imports) target = stand_in(name);
    protect(table, imports.size_bytes(), PROT_READ);
  }
}

bool HostedObject::imports(std::string_view name) const {
  return std::ranges::count(std::span(layout.captured, layout.captured_count), name,
                            &HostedLayout::Import::name) != 0;
}

void HostedObject::explain(Fault& fault) const {
  const auto unseal = [&](const void*& address) {
    const bool sealed = distance(image_.data() + seal_offset, address) < image_.size();
    if (sealed) address = static_cast<const char*>(address) - seal_offset;
    return sealed;
  };
  for (const void*& frame : fault.frames) unseal(frame);
  const bool sealed = unseal(fault.address);
  const size_t import = distance(layout.fence, fault.address) / HostedLayout::fence_bytes;
  if (import < layout.refused_count) {
    fault = {Fault::Kind::impurity, refusal_of(layout.refused[import]), fault.frames};
  } else if (sealed && distance(globals.data(), fault.address) < globals.size_bytes()) {
    fault = {Fault::Kind::impurity,
             "uses a global variable, which only a step may; copy what is needed into the state",
             fault.frames};
  }
}

}  // namespace lockstep
