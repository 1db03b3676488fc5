#pragma once

#include <type_traits>
#include <utility>

namespace lockstep {

// Gives a variable a value until the end of the scope.
template <class Type>
class Setting {
 public:
  Setting(Type& variable, std::type_identity_t<Type> value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  ~Setting() { variable_ = std::move(saved_); }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;

 private:
  Type& variable_;
  Type saved_;
};

}  // namespace lockstep
