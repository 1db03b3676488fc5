#pragma once

#include <map>
#include <utility>

#include "base/error.h"
#include "program/codec.h"

namespace lockstep {

// A value has no counterpart in a new type. The message is the reason.
class Misfit : public Error {
 public:
  using Error::Error;
};

// Carries values from the types of one source to those of another, matching parts by name. It
// drops nothing, and makes up nothing but an absent optional.
class Conversion {
 public:
  Conversion(const ir::Types& old_types, const ir::Types& new_types)
      : old_(old_types), new_(new_types) {}

  // Whether the bytes of every old value are already those of its counterpart.
  bool keeps_bytes(ir::TypeId from, ir::TypeId to);

  // Throws a Misfit.
  Datum convert(ir::TypeId from, ir::TypeId to, const Datum& datum) const;

 private:
  bool keeps_bytes(const std::vector<ir::Field>& from, const std::vector<ir::Field>& to);
  std::vector<Datum> convert(const std::vector<ir::Field>& from, const std::vector<ir::Field>& to,
                             const Datum& datum) const;
  Datum convert_alike(ir::TypeId from, ir::TypeId to, const Datum& datum) const;
  [[noreturn]] void refuse(ir::TypeId from, ir::TypeId to) const;

  const ir::Types& old_;
  const ir::Types& new_;
  std::map<std::pair<ir::TypeId, ir::TypeId>, bool> kept_;
};

}  // namespace lockstep
