// C identifiers for users' names. Each is the name itself unless that could mean something else.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

namespace lockstep::emit {

// The names at file scope in all the files of a program. They differ from every inner name.
class Names {
 public:
  explicit Names(std::string_view program);

  std::string exported(std::string_view name) { return global(prefix_ + std::string(name)); }
  std::string global(std::string_view name);

 private:
  friend class Scope;

  std::string prefix_;
  std::unordered_map<std::string, int> globals_;  // With the last number that was put after each.
  std::unordered_set<std::string> inner_;
};

// The variables of a function, or the members of a struct.
class Scope {
 public:
  Scope(Names& names, std::initializer_list<const char*> reserved);

  std::string add(std::string_view name);

 private:
  Names* names_;
  std::unordered_map<std::string, int> taken_;
};

// Only letters, digits and underscores: `::` and other punctuation become one underscore.
std::string identifier(std::string_view name);

}  // namespace lockstep::emit
