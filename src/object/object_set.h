#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "object/elf_object.h"
#include "object/gate.h"

namespace lockstep {

struct Member {
  std::string label;
  ElfObject elf;
  bool is_linked = true;  // False for a member of an archive that nothing needs.
};

// A place in one of the objects of a set.
struct Spot {
  uint32_t member = 0;
  Location location;
};

struct Definition {
  uint32_t member = 0;
  const Symbol* symbol = nullptr;
};

// The objects that the inputs hold, and how a linker would join them.
class ObjectSet {
 public:
  // What cannot be read goes to `unreadable`.
  ObjectSet(const std::vector<GateInput>& inputs, std::vector<GateFinding>& unreadable);

  const std::vector<Member>& members() const { return members_; }
  const ElfObject& elf(uint32_t member) const { return members_[member].elf; }

  // Whether every input could be read.
  bool is_whole() const { return is_whole_; }

  // The `lockstep_model_*` symbols. If there are none, every member counts as linked.
  const std::vector<Definition>& models() const { return models_; }

  // Whether they are a hosted model, whose variables and imports Lockstep's link takes over.
  bool is_hosted() const {
    const std::vector<Definition>& found = definitions("lockstep_hosted");
    return !found.empty() && !elf(found.front().member).is_shared;
  }

  // Every definition in a linked member: which weak or inline copy wins is the linker's choice.
  const std::vector<Definition>& definitions(std::string_view name) const;

 private:
  void add_file(const std::string& label, std::string image, bool in_archive);
  void add_archive(const std::string& label, std::string& image);
  void index_symbols();
  void link_needed_members();

  std::vector<GateFinding>& unreadable_;
  bool is_whole_ = true;
  std::vector<Member> members_;
  std::vector<Definition> models_;
  std::unordered_map<std::string_view, std::vector<Definition>> definitions_;
};

}  // namespace lockstep
